"""Entries rank by shortfall = the reference's best score with any head − the entry's best linear score.

The first term is the same for all, so the order is that of the linear score, and no entry can move another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum

import numpy as np

from slbench.stats.bootstrap import Estimate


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
