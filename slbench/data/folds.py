"""The five outer folds, shared by every representation and head."""

from dataclasses import dataclass

import numpy as np

from slbench.data.blocks import BLOCKS, UNTESTED, earliest_row, stretches, time_blocks
from slbench.data.dataset import Data
from slbench.data.strata import deal, sample, strata_of
from slbench.data.units import duplicate_sets, join, renumber
from slbench.errors import InputError
from slbench.registry import FOLDS
from slbench.tables.limits import MIN_ROWS
from slbench.wording import counted, shown

MAX_LATE_SHARE = 0.25  # of the rows, that may be left out to keep groups within blocks of time


@dataclass(frozen=True, eq=False)
class Layout:
    """Which rows are used, and how they are split.

    Attributes:
        kept: Positions in the data, ascending.
        folds: int8, each kept row's outer fold. With a time column, blocks −2 and −1 are never tested.
        units: int32 from 0: what the bootstrap keeps whole.
        notes: What the user should know about the split, a line each.
    """

    kept: np.ndarray
    folds: np.ndarray
    units: np.ndarray
    notes: tuple[str, ...] = ()


def assign_folds(data: Data, rows: int | None = None) -> Layout:
    """Stratified folds of at most `rows` rows, with duplicates and groups whole; or blocks of time."""
    cap = _checked_cap(data, rows)
    return _stratified(data, cap) if data.time is None else _in_time(data, data.time, cap)


def capped_rows(data: Data, rows: int | None) -> np.ndarray:
    """The positions that stratified folds of at most `rows` rows would keep."""
    if (cap := _checked_cap(data, rows)) == len(data):
        return np.arange(cap)
    duplicates = duplicate_sets(data)
    return _capped(duplicates if data.groups is None else join(duplicates, data.groups), strata_of(data), cap)


def _checked_cap(data: Data, rows: int | None) -> int:
    if len(data) < MIN_ROWS:
        raise InputError(f"There are {len(data)} rows; five folds need at least {MIN_ROWS}. Add more rows.")
    if rows is not None and rows < MIN_ROWS:
        raise InputError(f"A cap of {rows} rows is too low; five folds need {MIN_ROWS}. Raise --rows.")
    return len(data) if rows is None else min(rows, len(data))


def _stratified(data: Data, cap: int) -> Layout:
    duplicates = duplicate_sets(data)
    units = duplicates if data.groups is None else join(duplicates, data.groups)
    _check_units(data, units)
    strata = strata_of(data)
    kept = _capped(units, strata, cap)
    units = renumber(units[kept])
    folds = deal(units, renumber(strata[kept]))
    _check_folds(data, kept, folds)
    notes = []
    if repeats := len(kept) - (int(renumber(duplicates[kept]).max()) + 1):
        notes.append(f"{_rows_repeat(repeats)} an earlier row's {_inputs(data)}; copies stay in one fold.")
    if (largest := int(np.bincount(folds).max())) > 2 * len(kept) / FOLDS:
        notes.append(f"The folds are uneven: one holds {largest / len(kept):.0%} of the rows.")
    return Layout(kept, folds, units.astype(np.int32), tuple(notes))


def _in_time(data: Data, time: np.ndarray, cap: int) -> Layout:
    kept = _capped(np.arange(len(data)), strata_of(data), cap)
    folds = time_blocks(time[kept])
    units = stretches(time[kept], folds)
    notes = []
    if data.groups is not None:
        first = earliest_row(time[kept], data.groups[kept])
        on_time = folds == folds[first]
        late = int(np.count_nonzero(~on_time))
        if late > MAX_LATE_SHARE * len(kept) or len(np.unique(folds[on_time])) < BLOCKS:
            raise InputError(
                "The groups run across time, so folds cannot both keep them whole and train on the past. "
                "Use --time alone to predict later rows, or --group alone to predict new groups."
            )
        if late:
            notes.append(f"Rows left out because their group began in an earlier block of time: {late:,}.")
        kept, folds, units = kept[on_time], folds[on_time], units[first][on_time]
    _check_blocks(data, kept, folds)
    if repeats := len(kept) - (int(duplicate_sets(data.take(kept)).max()) + 1):
        notes.append(f"{_rows_repeat(repeats)} another row's {_inputs(data)}; time alone decides the folds.")
    return Layout(kept, folds, renumber(units).astype(np.int32), tuple(notes))


def _capped(units: np.ndarray, strata: np.ndarray, cap: int) -> np.ndarray:
    """Units are taken whole, except that one too large for a fold gives a sample of its rows."""
    if cap == len(units):
        return np.arange(cap)
    too_large = np.bincount(units)[units] > cap // FOLDS
    return sample(renumber(np.where(too_large, -1 - np.arange(len(units)), units)), strata, cap)


def _rows_repeat(count: int) -> str:
    return "1 row repeats" if count == 1 else f"{count:,} rows repeat"


def _inputs(data: Data) -> str:
    return "inputs" if data.texts is None else "text"


def _check_units(data: Data, units: np.ndarray) -> None:
    count = int(units.max()) + 1
    unit = "distinct row" if data.groups is None else "separate group"
    if count < FOLDS:
        fix = "Add more varied rows" if data.groups is None else "Use finer groups, or leave out --group"
        raise InputError(
            f"The data has {counted(count, unit)} once duplicates are joined; five folds need 5. {fix}."
        )
    if data.task == "regression":
        return
    spread = np.bincount(np.unique(data.y * count + units) // count, minlength=len(data.classes))
    if spread[rarest := int(spread.argmin())] < FOLDS:
        size = int(np.count_nonzero(data.y == rarest))
        has = counted(size, "row") if size < FOLDS else f"only {counted(int(spread[rarest]), unit)}"
        raise InputError(
            f'Class "{shown(data.classes[rarest])}" has {has}; five folds need 5. '
            "Merge it with another class or remove it."
        )


def _check_folds(data: Data, kept: np.ndarray, folds: np.ndarray) -> None:
    capped = len(kept) < len(data)
    if data.task == "regression":
        if np.bincount(folds, minlength=FOLDS).min() < 2:
            fix = "Raise --rows" if capped else "Add more rows or groups"
            raise InputError(f"With groups and duplicates whole, a fold has under 2 rows to score. {fix}.")
        return
    held = np.bincount(data.y[kept] * FOLDS + folds, minlength=len(data.classes) * FOLDS).reshape(-1, FOLDS)
    if held.all():
        return
    code = int(held.min(axis=1).argmin())
    name = shown(data.classes[code])
    if capped:
        raise InputError(
            f'Class "{name}" keeps {counted(int(held[code].sum()), "row")} of {len(kept):,} under the cap, '
            "and is not in all five folds. Raise --rows, or merge it with another class."
        )
    raise InputError(
        f'Class "{name}" could not be put in all five folds with groups and duplicates whole. '
        "Merge it with another class, or use finer groups."
    )


def _check_blocks(data: Data, kept: np.ndarray, folds: np.ndarray) -> None:
    """Classes may come and go in time, but there must be something to learn and something to score."""
    y = data.y[kept]
    if np.ptp(y[folds == -UNTESTED]) == 0:
        raise InputError(
            "The target has one value throughout the earliest seventh of the rows, which the first split "
            "trains on. Remove the earliest rows, or leave out --time."
        )
    if data.task == "regression":
        return
    if vanished := np.setdiff1d(data.y, y).tolist():
        raise InputError(
            f'Class "{shown(data.classes[vanished[0]])}" has no row among the {len(kept):,} that are kept. '
            "Raise --rows, or merge it with another class."
        )
