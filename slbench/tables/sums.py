"""Rows that add up or average other rows: totals and subtotals, known by arithmetic and never by a word.

A cell *fits* if it is the sum or mean of its column over a section, to within rounding. Real cells fit by
chance too, so each fit is weighed by its surprise: −log of the chance that a cell of its column lies so close.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import cells
from slbench.tables.numbers import is_number, parse_numbers
from slbench.tables.origin import Origin
from slbench.wording import listed

# The surprise that it takes, in nats: e⁻⁸ is 1 in 3,000, and e⁻¹⁴ about 1 in a million.
_FOR_A_TOTAL = 8
_FOR_SUBTOTALS = 14
_PER_SUBTOTAL = 2
_FOR_A_COPY = 1.5  # for repeating a section of one row: below _PER_SUBTOTAL, so pairs of equal rows stay
_FEWEST_ROWS = 10
_END_ROWS = 3  # totals that stand together, such as a town's, a country's and the whole
_FOOTER_ROWS = 6  # such as a sum, a mean, a median, an SD, a minimum and a maximum
_PASSES = 8  # one for each level, such as shops, towns and the whole, and for each break in the subtotals
_MOST_COLUMNS = 50
_MOST_KEYS = 20
_MOST_TRIED = 1024
_MOST_STRAYS = 64
_SAMPLE = 20_000
_NEIGHBOURS = 8
_STATISTICS = ["sum", "mean", "median", "std", "sem", "var", "min", "max", "count"]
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
    for _ in range(_PASSES):
        if not (found := next(filter(None, _searches(numbers, kept)), None)):
            break
        kept = kept[~np.isin(kept, found)]
    if len(kept) == len(table):
        return table
    # An SD or a maximum proves nothing alone, but is no data where it follows a total at the end.
    last_sum = np.delete(np.arange(len(table)), kept)[-1]
    if last_sum >= len(table) - _FOOTER_ROWS:
        kept = np.setdiff1d(kept, numbers.statistics_among(kept[kept > last_sum], kept[kept < last_sum]))
    note = listed("Skipped as sums or averages of other rows, rows", np.delete(origin.rows, kept))
    return origin.take(table, kept, note)


def _searches(numbers: "_Numbers", rows: np.ndarray) -> Iterator[list[int]]:
    """What each search finds, from the surest on. Backwards is for sums above their rows, as in a pivot table."""
    both_ways = (rows, rows[::-1])
    for way in both_ways:
        yield _subtotals(numbers, way)
    for way in both_ways:
        yield _totals(numbers, way)
    yield _group_totals(numbers, rows)
    for way in both_ways:
        yield _strays(numbers, way)


def _totals(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Those of the last rows that sum up all before them."""
    ends = np.arange(len(rows))[_FEWEST_ROWS:][-_FOOTER_ROWS:]
    return rows[ends[numbers.surprise(rows, ends) >= _FOR_A_TOTAL]].tolist() if len(ends) else []


