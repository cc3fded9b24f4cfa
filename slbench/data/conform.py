"""Reading new rows as the rows of a run were read, for a saved model."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.data import cells
from slbench.data.arrays import is_texts
from slbench.data.columns import inferred, labels
from slbench.data.dates import dates_from_numbers, parse_dates
from slbench.data.model import Data, Style
from slbench.data.names import unique_names
from slbench.data.numbers import parse_numbers
from slbench.data.origin import Origin
from slbench.data.read import read_table
from slbench.data.roles import joined_texts
from slbench.data.wording import shown
from slbench.errors import InputError, unknown

_KINDS = {"f": "numbers", "M": "dates"}


@dataclass(frozen=True)
class Schema:
    """The kind of each input column, and which columns hold the text or vectors.

    Attributes:
        styles: How numbers and dates were written.
        aliases: For each column of categories, the labels that new rows may hold in another form.
    """

    kinds: Mapping[str, str]
    text: Sequence[str]
    vectors: Sequence[str]
    styles: Mapping[str, Style]
    aliases: Mapping[str, Mapping[str, str]]

    @classmethod
    def of(cls, data: Data) -> "Schema":
        kinds = {
            str(name): "categories" if dtype == "category" else _KINDS.get(dtype.kind, "text")
            for name, dtype in data.frame.dtypes.items()
        }
        aliases = {name: _aliases(data.frame[name]) for name in kinds if kinds[name] == "categories"}
        return cls(kinds, data.text_columns, list(data.vectors.columns), data.styles, aliases)

    def table(self, rows: Any) -> pd.DataFrame:
        """A path, a data frame, a matrix, or a list of texts or of records, as a table."""
        if isinstance(rows, str | os.PathLike):
            rows = self._with_codes(read_table(Path(rows)))
        elif isinstance(rows, Mapping) and not hasattr(rows, "toarray"):  # its keys would pass for texts
            raise InputError("The rows are a dictionary. Pass a data frame, or a list of records.")
        elif not isinstance(rows, pd.DataFrame):
            rows = rows.toarray() if hasattr(rows, "toarray") else rows
            first = next(iter(rows), None)
            if is_texts(rows):
                rows = pd.DataFrame({(self.text or ["text"])[0]: list(rows)})
            elif isinstance(first, Mapping) and set(first) & {*self.kinds, *self.text, *self.vectors}:
                rows = pd.DataFrame(list(rows))
            else:
                rows = pd.DataFrame(rows)
        if isinstance(rows.columns, pd.RangeIndex):
            rows = self._named(rows)
        return rows.set_axis(unique_names(rows.columns), axis=1).reset_index(drop=True)

    def _with_codes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The label 1.10 is not 1.1, even in a file that has only numbers in its column."""
        origin = Origin.of(rows)
        for name in self.aliases.keys() & origin.written.keys():
            written = origin.as_written(rows[name])
            rows[name] = written.where(written.isin(self.aliases[name]), cells.strings(rows[name]))
        return rows

    def _named(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Unnamed columns go by number if the run's did, since IDs and constants have left gaps."""
        if len(self.text) == rows.shape[1] == 1:
            return rows.set_axis(self.text, axis=1)
        if all(re.fullmatch(r"x\d+", name) for name in self.kinds):
            return rows.add_prefix("x")
        by_position = rows.shape[1] == len(self.kinds) and not all(map(str.isdigit, self.kinds))
        return rows.set_axis(list(self.kinds), axis=1) if by_position else rows

    def read(self, table: pd.DataFrame, kind: str) -> Any:
        """The `frame`, `texts` or `source` input of a table's rows."""
        for name in {"frame": self.kinds, "texts": self.text, "source": self.vectors}[kind]:
            if name not in table:
                raise InputError(
                    f"The model needs a column that is missing. {unknown('column', name, table)}"
                )
        mark = Origin.of(table).mark
        if kind == "texts":
            return joined_texts([cells.tidy(table[name]).rename(name) for name in self.text]).tolist()
        if kind == "frame":
            return pd.DataFrame({name: self._column(table[name], mark) for name in self.kinds})
        source = pd.DataFrame({name: inferred(table[name], mark).values for name in self.vectors})
        source.attrs = {"rows": 0}  # no file of vectors lines up with new rows
        return source

    def _column(self, source: pd.Series, mark: str | None) -> pd.Series:
        name = str(source.name)
        kind, style = self.kinds[name], self.styles.get(name, Style())
        if kind == "numbers":
            return _numbers(source, mark, style)
        if kind == "dates":
            return _dates(source, mark, style)
        # One amount or nothing, such as a fee of $25, is a category that is named after its number.
        text = cells.tidy(_numbers(source, mark, style) if name in self.styles else source)
        if kind == "text":
            return labels(text)
        return text.fillna("").map(self.aliases[name]).astype("str").fillna(labels(text)).astype("category")


def class_values(classes: Sequence[str]) -> np.ndarray:
    """Class names as the numbers or truth values that they spell, if they all do.

    >>> class_values(["0", "10"]), class_values(["false", "true"]), class_values(["007", "7"])
    (array([ 0, 10]), array([False,  True]), array(['007', '7'], dtype=object))
    """
    if all(name in ("true", "false") for name in classes):
        return np.array([name == "true" for name in classes])
    numbers = pd.to_numeric(pd.Series(classes, dtype=object), errors="coerce")
    spelt_alike = numbers.notna().all() and [cells.spelt(number) for number in numbers] == list(classes)
    return numbers.to_numpy() if spelt_alike else np.array(classes, object)


def _aliases(column: pd.Series) -> dict[str, str]:
    """A row by itself loses NA and -, and `pandas.read_csv` loses None, NA, TRUE and the zero of 01234."""
    names = pd.Series(column.cat.categories, dtype="str")
    numbers = pd.to_numeric(names, errors="coerce").dropna()
    aliases = {cells.spelt(number): names[at] for at, number in numbers.items()}
    truths = names[names.str.lower().isin(["true", "false"])]
    aliases |= {case(name): name for name in truths for case in (str.lower, str.upper, str.title)}
    if not column.hasnans and len(lost := names[names.isin(["None", "NA"])]):
        aliases[""] = lost.iloc[0]
    doubtful = names.str.lower().isin(cells.MISSING_AMONG_VALUES)
    return aliases | {name: name for name in (*names[doubtful], *names[numbers.index], *truths)}


def _numbers(source: pd.Series, mark: str | None, style: Style) -> pd.Series:
    if (source := cells.numbers_as_floats(source)).dtype.kind in "iufm":
        return inferred(source, mark).values
    text = cells.tidy(source)
    parsed = parse_numbers(text, mark, style)
    assert parsed is not None
    if not len(parsed[1]):
        return parsed[0]
    others = inferred(source[parsed[1].index], mark)  # times of day and durations
    return parsed[0].fillna(others.values) if others.kind == "numbers" else parsed[0]


def _dates(source: pd.Series, mark: str | None, style: Style) -> pd.Series:
    text = cells.tidy(source)
    if source.dtype.kind != "M" and (parsed := parse_dates(text, style)):
        return parsed[0]
    column = inferred(text if source.dtype == "category" else source, mark)
    if column.kind == "dates":
        return column.values
    dates = dates_from_numbers(str(source.name), column.values) if column.kind == "numbers" else None
    # Words such as "never", and a database's 0000-00-00 or 9999-12-31, are missing, as they were before.
    if dates is None and (text.str.contains("[0-9]") & ~text.str.contains("000[01]-|9999")).any():
        raise InputError(
            f'Column "{shown(source.name)}" held dates when the model was fitted. Write them like 2024-01-31.'
        )
    return pd.Series(pd.NaT, source.index, "datetime64[us]") if dates is None else dates
