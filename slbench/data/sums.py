"""Rows that add up or average other rows: totals and subtotals, known by arithmetic and never by a word.

A cell *fits* if it is the sum or mean of its column over a section, to within rounding. Real cells fit by
chance too, so each fit is weighed by its surprise: −log of the chance that a cell of its column lies so close.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from slbench.data import cells
from slbench.data.numbers import is_number, parse_numbers
from slbench.data.origin import Origin
from slbench.data.wording import listed
from slbench.errors import InputError

# The surprise that it takes, in nats: e⁻⁸ is 1 in 3,000, and e⁻¹⁴ about 1 in a million.
_FOR_A_TOTAL = 8
_FOR_SUBTOTALS = 14
_PER_SUBTOTAL = 2
_FOR_A_COPY = 1.5  # of a section of one row: less than it costs, so pairs of equal rows stay
_FEWEST_ROWS = 10
_END_ROWS = 3  # such as a sum, a mean and a median
_LEVELS = 4  # such as shops, towns, countries and the whole
_MOST_COLUMNS = 50
_MOST_TRIED = 1024
_SAMPLE = 20_000
_NEIGHBOURS = 8
_PLACES = 10.0 ** np.arange(-6, 10)
_LOG_FACTORIAL = np.log([1, *range(1, _MOST_COLUMNS + 1)]).cumsum()


def without_sums(table: pd.DataFrame) -> pd.DataFrame:
    """The table without its totals, subtotals and averages, which its notes then name.

    >>> sales = [12.5, 31.25, 18.07, 22.75, 40.51, 12.49] * 4
    >>> len(without_sums(pd.DataFrame({"sales": [*sales, sum(sales)]})))
    24
    """
    origin = Origin.of(table)
    if len(table) <= _FEWEST_ROWS or not (columns := _number_columns(table, origin.mark)):
        return table
    numbers, kept = _Numbers(table, columns), np.arange(len(table))
    for _ in range(_LEVELS):
        # Backwards for sums that stand above their rows, as in a pivot table.
        searches = (search(numbers, rows) for search in (_subtotals, _totals) for rows in (kept, kept[::-1]))
        if not (found := next(filter(None, searches), None)):
            break
        kept = kept[~np.isin(kept, found)]
    if len(kept) == len(table):
        return table
    note = listed("Skipped as sums or averages of other rows, rows", np.delete(origin.rows, kept))
    return origin.take(table, kept, note)


def _totals(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Those of the last rows that sum up all before them."""
    ends = np.arange(len(rows))[_FEWEST_ROWS:][-_END_ROWS:]
    return rows[ends[numbers.surprise(rows, ends) >= _FOR_A_TOTAL]].tolist() if len(ends) else []


