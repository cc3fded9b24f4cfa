"""Wild values in a column of numbers: codes for "missing", and slips such as a misplaced decimal point.

A value is judged by its own column alone. Judged by a model's residuals, the rows that a linear head gets
wrong would go, and the gap with them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

FEW = 0.01  # of the rows. More far values than this may be a real second cluster.
MANY = 0.1  # More than this are one.
TAIL = 25  # the values that tell how heavy a tail is
LIGHTEST_TAIL = 0.1  # tied values would otherwise make any step look impossible
# An honest power-law tail makes such a leap with probability e⁻⁶, or e⁻⁹.
SURPRISE_OF_SLIP, SURPRISE_OF_ANY = 6, 9
FINE_GRAINED = 20  # distinct values
FULL_PRECISION = 6  # decimals

_NINES = re.compile(r"-?9(?:9{2,}(?:\.9+)?|9?\.99+|9\.9)|-99")
_NEARLY_NINES = re.compile(r"-?(?:9+[6-9]|7{3,}|8{3,})")  # "don't know" and "refused" beside "missing"


@dataclass(frozen=True)
class Screen:
    """What a column has taught about its wild values, so that new rows meet the same rule.

    Attributes:
        codes: Values that stand for "missing".
        body: Where all but the outermost honest values lie.
        decimals: How many the honest values have.
        slips: Beyond these, a value is wild if moving its point would make it an ordinary one.
        fences: Beyond these, any value is wild.
        marked: Whether slips are so many that they get an indicator, in case they are real.
    """

    codes: tuple[float, ...]
    body: tuple[float, float] = (-np.inf, np.inf)
    decimals: int = FULL_PRECISION
    slips: tuple[float, float] = (-np.inf, np.inf)
    fences: tuple[float, float] = (-np.inf, np.inf)
    marked: bool = False

    def is_code(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, self.codes)

    def is_slip(self, values: np.ndarray) -> np.ndarray:
        wild = _outside(values, self.fences)
        doubtful = _outside(values, self.slips)
        wild[doubtful] |= self.fits_when_shifted(values[doubtful])
        # A code that the training rows happened not to have.
        low, high = self.body
        far = _outside(values, (3 * low - 2 * high, 3 * high - 2 * low))
        wild[far] |= np.array([_spells(_NINES, value) for value in values[far]], bool)
        return wild & (values != 0) & ~self.is_code(values)

    def fits_when_shifted(self, values: np.ndarray) -> np.ndarray:
        shifted = values[:, None] * 10.0 ** np.r_[-4:0, 1:5]
        return (~_outside(shifted, self.body) & _has_decimals(shifted, self.decimals)).any(axis=1)


def learn_screen(values: np.ndarray, classes: bool = False) -> Screen:
    """The column's rule. Numbers that name `classes` have no scale, so only the look of a code counts."""
    values = np.sort(values[~np.isnan(values)])
    if len(values) < TAIL:
        return Screen(())
    codes = tuple(sorted(set(_codes(values, classes))))
    values = values[~np.isin(values, codes)]
    # Where most values are zero, the others are counts or amounts of any size.
    if classes or len(values) <= TAIL + 5 or 2 * np.count_nonzero(values) < len(values):
        return Screen(codes)
    middle = values[len(values) // 10 : -len(values) // 10 : 1 + len(values) // 200]
    decimals = next((d for d in range(FULL_PRECISION) if _has_decimals(middle, d).all()), FULL_PRECISION)
    (low, slips_below, fence_below), (high, slips_above, fence_above) = (
        -_upper_limits(-values[::-1], decimals),
        _upper_limits(values, decimals),
    )
    screen = Screen(codes, (low, high), decimals, (slips_below, slips_above), (fence_below, fence_above))
    return replace(screen, marked=bool(screen.is_slip(values).mean() > FEW))


def screened(frame: pd.DataFrame, screens: Mapping[str, Screen]) -> pd.DataFrame:
    """The inputs with their wild values missing, and then the indicators that keep what a code said."""
    changed, indicators = {}, {}
    for name, screen in screens.items():
        values = frame[name].to_numpy()
        slips = screen.is_slip(values)
        if (wild := slips | screen.is_code(values)).any():
            changed[name] = np.where(wild, np.nan, values)
        marks = {f"{name} is {code:.15g}": values == code for code in screen.codes}
        if screen.marked:
            marks[f"{name} is far out"] = slips
        for label, mark in marks.items():
            while label in frame:
                label += "_"
            indicators[label] = mark.astype(float)
    if not changed and not indicators:
        return frame
    return pd.DataFrame({**dict(frame.items()), **changed, **indicators}, frame.index)


def _codes(ordered: np.ndarray, classes: bool) -> Iterator[float]:
    """Values that repeat apart from the rest, or are written as codes are. Zeros and caps are not."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) > FINE_GRAINED and not classes:
        yield from _heaped_nines(distinct, counts)
    if len(distinct) > FINE_GRAINED / 4 and _negatives_are_codes(distinct, counts):
        yield from distinct[distinct < 0].tolist()
        distinct, counts = distinct[distinct >= 0], counts[distinct >= 0]
    # Each end is trimmed while the other is judged, since it may have wild values of its own.
    inner = slice(len(distinct) // 50, None)
    yield from _upper_codes(distinct[inner], counts[inner], classes, sign=1)
    yield from _upper_codes(-distinct[::-1][inner], counts[::-1][inner], classes, sign=-1)


def _heaped_nines(distinct: np.ndarray, counts: np.ndarray) -> Iterator[float]:
    """999 within a column's range, unless 799 is nearly as common, as among prices. At the top it is a cap."""
    commonest = np.argsort(-counts, kind="stable")[:100]
    nines = [at for at in commonest if counts[at] >= 2 and f"{distinct[at]:.15g}".endswith("9")]
    usual = next((counts[at] for at in nines if not _spells(_NINES, distinct[at])), counts[commonest[-1]])
    for at in nines:
        if counts[at] >= max(5, 4 * usual) and at < len(distinct) - 1 and _spells(_NINES, distinct[at]):
            yield float(distinct[at])


def _negatives_are_codes(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether a column has a few negative whole numbers that are not just where its numbers run out."""
    negative = np.count_nonzero(distinct < 0)
    if not 0 < negative <= 3 or (distinct[:negative] % 1).any() or (rows := counts[:negative].max()) < 3:
        return False
    rest = distinct[negative : negative + 10]
    is_apart = rest[0] - distinct[negative - 1] > 3 * np.median(np.diff(rest))
    is_heaped = len(distinct) > FINE_GRAINED and rows >= 3 * counts[negative : negative + 3].max()
    return bool(is_apart or is_heaped)


def _upper_codes(distinct: np.ndarray, counts: np.ndarray, classes: bool, sign: int) -> Iterator[float]:
    """Walks out from the middle, and compares each value with the honest ones before it."""
    start = max(len(distinct) // 2, 2, len(distinct) - 200)
    honest = distinct[max(start - 10, 0) : start].tolist()
    for at, value in enumerate(distinct[start:].tolist(), start):
        gap = value - honest[-1]
        if value and gap > honest[-1] - honest[-min(10, len(honest))]:
            reach, rows = gap / (honest[-1] - distinct[0]), counts[at]
            if _spells(_NINES, value):
                is_code = rows >= 3 or reach >= 1
            elif _spells(_NEARLY_NINES, value):
                is_code = rows >= 3 or reach >= 5
            elif classes or at < 5 or at < len(distinct) - 3:  # the last would begin a second cluster
                is_code = False
            elif sign * value < 0 and value % 1 == 0:
                is_code = (rows >= 3 and reach >= 0.25) or (rows >= 2 and reach >= 1)
            else:
                is_code = rows >= 3 and reach >= 5
            if is_code:
                yield sign * value
                continue
        honest.append(value)


def _upper_limits(ordered: np.ndarray, decimals: int) -> np.ndarray:
    """The upper ends of a screen's body, slips and fences.

    In a power-law tail, j · log(xⱼ / xⱼ₊₁) is exponential for the j-th largest value xⱼ, with a mean θ that
    the next values give (Hill's estimator). So a leap is wild if it is many θ: the heavier the tail, the
    further a value may lie. Sizes are taken from zero for a slipped point, and from the median for any value.
    """
    rows, median = len(ordered), ordered[len(ordered) // 2]
    most, outermost = min(int(MANY * rows), rows - TAIL - 1), rows // 200
    top = ordered[::-1][: most + TAIL + 1]
    honest = top[: most + 1]  # the greatest honest value, for each number of wild ones
    with np.errstate(all="ignore"):
        fences = median + np.exp(_leaps(np.log(top - median), SURPRISE_OF_ANY))
        side = np.sign(top[0])  # in a column of negative numbers, the greatest are the smallest in size
        slips = side * np.exp(side * _leaps(side * np.log(side * top), SURPRISE_OF_SLIP))
    # Nothing is wild that is under twice as far out as the rest, or within three steps of a coarse column.
    least = honest + np.maximum(honest - median, 3 * 10.0**-decimals)
    fences, slips = (np.maximum(np.where(np.isnan(ends), np.inf, ends), least) for ends in (fences, slips))
    for count in np.flatnonzero(top[:most] > np.minimum(fences, slips)[1:])[::-1] + 1:
        far, high = top[:count][top[:count] != 0], top[min(count + outermost, len(top) - 1)]
        if count <= max(FEW * rows, 2):
            fits = Screen((), (ordered[outermost], high), decimals).fits_when_shifted(far[-1:])
            is_wild = len(far) and (far[-1] > fences[count] or fits.all())
        else:
            fits = Screen((), (ordered[0], top[count]), decimals).fits_when_shifted(far)
            is_wild = len(far) and fits.mean() >= 0.9
        if is_wild:
            return np.array([high, slips[count], min(fences[count], np.nextafter(far[-1], -np.inf))])
    return np.array([top[min(outermost, len(top) - 1)], slips[0], fences[0]])


def _leaps(logs: np.ndarray, surprise: float) -> np.ndarray:
    """For each number of wild values, the logarithm that the least of them must pass. `logs` descend."""
    wild = np.arange(len(logs) - TAIL)
    sums = np.concatenate([[0], np.cumsum(logs)])
    theta = (sums[wild + TAIL] - sums[wild]) / TAIL - logs[wild + TAIL]
    # Each number is one more chance of a false alarm, so the leap shrinks more slowly than 1/j.
    return logs[wild] + surprise * np.maximum(theta, LIGHTEST_TAIL) / np.sqrt(np.maximum(wild, 1))


def _has_decimals(values: np.ndarray, decimals: int) -> np.ndarray:
    if decimals == FULL_PRECISION:
        return np.ones(values.shape, bool)
    return np.isclose(values, np.round(values, decimals), rtol=1e-9, atol=0)


def _spells(pattern: re.Pattern[str], value: float) -> bool:
    return pattern.fullmatch(f"{value:.15g}") is not None


def _outside(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return (values < ends[0]) | (values > ends[1])