def _group_totals(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Rows that each sum up all others, or all others with their region or year, in any order of the file."""
    largest = rows[numbers.largest(rows, _END_ROWS)]
    for column in np.unique(numbers.widest[largest]):
        values = numbers.values[rows, column]
        for groups in (key[rows] for key in numbers.keys):
            sums = np.bincount(groups, values)
            # A total is half of what its group comes to with it.
            is_half = np.abs(sums[groups] - 2 * values) < np.abs(values) / 20
            if 2 * len(np.unique(groups[is_half])) <= np.count_nonzero(sums):
                continue
            order = np.lexsort((np.abs(values), is_half, groups))
            ends = np.flatnonzero(np.diff(groups[order], append=-1))
            starts = np.append(0, ends[:-1] + 1)
            surprise = numbers.surprise(rows[order], ends, starts)
            evidence = np.maximum(surprise, 0).sum() - _PER_SUBTOTAL * (len(ends) - 1)
            # Where values cancel, a sum is of ordinary size, and any of the rows might have fitted it.
            rivals = np.count_nonzero(np.abs(values) >= np.abs(values[is_half]).min() / 2)
            if evidence >= (_FOR_SUBTOTALS if len(ends) > 1 else _FOR_A_TOTAL + np.log(rivals)):
                return rows[order[ends[surprise > 0]]].tolist()
    return []


def _strays(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Large rows that sum up some stretch before them. Any start will do, so it takes several columns to tell."""
    ends = numbers.largest(rows, _MOST_STRAYS)
    lengths = np.ones(len(ends), int)
    for at, end in enumerate(ends):
        row = rows[end]
        before = rows[:end][::-1][: 100 + int(20 * numbers.heights[row])]
        values = numbers.values[:, numbers.widest[row]]
        lengths[at] += np.abs(values[before].cumsum() - values[row]).argmin()
    tries = len(ends) * lengths * min(len(rows), _SAMPLE) / _NEIGHBOURS
    return rows[ends[numbers.surprise(rows, ends, ends - lengths) - np.log(tries) >= _FOR_SUBTOTALS]].tolist()


def _subtotals(numbers: "_Numbers", rows: np.ndarray) -> list[int]:
    """Rows that each sum up those since the last, or those and the last too, as when it is carried forward."""
    if not (first := _next_subtotal(numbers, rows, 0)):
        return []
    return max((_chain(numbers, rows, first, carried) for carried in (False, True)), key=len)


def _chain(numbers: "_Numbers", rows: np.ndarray, step: tuple[float, int] | None, carried: bool) -> list[int]:
    """The subtotals from a first one on. A weak fit counts if strong ones come after it."""
    sections: list[tuple[int, int]] = []
    start, longest, evidence, best, sure, covered = 0, 0, 0.0, 0.0, 0, 0
    while step and evidence > best - _FOR_SUBTOTALS:
        surprise, end = step
        sections.append((start, start + end))
        start += end if carried else end + 1
        longest, evidence = max(longest, end), evidence + surprise - _PER_SUBTOTAL
        # The last section may have one row, which fits without surprise.
        if evidence > best or start > len(rows) - _END_ROWS:
            best, sure, covered = evidence, len(sections), start
        step = _next_subtotal(numbers, rows[start:], longest)
    # A chain over the first few rows proves nothing: many tables begin 1, 2, 3, and 3 is 1 + 2.
    if best < _FOR_SUBTOTALS or covered <= _FEWEST_ROWS:
        return []
    # A row that fitted by chance is a part of the next subtotal.
    starts, ends = np.array(sections[:sure]).T
    alone, with_last = (numbers.surprise(rows, ends, first) for first in (starts, np.append(0, starts[:-1])))
    is_part = np.append(with_last[1:] > np.maximum(alone[1:] - _PER_SUBTOTAL, 0), False)
    return rows[ends[~is_part | (alone > _FOR_A_TOTAL)]].tolist()


def _next_subtotal(numbers: "_Numbers", rows: np.ndarray, longest: int) -> tuple[float, int] | None:
    """The surprise and the place of the row that best sums up the first rows."""
    best = None
    for skip, window in _windows(len(rows), longest):
        if best and (best[0] > _FOR_A_TOTAL or window > _MOST_TRIED):
            break
        if best and skip:
            continue
        section = rows[skip : skip + window]
        ends = np.arange(1, len(section)) if window <= _MOST_TRIED else numbers.largest(section, _MOST_TRIED)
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
    shapes: set[bytes] = set()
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
            # A column again in another unit fits whenever the first does, and is no further evidence.
            some = np.nan_to_num(values[:: 1 + len(values) // 500])
            if (shape := (some / (np.abs(some).sum() or 1)).round(5).tobytes()) not in shapes:
                shapes.add(shape)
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
        self.values = np.array(list(columns.values())).T
        self.filled = ~np.isnan(self.values)
        self.values[~self.filled] = 0
        filled = (column[~np.isnan(column)] for column in columns.values())
        self.samples = [np.sort(column[:: 1 + len(column) // _SAMPLE]) for column in filled]
        self.sizes = np.array([np.abs(sample).mean() or 1 for sample in self.samples])
        self.places = np.array([_usual_place(sample) for sample in self.samples])
        self.steps = np.array([_smallest_step(sample) for sample in self.samples])
        # For each row, how many usual cells its largest is worth, and the column of that.
        self.heights, self.widest = np.zeros(len(table)), np.zeros(len(table), int)
        for at, sample in enumerate(self.samples):
            heights = np.abs(self.values[:, at]) / (np.abs(sample[sample != 0]).mean() if sample.any() else 1)
            self.widest[heights > self.heights] = at
            np.maximum(self.heights, heights, out=self.heights)

    @cached_property
    def keys(self) -> list[np.ndarray]:
        """Ways to group the rows: all together, and by each column whose values repeat."""
        keys = [np.zeros(len(self.table), np.int32)]
        labels_first = np.argsort([dtype.kind == "f" for dtype in self.table.dtypes], kind="stable")
        for column in (self.table.iloc[:, at] for at in labels_first[:_MOST_KEYS]):
            if column.dtype.kind != "O" or _holds_words(column):
                labels = cells.strings(column) if column.dtype == object else column
                codes, distinct = pd.factorize(labels, use_na_sentinel=False)
                if 1 < len(distinct) <= len(column) / 3:
                    keys.append(codes.astype(np.int32))
        return keys

    def largest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """The places, after the first, of the rows that are large enough to sum up many."""
        heights = self.heights[rows[1:]]
        return np.sort(np.argpartition(-heights, min(count, len(heights)) - 1)[:count]) + 1

    def surprise(self, rows: np.ndarray, ends: np.ndarray, starts: np.ndarray | int = 0) -> np.ndarray:
        """For each place in `ends`, the evidence that its row sums up those from its start. −inf where none fits."""
        values, filled = self.values[rows[ends]], self.filled[rows[ends]]
        sums, counts, parts = self._between(rows, np.broadcast_to(starts, ends.shape), ends)
        means = sums / np.maximum(counts, 1)
        place = _last_place(values)
        # A cell is rounded, and so are its parts.
        rounding = _rounding(values, place)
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

        n_cells, fits = filled.sum(axis=1), (is_sum | is_mean).sum(axis=1)
        from_sums, from_means = (nats * is_sum).sum(axis=1), (nats * is_mean).sum(axis=1)
        odd = self._oddness[rows[ends]] if (from_sums + from_means > 2).any() else np.zeros(len(ends))
        # A real row may have means in some cells: filled gaps, or the centre of a design.
        averages = (fits == n_cells) | ((odd > 1) & (3 * fits >= 2 * n_cells)) | (from_sums > _FOR_A_TOTAL)
        evidence = from_sums + np.where(averages, from_means, 0)
        fits = np.where(averages, fits, is_sum.sum(axis=1))
        ways_to_choose = _LOG_FACTORIAL[n_cells] - _LOG_FACTORIAL[fits] - _LOG_FACTORIAL[n_cells - fits]
        evidence += np.where(evidence > 2, odd, 0) - ways_to_choose
        is_copy = (ends - starts == 1) & (fits == n_cells) & (fits > 0)
        return np.select([is_copy, is_sum.any(axis=1) | (evidence > 2)], [_FOR_A_COPY, evidence], -np.inf)

    def statistics_among(self, rows: np.ndarray, body: np.ndarray) -> np.ndarray:
        """Those of the rows that give one statistic of the body in most of their cells."""
        values, filled = self.values[rows], self.filled[rows]
        fits = np.zeros((len(_STATISTICS), *values.shape), bool)
        for at in np.flatnonzero(filled.any(axis=0)):
            column = pd.Series(self.values[body, at][self.filled[body, at]])
            error = np.abs(values[:, at] - column.agg(_STATISTICS).to_numpy()[:, None])
            fits[..., at] = filled[:, at] & (error <= _rounding(values[:, at], _last_place(values[:, at])))
        return rows[3 * fits.sum(axis=2).max(axis=0) > 2 * filled.sum(axis=1)]

    def _between(self, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Over the rows from each start to its end: each column's sum, filled cells, and cells other than zero."""
        cuts, places = np.unique(np.concatenate([[0], starts, ends]), return_inverse=True)
        section = rows[: cuts[-1]]
        running = np.zeros((3, len(cuts), self.values.shape[1]))
        # Many rows go a column at a time, so that the table is not copied.
        for at in range(running.shape[2]) if len(section) > _SAMPLE else [slice(None)]:
            values = self.values[:, at][section]
            for kind, addends in enumerate((values, self.filled[:, at][section], values != 0)):
                running[kind, 1:, at] = np.add.reduceat(addends, cuts[:-1], dtype=float).cumsum(axis=0)
        return running[:, places[-len(ends) :]] - running[:, places[1 : len(starts) + 1]]

    @cached_property
    def _oddness(self) -> np.ndarray:
        """For each row, −log of the share of rows with as many gaps, or with as rare a label."""
        gaps = (~self.filled).sum(axis=1)
        shares: list[np.ndarray] = []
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


def _rounding(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    """How far rounding may have moved each number. Round ones such as 1000 get 2.5% at most, or 0.5."""
    return np.minimum(place, np.maximum(1, np.abs(values) / 20)) / 2 + 1e-5 * np.abs(values)


def _last_place(values: np.ndarray) -> np.ndarray:
    """The place value of each number's last digit.

    >>> _last_place(np.array([1.25, 1980, 7])).tolist()
    [0.01, 10.0, 1.0]
    """
    units = (values / place for place in _PLACES)
    whole = sum(np.abs(unit - np.rint(unit)) <= 1e-12 * np.abs(unit) for unit in units)
    return _PLACES[np.maximum(whole - 1, 0)]


def _usual_place(sample: np.ndarray) -> float:
    digits = sample[sample != 0]
    if not len(digits):
        return 1
    return float(np.quantile(_last_place(digits[:: 1 + len(digits) // 500]), 0.25, method="lower"))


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
