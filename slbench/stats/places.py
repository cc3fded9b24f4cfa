"""Ranks with ties. Free of numpy, so that showing a leaderboard stays quick."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import fsum, sqrt
from typing import NamedTuple, TypeVar

from slbench.registry import FOLDS

T = TypeVar("T")

_T_975 = 2.776445  # Student's t, four degrees of freedom


class Place(NamedTuple):
    rank: int
    tied: bool


def places(ordered: Sequence[T], clearly_ahead: Callable[[T, T], bool]) -> list[Place]:
    """The place of each of `ordered`, which runs from the best down.

    An entry shares the rank of its group's first entry until that one is clearly ahead of it; it then starts
    the next group. Comparing with the first, and not with the neighbour, stops a chain of small steps from
    tying the best with the worst.

    >>> [place.rank for place in places([10, 9, 8, 7, 1], lambda a, b: a - b > 1)]
    [1, 1, 3, 3, 5]
    """
    ranks, leader = [], 0
    for position, entry in enumerate(ordered):
        if position and clearly_ahead(ordered[leader], entry):
            leader = position
        ranks.append(leader + 1)
    sizes = Counter(ranks)
    return [Place(rank, sizes[rank] > 1) for rank in ranks]


def fold_interval(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of a paired difference over five folds, by the corrected resampled t.

    mean(d) ± t · sd(d) · √(1/k + 1/(k − 1)), where the second term allows for the overlap of training sets.

    >>> [round(end, 3) for end in fold_interval([3, 4, 5, 6, 7], [0, 0, 0, 0, 0])]
    [2.055, 7.945]
    """
    differences = [a - b for a, b in zip(first, second, strict=True)]
    mean = fsum(differences) / FOLDS
    variance = fsum((difference - mean) ** 2 for difference in differences) / (FOLDS - 1)
    half_width = _T_975 * sqrt(variance * (1 / FOLDS + 1 / (FOLDS - 1)))
    return mean - half_width, mean + half_width
