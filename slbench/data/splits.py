"""Which folds train and which are held out."""

from dataclasses import dataclass

import numpy as np

from slbench.registry import FOLDS

OUTER_FOLDS = range(FOLDS)


@dataclass(frozen=True)
class Split:
    """A training set, and every fold that a fit on it is asked about."""

    train: tuple[int, ...]
    held_out: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """A dataset's labels and folds.

    Attributes:
        classes: How many there are; 0 for regression.
        labelled: The rows that may be trained and validated on. A learning curve withholds the others.
    """

    y: np.ndarray
    classes: int
    folds: np.ndarray
    labelled: np.ndarray

    @property
    def timed(self) -> bool:
        return bool(self.folds.min() < 0)

    def training(self, split: Split) -> np.ndarray:
        return np.flatnonzero(np.isin(self.folds, split.train) & self.labelled)

    def held_out(self, split: Split) -> np.ndarray:
        return np.flatnonzero(np.isin(self.folds, split.held_out))


def outer_split(fold: int, timed: bool) -> Split:
    """With a time column, folds are consecutive blocks from −2, and only earlier ones train."""
    return Split(tuple(range(-2, fold)), (fold,)) if timed else _without(fold)


def inner_splits(fold: int, timed: bool) -> list[tuple[Split, int]]:
    """The splits that tune for an outer fold, each with the fold that it validates on.

    A fit without folds d and e validates on e for outer fold d, and on d for outer fold e.

    >>> len({split for fold in OUTER_FOLDS for split, _ in inner_splits(fold, timed=False)})
    10
    """
    if timed:
        return [(outer_split(block, timed), block) for block in range(-1, fold)]
    return [(_without(fold, other), other) for other in OUTER_FOLDS if other != fold]


def _without(*held_out: int) -> Split:
    return Split(tuple(fold for fold in OUTER_FOLDS if fold not in held_out), tuple(sorted(held_out)))
