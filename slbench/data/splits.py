"""Which rows train and which are held out. `folds` makes these; nothing after it knows their kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slbench.cache import make_key
from slbench.data.fingerprint import array_fingerprint


@dataclass(frozen=True)
class Split:
    """The folds that train, and every fold that a fit on them is asked about."""

    train: tuple[int, ...]
    held_out: tuple[int, ...]


@dataclass(frozen=True)
class Outer:
    """A split that is scored, and the `inner` ones that tune for it, each with the fold that it validates on."""

    split: Split
    inner: Sequence[tuple[Split, int]]


@dataclass(frozen=True, eq=False)
class Splits:
    """Which rows of a dataset are used, and how they are split.

    Attributes:
        kept: Positions in the data, ascending. The other arrays have one value for each.
        folds: int8. Outer split number k tests fold k, and a negative fold is never tested.
        units: int32 from 0: what the bootstrap keeps whole.
        extrapolates: Whether held-out targets may truly leave the range of the training rows', as in time.
        notes: What the user should know about the split, a line each.
        unlabelled: Rows that are only tested, never trained or validated on, as for a learning curve.
    """

    kept: np.ndarray
    folds: np.ndarray
    units: np.ndarray
    outer: Sequence[Outer]
    extrapolates: bool = False
    notes: tuple[str, ...] = ()
    unlabelled: np.ndarray | None = None

    @property
    def labelled(self) -> np.ndarray:
        return np.ones(len(self.kept), bool) if self.unlabelled is None else ~self.unlabelled

    @property
    def inner(self) -> list[Split]:
        """Each once, though outer splits share them."""
        return list(dict.fromkeys(split for outer in self.outer for split, _ in outer.inner))

    @property
    def key(self) -> str:
        rows = array_fingerprint(self.folds), array_fingerprint(self.labelled)
        return make_key("splits", rows, repr(self.outer), self.extrapolates)

    def training(self, split: Split) -> np.ndarray:
        return np.flatnonzero(np.isin(self.folds, split.train) & self.labelled)

    def held_out(self, split: Split) -> np.ndarray:
        return np.flatnonzero(np.isin(self.folds, split.held_out))


def cross_validation(count: int) -> list[Outer]:
    """A fit without folds d and e validates on e for outer fold d, and on d for outer fold e.

    >>> len({split for outer in cross_validation(5) for split, _ in outer.inner})
    10
    """

    def without(*held_out: int) -> Split:
        return Split(tuple(fold for fold in range(count) if fold not in held_out), tuple(sorted(held_out)))

    return [
        Outer(without(fold), [(without(fold, other), other) for other in range(count) if other != fold])
        for fold in range(count)
    ]


def forward_chaining(first: int, count: int) -> list[Outer]:
    """Folds are consecutive blocks from the negative `first`, and only earlier ones train."""

    def before(block: int) -> Split:
        return Split(tuple(range(first, block)), (block,))

    return [
        Outer(before(fold), [(before(block), block) for block in range(first + 1, fold)])
        for fold in range(count)
    ]
