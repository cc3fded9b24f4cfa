"""What becomes of a table's wild values: rows left out, cells made missing, and the notes that name them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.errors import InputError
from slbench.tables.columns import Column
from slbench.tables.origin import Origin
from slbench.tables.wild import FEW, FINE_GRAINED, MANY, Screen, is_nines, learn_screen, screened
from slbench.wording import counted, listed, shown

_END_ROWS = 3  # such as a sum, a mean and a median


def subtotal_rows(whole: Origin, kept: Origin) -> np.ndarray:
    """The numbers of the rows that were skipped as sums, without those at either end: they are no data anyway."""
    skipped = np.setdiff1d(whole.rows, kept.rows, assume_unique=True)
    within = (kept.rows[0] < skipped) & (skipped < kept.rows[-1])
    return skipped if np.count_nonzero(~within) > _END_ROWS else skipped[within]


def screened_target(
    name: str, column: Column, classes: bool, rows: np.ndarray, subtotals: np.ndarray
) -> tuple[pd.Series, list[str]]:
    """Which rows stay, and notes on the others. `rows` has their numbers, by position in the table."""
    name, stays, notes = shown(name), pd.Series(True, column.values.index), []
    rows, slipped = rows[column.values.index], rows[:0]
    if column.kind == "numbers":
        values = column.values.to_numpy()
        screen = _target_screen(name, values, classes)
        slips = screen.is_slip(values)
        stays[slips | screen.is_code(values)] = False
        slipped = rows[slips]
        for code in screen.codes:
            notes.append(listed(f'Left out for the code {code:.15g} in "{name}", rows', rows[values == code]))
        if slips.any():
            named = [f"{row} ({value:.15g})" for row, value in zip(slipped, values[slips], strict=True)]
            notes.append(listed(f'Left out for a wild value in "{name}", rows', named))
    if len(slipped) + len(subtotals) > FEW * (len(rows) + len(subtotals)):
        fault = "add up other rows" if len(subtotals) else f'have a wild value in "{name}"'
        suspects = np.sort(np.append(slipped, subtotals))
        raise InputError(
            listed(f"Over 1% of the rows {fault}, rows", suspects)
            + f'. Correct or delete them; if they are real, pass --as-is "{name}".'
        )
    return stays, notes


def _target_screen(name: str, values: np.ndarray, classes: bool) -> Screen:
    """A code that is found wrongly costs the target its rows, so it takes more evidence than in an input."""
    screen = learn_screen(values, classes)
    honest = np.unique(values[~(np.isnan(values) | screen.is_code(values) | screen.is_slip(values))])
    codes = []
    for code in screen.codes:
        gap = np.abs(honest - code).min()
        if 1 < len(honest) <= FINE_GRAINED and gap <= np.diff(honest).max():
            continue  # the next step of a scale, such as -1 to 5
        if gap < np.ptp(honest) and not is_nines(code) and (share := np.mean(values == code)) > MANY:
            raise InputError(
                f'The target "{name}" is {code:.15g} in {share:.0%} of the rows, apart from its other values. '
                f'If that stands for "missing", empty those cells; if it is real, pass --as-is "{name}".'
            )
        codes.append(code)
    return replace(screen, codes=tuple(codes))


def with_screened_inputs(data: Data, as_is: Collection[str], rows: np.ndarray) -> tuple[Data, list[str]]:
    """The data with its wild inputs missing, and notes that name them."""
    screens: dict[str, Screen] = {}
    codes, slips = [], []
    for name, column in data.frame.items():
        if column.dtype.kind != "f" or name in as_is:
            continue
        values = column.to_numpy()
        screens[str(name)] = screen = learn_screen(values)
        for code in screen.codes:
            count = int(np.count_nonzero(values == code))
            codes.append(f"{code:.15g} in {shown(name, 16)} ({counted(count, 'row')})")
        for at in np.flatnonzero(screen.is_slip(values)):
            slips.append(f"{values[at]:.15g} in {shown(name, 16)} (row {rows[column.index[at]]})")
    frame = screened(data.frame, screens)
    notes = {"Codes read as missing, with an indicator": codes, "Wild values read as missing": slips}
    indicators = tuple(frame.columns[data.frame.shape[1] :])
    data = replace(data, frame=frame, screens=screens, indicators=indicators)
    return data, [listed(lead, items) for lead, items in notes.items() if items]
