"""The columns that are not inputs of the table: texts, groups and time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import READING, cells
from slbench.tables.classes import codes_in, names_regions
from slbench.tables.columns import Column, labels
from slbench.tables.periods import check_short_years, in_time
from slbench.wording import shown


def joined_texts(columns: Sequence[pd.Series]) -> np.ndarray:
    """One string for each row: its filled cells, a line each."""
    texts = columns[0].fillna("")
    for column in columns[1:]:
        more = column.fillna("")
        texts = (texts + "\n" + more).where((texts != "") & (more != ""), texts + more)
    return texts.to_numpy(object)


def group_codes(table: pd.DataFrame, merge: bool, *, version: int = READING) -> np.ndarray:
    """Rows that agree in every column share a code, and a row with no ID has one of its own.

    Of several columns, the ID is the one with most values: the patient, not the site. A gap in another is
    filled from the ID's other rows where they agree. In version 1, all gaps just agree with each other.
    """
    keys = pd.DataFrame({name: _group_keys(column, merge, version) for name, column in table.items()})
    if version >= 2:
        identity = keys[keys.nunique().idxmax()]
        known = keys.groupby(identity)
        keys = keys.fillna(known.transform("first").where(known.transform("nunique") == 1))
    codes = keys.groupby(list(keys), dropna=False).ngroup().to_numpy(np.int64, copy=True)
    if version >= 2 and (lone := identity.isna().to_numpy()).any():
        codes[lone] = len(codes) + np.arange(lone.sum())
        return np.unique(codes, return_inverse=True)[1].astype(np.int64)
    return codes


def _group_keys(column: pd.Series, merge: bool, version: int) -> pd.Series:
    if not merge:
        written = cells.strings(column)
        return written.mask(written == "") if version >= 2 else written
    written = cells.tidy(column)
    names = labels(written)
    if version >= 2 and (written == "NA").any() and names_regions(names):
        names = names.mask(written == "NA", "NA")
    return names.str.lower()


def time_order(source: pd.Series, column: Column, *, version: int = READING) -> pd.Series:
    """Values that sort in time, missing where a row has none. `source` is the column as it was written."""
    if isinstance(source.dtype, pd.CategoricalDtype) and source.cat.ordered:
        return source.cat.codes.where(source.notna())
    if column.kind == "numbers":
        # Where both 2024.1 and 2024.10 occur, they are periods of a year.
        codes = codes_in(cells.tidy(source), column) if source.dtype.kind == "O" else None
        if codes is not None and codes.dropna().str.fullmatch(r"[12][0-9]{3}[.,][0-9]{1,2}").all():
            return codes.str[:4].astype(float) * 100 + codes.str[5:].astype(float)
        # 05.2024 is a month, which as a number would sort before 06.2023.
        month, year = divmod((column.values * 10_000).round(6), 10_000)
        is_month = month.between(1, 12) & year.between(1900, 2100) & (year % 1 == 0)
        if is_month.sum() == column.values.count():
            return year * 12 + month
        return in_time(column.values, source) if version >= 2 else column.values
    if column.kind == "dates":
        if version >= 2 and source.dtype.kind == "O":
            check_short_years(column.values, source)
        return column.values
    text = cells.strings(column.values)
    periods = text.dropna()
    # Such as 2024-Q1 and 2024-W05, which sort as they are written.
    shapes = periods.str.replace("[0-9]", "0", regex=True)
    if periods.str.match("[12][0-9]{3}").all() and shapes.nunique() == 1:
        digits = text.str.replace("[^0-9]", "", regex=True)
        # 2024_31_01 does not. Fifteen digits are exact as a float.
        return (
            in_time(digits.astype(float), source) if version >= 2 and digits.str.len().max() <= 15 else text
        )
    example = f', such as "{shown(periods.iloc[0])}"' if len(periods) else ""
    raise InputError(
        f'The time column "{shown(source.name)}" holds neither dates nor numbers{example}. '
        "Write dates like 2024-01-31."
    )
