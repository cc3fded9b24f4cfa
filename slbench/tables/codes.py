"""Codes for "missing" in a column of numbers, such as -999.

There are three signs of a code: it lies apart from the other values, it repeats, and it is written as codes
are. The clearer one sign is, the less is asked of the others. Zero is no code, nor is a cap, which repeats
but does not lie apart.
"""

import re
from collections.abc import Iterator

import numpy as np

FINE_GRAINED = 20  # distinct values
COARSE = 6  # fewer than this
_NEIGHBOURS = 10  # the distinct values whose spread a gap must exceed
_OUTERMOST = 200  # distinct values that are looked at, at each end

_NINES = re.compile(r"-?9(?:9{2,}(?:\.9+)?|9?\.99+|9\.9)|-99|-999\.25")  # the last is well logs' own
_NEARLY_NINES = re.compile(r"-?(?:9+[6-9]|7{3,}|8{3,})")  # "don't know" and "refused" beside "missing"
_ROUND = re.compile(r"-[1-9]0*|1000+|-?1e\+\d+")
_INTEGER_LIMITS = {
    sign * 2**bits - less for bits in (7, 8, 15, 16, 31, 32) for sign, less in ((1, 1), (-1, 0))
}


def find_codes(values: np.ndarray, classes: bool) -> tuple[float, ...]:
    """The codes, ascending. Numbers that name `classes` have no scale, so they must be written as codes are."""
    distinct, counts = np.unique(values, return_counts=True)
    codes = [] if classes else list(_heaped_nines(distinct, counts))
    while True:  # a code at one end makes those at the other seem near
        rest = ~np.isin(distinct, codes)
        distinct, counts = distinct[rest], counts[rest]
        found = _stray_negatives(distinct, counts) or [
            *_apart(distinct, counts, classes),
            *_apart(distinct[::-1], counts[::-1], classes),
        ]
        if not found:
            return tuple(sorted(codes))
        codes += found


def is_nines(value: float) -> bool:
    """Whether it is written as the commonest codes are.

    >>> [is_nines(value) for value in (-99, 999, -9999.0, 99.99, 99, 1999)]
    [True, True, True, True, False, False]
    """
    return _spells(_NINES, value)


def _heaped_nines(distinct: np.ndarray, counts: np.ndarray) -> Iterator[float]:
    """999 within a column's range, unless 799 is nearly as common, as among prices. At the top it is a cap."""
    if len(distinct) <= FINE_GRAINED:
        return
    commonest = np.argsort(-counts, kind="stable")[:100]
    end_in_nine = [at for at in commonest if counts[at] >= 2 and f"{distinct[at]:.15g}".endswith("9")]
    usual = next((counts[at] for at in end_in_nine if not is_nines(distinct[at])), counts[commonest[-1]])
    for at in end_in_nine:
        if counts[at] >= max(5, 4 * usual) and at < len(distinct) - 1 and is_nines(distinct[at]):
            yield float(distinct[at])


def _stray_negatives(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """A column's only negative values, if they are few and not just where its numbers run out."""
    negative = np.count_nonzero(distinct < 0)
    if not 0 < negative <= 3 or len(distinct) < negative + 4:
        return []
    if not all(map(_is_plain, distinct[:negative])) or (rows := counts[:negative].max()) < 3:
        return []
    rest = distinct[negative : negative + _NEIGHBOURS]
    is_apart = rest[0] - distinct[negative - 1] > 3 * np.median(np.diff(rest))
    is_heaped = rows >= 3 * counts[negative : negative + 3].max()
    ends_abruptly = negative == 1 and rows >= 20  # so many honest -1s would bring a -2
    is_code = is_apart or (len(rest) >= COARSE and (is_heaped or ends_abruptly))
    return distinct[:negative].tolist() if is_code else []


def _apart(distinct: np.ndarray, counts: np.ndarray, classes: bool) -> Iterator[float]:
    """Walks from the middle to the last value, and compares each with the honest ones before it."""
    start = max(len(distinct) // 2, 2, len(distinct) - _OUTERMOST)
    honest = distinct[max(start - _NEIGHBOURS, 0) : start].tolist()
    for at, value in enumerate(distinct[start:].tolist(), start):
        gap = abs(value - honest[-1])
        if value and gap > abs(honest[-1] - honest[-_NEIGHBOURS:][0]):
            other_end = distinct[len(distinct) // 50]  # which may have wild values of its own
            reach = gap / abs(honest[-1] - other_end)
            if _is_written_as_code(value, counts[at], reach) or (
                not classes and _is_lone_heap(distinct, counts, at, reach)
            ):
                yield value
                continue
        honest.append(value)


def _is_written_as_code(value: float, rows: int, reach: float) -> bool:
    """`reach` is the gap to the other values, as a multiple of their range."""
    if is_nines(value):
        return rows >= 3 or reach >= 1
    if _spells(_NEARLY_NINES, value):
        return rows >= 3 or reach >= 3
    if _spells(_ROUND, value) or value in _INTEGER_LIMITS:
        return reach >= (2 if value < 0 else 15)
    return False


def _is_lone_heap(distinct: np.ndarray, counts: np.ndarray, at: int, reach: float) -> bool:
    """Whether a value repeats so often and so far out that it is a code, however it is written."""
    value, rows, steps = distinct[at], counts[at], np.abs(np.diff(distinct[at - 2 : at + 1]))
    begins_cluster = at < len(distinct) - 1 and not is_nines(distinct[at + 1])
    # Doses of 1, 10, 100 and 1000 all lie apart, and none is far commoner than the last.
    is_rung = 6 * counts[at - 1] >= rows and steps[1] < 15 * steps[0]
    if rows < 2 or 2 * rows > counts.sum() or begins_cluster or is_rung:
        return False
    if at < COARSE:  # among few levels, one may honestly be far
        return reach >= 15
    if value < 0 and _is_plain(value):
        return reach >= (0.25 if rows >= 3 else 1)
    return reach >= max(15 / rows, 1 if at > FINE_GRAINED and _is_plain(value) else 5)


def _is_plain(value: float) -> bool:
    """False for what may be a logarithm: that of zeros which were made a little more lies apart, and repeats."""
    return value % 1 == 0 or abs(value) > 50


def _spells(pattern: re.Pattern[str], value: float) -> bool:
    return pattern.fullmatch(f"{value:.15g}") is not None
