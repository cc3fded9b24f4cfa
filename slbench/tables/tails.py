"""Where a column's honest values end, and those with a slipped point or no sense begin.

In a power-law tail, the leap j · log(xⱼ / xⱼ₊₁) below the j-th largest value is exponential, with a mean θ that
the next values give (Hill's estimator). So a leap of s · θ has the chance e⁻ˢ, and s is called its surprise:
the heavier the tail, the further a value may lie. A slipped point also shows in the digits, since 41.7 becomes
417.0 or 0.417, and the less of a leap is then asked for.
"""

from typing import NamedTuple

import numpy as np

FEW = 0.01  # of the rows. More far values than this may be a real second cluster.
MANY = 0.1  # More than this are one.
SURPRISE_OF_SLIP = 6  # for a value that would be an ordinary one if its point were moved
SURPRISE_OF_ODD_DIGITS = 3.5  # for one that also has a digit too few or too many
SURPRISE_OF_ANY = 9
TAIL = 25  # the values that tell how heavy a tail is; at most a fifth of the rows
LIGHTEST_TAIL = 0.12  # tied values would otherwise make any step look impossible
SPARSE_TAIL = 0.55  # Where most rows hold one value, the others are counts or amounts of any size.
LEAST_STEPS = 6  # in its last digit, that a wild value lies beyond the rest
FULL_PRECISION = 6  # decimals


class Limits(NamedTuple):
    """One end of a column.

    Attributes:
        body: Where all but the outermost honest values end.
        slips: Beyond it, a value is wild if moving its point would make it an ordinary one.
        fence: Beyond it, any value is wild.
    """

    body: float
    slips: float
    fence: float


def decimals_of(ordered: np.ndarray) -> int:
    """How many decimals the ordinary values have."""
    ordered = ordered[ordered != 0]
    middle = ordered[len(ordered) // 10 : -len(ordered) // 10 : 1 + len(ordered) // 200]
    return next((d for d in range(FULL_PRECISION) if _has_decimals(middle, d).all()), FULL_PRECISION)


def fits_when_shifted(values: np.ndarray, body: tuple[float, float], decimals: int) -> np.ndarray:
    """Whether moving a value's point by up to four places would make it one of the body's, or nearly."""
    shifted, slack = values[:, None] * 10.0 ** np.r_[-4:0, 1:5], 0.2 * np.abs(body)
    inside = (body[0] - slack[0] <= shifted) & (shifted <= body[1] + slack[1])
    return (inside & _has_decimals(shifted, decimals)).any(axis=1)


def lower_limits(ordered: np.ndarray, decimals: int) -> Limits:
    return Limits(*(-limit for limit in upper_limits(-ordered[::-1], decimals)))


def upper_limits(ordered: np.ndarray, decimals: int) -> Limits:
    """The limits under the greatest number of wild values for which the column has evidence."""
    rows, median = len(ordered), ordered[len(ordered) // 2]
    tail, most, outermost = min(TAIL, rows // 5), int(MANY * rows), rows // 200
    top = ordered[::-1][: most + tail + 1]
    lightest = SPARSE_TAIL if 2 * np.count_nonzero(ordered == median) > rows else LIGHTEST_TAIL

    # From here on, an array has an entry for each possible number of wild values, from 0 to `most`.
    honest = top[: most + 1]  # the greatest that is left
    surprise = np.where(_have_odd_digits(top, decimals, tail), SURPRISE_OF_ODD_DIGITS, SURPRISE_OF_SLIP)
    # Any value is measured from the column's other side, and a slipped point from zero.
    origin = ordered[rows // 4]
    fences = origin + _leap_ends(top - origin, SURPRISE_OF_ANY, tail, lightest)
    slips = _leap_ends(top, surprise, tail, lightest)
    # Nothing is wild that is under twice as far out as the rest.
    least = honest + np.maximum(honest - median, LEAST_STEPS * 10.0**-decimals)
    fences, slips = np.maximum(fences, least), np.maximum(slips, least)

    for count in np.flatnonzero(top[:most] > np.minimum(fences, slips)[1:])[::-1] + 1:
        far = top[:count][top[:count] != 0]
        if len(far) <= count / 2:  # zeros are honest, and so is what lies by them
            continue
        body = (ordered[outermost], top[min(count + outermost, len(top) - 1)])
        fits = fits_when_shifted(far, body, decimals)
        if count <= max(FEW * rows, 2):
            is_wild = fits[-1] or far[-1] > fences[count]
        else:  # many are slips if they look it, and are not one level of a coarse column
            is_wild = fits.mean() >= 0.9 and far[0] != far[-1]
        if is_wild:
            return Limits(body[1], slips[count], min(fences[count], np.nextafter(far[-1], -np.inf)))
    return Limits(top[outermost], slips[0], fences[0])


def _leap_ends(top: np.ndarray, surprise: float | np.ndarray, tail: int, lightest: float) -> np.ndarray:
    """For each number of wild values, what the least of them must pass to be so surprising. `top` descends."""
    wild, side = np.arange(len(top) - tail), np.sign(top[0])
    # In a column of negative numbers, the greatest are the smallest in size.
    logs = side * np.log(side * top[side * top > 0])
    if not len(logs):
        return np.full(len(wild), np.inf)
    # A sparse column runs out of values, and its tail is then taken to be heavy.
    first, last = np.minimum(wild, len(logs) - 1), np.minimum(wild + tail, len(logs) - 1)
    sums, known = np.r_[0, np.cumsum(logs)], last - first
    theta = (sums[last] - sums[first] - known * logs[last] + (tail - known) * SPARSE_TAIL) / tail
    # Each number is one more chance of a false alarm, so the leap shrinks more slowly than 1/j.
    leaps = surprise * np.maximum(theta, lightest) / np.sqrt(np.maximum(wild, 1))
    with np.errstate(over="ignore"):
        ends = side * np.exp(side * (logs[first] + leaps))
    return np.where(known >= np.minimum(2 * wild, tail), ends, np.inf)  # most of its values are honest


def _have_odd_digits(top: np.ndarray, decimals: int, tail: int) -> np.ndarray:
    """For each number of wild values, whether all have a digit too few or too many, and the next seldom do."""
    wild = np.arange(len(top) - tail)
    if decimals == FULL_PRECISION:
        return np.zeros(len(wild), bool)
    odd = _has_decimals(top, decimals - 1) if top[0] > 0 else ~_has_decimals(top, decimals)
    sums = np.r_[0, np.cumsum(odd)]
    return (sums[wild] == wild) & (sums[wild + tail] - sums[wild] < tail / 3)


def _has_decimals(values: np.ndarray, decimals: int) -> np.ndarray:
    if decimals == FULL_PRECISION:
        return np.ones(values.shape, bool)
    with np.errstate(over="ignore"):
        return np.isclose(values, np.round(values, decimals), rtol=1e-9, atol=0)