def _subtotals(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Rows that each sum up those since the last. A weak fit counts if strong ones come after it."""
    found: list[int] = []
    start, longest, evidence, best, sure, covered = 0, 0, 0.0, 0.0, 0, 0
    while evidence > best - _FOR_SUBTOTALS and (step := _next_subtotal(numbers, rows[start:], longest)):
        surprise, end = step
        found.append(rows[start + end])
        start, longest, evidence = start + end + 1, max(longest, end), evidence + surprise - _PER_SUBTOTAL
        # The last section may have one row, which fits without surprise.
        if evidence > best or start > len(rows) - _END_ROWS:
            best, sure, covered = evidence, len(found), start
    # 1, 2, 3 begins many a table.
    return found[:sure] if best >= _FOR_SUBTOTALS and covered > _FEWEST_ROWS else []


def _next_subtotal(numbers: "_Numbers", rows: np.ndarray, longest: int) -> tuple[float, int] | None:
    """The surprise and the place of the row that best sums up the first rows."""
    best = None
    for skip, window in _windows(len(rows), longest):
        if best and (best[0] > _FOR_A_TOTAL or window > _MOST_TRIED):
            break
        if best and skip:
            continue
        section = rows[skip : skip + window]
        ends = np.arange(1, len(section)) if window <= _MOST_TRIED else numbers.largest(section)
        # The further a row, the more places there were to try.
        surprise = numbers.surprise(section, ends) - np.log(ends) - skip * _PER_SUBTOTAL
        if surprise.max() > (best[0] if best else -1):
            best = float(surprise.max()), skip + int(ends[surprise.argmax()])
    return best


def _windows(rows: int, longest: int) -> Iterator[tuple[int, int]]:
    """Ever longer stretches to search, and how many rows to pass over first, since they may be higher totals."""
    window = max(32, 2 * longest)
    while True:
        skips = _END_ROWS if longest or window <= _SAMPLE else 1
        yield from ((skip, window) for skip in range(min(skips, rows - 1)))
        if window >= rows:
            return
        window *= 16


def _number_columns(table: pd.DataFrame, mark: str | None) -> dict[int, np.ndarray]:
    """The numbers in the fullest columns, by position. A column that was not summed has gaps."""
    columns: dict[int, np.ndarray] = {}
    for at in np.argsort(-table.count().to_numpy(), kind="stable"):
        if len(columns) == _MOST_COLUMNS:
            break
        if (values := _numbers_in(table.iloc[:, at], mark)) is None:
            continue
        values = np.where(np.abs(values) < 1e100, values, np.nan)
        first = values[:100]
        # In 1, 2, 4, 8 … each value is about the sum of all before it.
        doubles = any(
            np.mean((run[1:] == 2 * run[:-1]) & (run[1:] != 0)) > 0.5 for run in (first, first[::-1])
        )
        if np.fmin.reduce(values) < np.fmax.reduce(values) and not doubles:
            columns[int(at)] = values
    return columns


def _numbers_in(column: pd.Series, mark: str | None) -> np.ndarray | None:
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    if not _holds_words(column) or not is_number(cells.tidy(cells.sample(column, 50))).mean() > 0.4:
        return None
    try:
        parsed = parse_numbers(cells.tidy(column), mark)
    except InputError:  # It may be a column that the user drops.
        return None
    return None if parsed is None else parsed[0].to_numpy(float)


def _holds_words(column: pd.Series) -> bool:
    return column.dtype.kind in "OU" and all(map(pd.api.types.is_scalar, cells.sample(column, 20)))


class _Numbers:
    """A table's columns of numbers, and what is usual in each."""

    def __init__(self, table: pd.DataFrame, columns: dict[int, np.ndarray]) -> None:
        self.table, self.positions = table, set(columns)
        self.values = np.column_stack(list(columns.values()))
        self.filled = ~np.isnan(self.values)
        self.values[~self.filled] = 0
        filled = (column[~np.isnan(column)] for column in columns.values())
        self.samples = [np.sort(column[:: 1 + len(column) // _SAMPLE]) for column in filled]
        self.sizes = np.array([np.abs(sample).mean() or 1 for sample in self.samples])
        self.places = np.array([_usual_place(sample) for sample in self.samples])
        self.steps = np.array([_smallest_step(sample) for sample in self.samples])

    def largest(self, rows: np.ndarray) -> np.ndarray:
        """The places, after the first, of the rows that are large enough to sum up many."""
        sizes = np.abs(self.values[rows[1:]]) @ (1 / self.sizes)
        return np.sort(np.argpartition(-sizes, min(_MOST_TRIED, len(sizes)) - 1)[:_MOST_TRIED]) + 1

    def surprise(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """For each place in `ends`, the evidence that its row sums up the rows before it. −inf where none fits."""
        values, filled = self.values[rows[ends]], self.filled[rows[ends]]
        sums, counts, parts = self._before(rows, ends)
        means = sums / np.maximum(counts, 1)
        place = _last_place(values)
        # A cell is rounded, though not to one digit, and so are its parts.
        rounding = np.minimum(place, np.maximum(1, np.abs(values) / 20)) / 2 + 1e-5 * np.abs(values)
        drift = np.minimum(self.places, self.sizes / 20) * np.sqrt(parts)
        is_sum = filled & (np.abs(values - sums) <= rounding + drift)
        is_mean = filled & ~is_sum & (np.abs(values - means) <= rounding + drift / np.maximum(counts, 1))

        error = np.abs(values - np.where(is_sum, sums, means))
        error = np.maximum(error, np.where(place < self.places, place, self.steps) / 2)
        # A copy of one row is no evidence, and neither is a zero.
        telling = (is_sum | is_mean) & (parts > 1) & (values != 0)
        chance = np.ones(values.shape)
        for column in np.flatnonzero(telling.any(axis=0)):
            at = telling[:, column]
            chance[at, column] = _share_near(self.samples[column], values[at, column], error[at, column])
        # In a sorted file, a value that is rare in its column may be usual among the rows before it.
        spread = np.maximum(
            *(np.abs(self.values[rows[np.maximum(ends - back, 0)]] - values) for back in (1, 2))
        )
        chance = np.maximum(chance, (error / np.maximum(spread, error)) ** np.where(is_sum, 2, 1))
        # −log of a chance is 1 on average.
        nats = np.maximum(-np.log(chance) - 1, 0)

        cells_, fits = filled.sum(axis=1), (is_sum | is_mean).sum(axis=1)
        from_sums, from_means = (nats * is_sum).sum(axis=1), (nats * is_mean).sum(axis=1)
        odd = self._oddness[rows[ends]] if (from_sums + from_means > 2).any() else np.zeros(len(ends))
        # A real row may have means in some cells: filled gaps, or the centre of a design.
        averages = (fits == cells_) | ((odd > 1) & (3 * fits >= 2 * cells_)) | (from_sums > _FOR_A_TOTAL)
        evidence = from_sums + np.where(averages, from_means, 0)
        fits = np.where(averages, fits, is_sum.sum(axis=1))
        ways_to_choose = _LOG_FACTORIAL[cells_] - _LOG_FACTORIAL[fits] - _LOG_FACTORIAL[cells_ - fits]
        evidence += np.where(evidence > 2, odd, 0) - ways_to_choose
        is_copy = (ends == 1) & (fits == cells_) & (fits > 0)
        return np.where(
            is_copy, _FOR_A_COPY, np.where(is_sum.any(axis=1) | (evidence > 2), evidence, -np.inf)
        )

    def _before(self, rows: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
        """Over the rows before each end: each column's sum, filled cells, and cells other than zero."""
        section, starts = rows[: ends[-1]], np.append(0, ends[:-1])
        values = self.values[section]
        return [
            np.add.reduceat(addends, starts, dtype=float).cumsum(axis=0)
            for addends in (values, self.filled[section], values != 0)
        ]

    @cached_property
    def _oddness(self) -> np.ndarray:
        """For each row, −log of the share of rows with as many gaps, or with as rare a label."""
        gaps, shares = (~self.filled).sum(axis=1), []
        for at in range(self.table.shape[1]):
            if at not in self.positions and len(shares) < _MOST_COLUMNS:
                column = self.table.iloc[:, at]
                gaps += column.isna().to_numpy()
                if _holds_words(column):
                    codes = pd.factorize(cells.strings(column))[0] + 1
                    shares.append(_share_up_to(np.bincount(codes)[codes]))
        by_label = len(shares) * np.min(shares, axis=0) if shares else 1
        return -np.log(np.minimum(_share_up_to(gaps.max() - gaps), by_label))


def _share_up_to(counts: np.ndarray) -> np.ndarray:
    return np.bincount(counts).cumsum()[counts] / len(counts)


def _last_place(values: np.ndarray) -> np.ndarray:
    """The place value of each number's last digit.

    >>> _last_place(np.array([1.25, 1980, 7])).tolist()
    [0.01, 10.0, 1.0]
    """
    units = values[..., None] / _PLACES
    whole = np.abs(units - np.rint(units)) <= 1e-12 * np.abs(units)
    return _PLACES[np.maximum(whole.sum(axis=-1) - 1, 0)]


def _usual_place(sample: np.ndarray) -> float:
    digits = sample[sample != 0]
    return (
        float(np.quantile(_last_place(digits[:: 1 + len(digits) // 500]), 0.25, method="lower"))
        if len(digits)
        else 1
    )


def _smallest_step(sample: np.ndarray) -> float:
    steps = np.diff(sample)
    return max(steps[steps > 0].min() if steps.any() else 0, _usual_place(sample))


def _share_near(sample: np.ndarray, values: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The share of a sorted column within `error` of each value, judged by its nearest neighbours."""
    at = np.searchsorted(sample, values)
    below, above = at - _NEIGHBOURS, at + _NEIGHBOURS
    reach = np.minimum(
        np.where(below >= 0, values - sample.take(below, mode="clip"), np.inf),
        np.where(above < len(sample), sample.take(above, mode="clip") - values, np.inf),
    )
    reach = np.maximum(np.minimum(reach, sample[-1] - sample[0]), error)
    others = np.searchsorted(sample, values + error, "right") - np.searchsorted(sample, values - error) - 1
    return np.maximum(others, _NEIGHBOURS * error / reach) / len(sample)
