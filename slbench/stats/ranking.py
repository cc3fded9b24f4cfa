"""Entries rank by shortfall = the reference's best score with any head − the entry's best linear score.

The first term is the same for all, so the order is that of the linear score, and no entry can move another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import fsum

import numpy as np

from slbench.registry import Rules
from slbench.stats.bootstrap import interval
from slbench.stats.places import Place, places


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score with its bootstrap draws. Estimates on the same folds are paired by draw."""

    value: float
    draws: np.ndarray
    rows: int
    widening: float = Rules.widening

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws, self.rows, self.widening)

    def interval(self) -> tuple[float, float]:
        return interval(self.value, self.draws, self.rows, self.widening)

    def clearly_over(self, threshold: float) -> bool:
        return self.interval()[0] > threshold


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over datasets, each with the same weight. The datasets are fixed; only their rows vary."""
    return Estimate(
        fsum(estimate.value for estimate in estimates) / len(estimates),
        np.mean([estimate.draws for estimate in estimates], axis=0),
        sum(estimate.rows for estimate in estimates),
        estimates[0].widening,
    )


@dataclass(frozen=True, eq=False)
class Scores:
    """An entry's best score on each side, and on either. A protocol may have no nonlinear heads."""

    linear: Estimate
    nonlinear: Estimate | None
    best: Estimate

    @classmethod
    def of_cell(cls, linear: Estimate, nonlinear: Estimate | None) -> "Scores":
        other = nonlinear or linear
        draws = np.maximum(linear.draws, other.draws)
        best = Estimate(max(linear.value, other.value), draws, linear.rows, linear.widening)
        return cls(linear, nonlinear, best)

    @classmethod
    def over(cls, cells: Sequence["Scores"]) -> "Scores":
        nonlinear = [cell.nonlinear for cell in cells if cell.nonlinear]
        return cls(
            mean([cell.linear for cell in cells]),
            mean(nonlinear) if len(nonlinear) == len(cells) else None,
            mean([cell.best for cell in cells]),
        )

    @property
    def delta(self) -> Estimate | None:
        return self.nonlinear - self.linear if self.nonlinear else None


@dataclass(frozen=True, eq=False)
class Shortfall:
    """An entry beside the reference.

    Attributes:
        lost: The reference's best score − the entry's best.
        closed: (linear − the reference's linear) / the reference's Δ, where that is clearly over the margin.
    """

    shortfall: Estimate
    lost: Estimate
    closed: float | None


def against_reference(entry: Scores, reference: Scores, margin: float) -> Shortfall:
    gap = reference.delta
    gained = entry.linear.value - reference.linear.value
    closed = gained / gap.value if gap and gap.clearly_over(margin) else None
    return Shortfall(reference.best - entry.linear, reference.best - entry.best, closed)


def rank(linear: Mapping[str, Estimate]) -> dict[str, Place]:
    """Each name's place, from the best down. Tied: the interval of the paired difference includes zero."""
    names = sorted(linear, key=lambda name: (-linear[name].value, name))
    ranks = places([linear[name] for name in names], lambda ahead, behind: (ahead - behind).clearly_over(0))
    return dict(zip(names, ranks, strict=True))
