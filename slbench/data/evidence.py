"""A grouping's leakage: how near a row's mates (the others in its group) are, and how well they predict it."""

from dataclasses import dataclass, replace

import numpy as np

from slbench.data.dataset import Data
from slbench.data.groupings import Grouping
from slbench.data.neighbours import Neighbours, Space, nearest
from slbench.data.splits import strata_of
from slbench.data.summary import compared
from slbench.data.units import join, random_keys, renumber

SMALL = 20  # rows in a group. Larger ones are more often a real category or a region.
VOTERS = 8  # the nearest rows of other groups, whose mean target is the baseline for a mate's
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Leak:
    """What rows learn from a mate that strangers, the nearest rows of other groups, do not tell them.

    Attributes:
        share: Of all rows, those with such a mate.
        gain: The share of the target's variance that mates explain, beyond a vote of strangers.
        ratio: A mate's error over the nearest stranger's. It is 0 where mates share their target.
        to_stranger: The nearest stranger's error, which is 1 by chance.
    """

    share: float = 0
    gain: float = 0
    ratio: float = 1
    to_stranger: float = 1


@dataclass(frozen=True)
class Bar:
    """The least evidence that will do: `ratio` at most, and the others at least."""

    gain: float
    ratio: float
    share: float = 0
    cohesion: float = 0

    def is_met(self, leak: Leak, cohesion: float = 1) -> bool:
        is_large = leak.gain >= self.gain and leak.share >= self.share
        return is_large and leak.ratio <= self.ratio and cohesion >= self.cohesion


class Outcomes:
    """The rows' targets, as classes or ranks."""

    def __init__(self, data: Data) -> None:
        self.classify = data.task == "classification"
        self.y, self.by_chance = compared(data.y, self.classify)
        self.strata = strata_of(data)
        self.sample = np.sort(np.argsort(random_keys(len(data)))[:_MOST_ROWS])

    def error(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How far apart two rows' targets are: 1 on average for rows at random."""
        ours, theirs = self.y[first], self.y[second]
        return (ours != theirs if self.classify else (ours - theirs) ** 2) / self.by_chance

    def in_stratum(self, codes: np.ndarray, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """For each of the rows, how many with its code are in the given stratum."""
        width = self.strata.max() + 1
        keys = renumber(np.append(codes * width + self.strata, codes[rows] * width + strata))
        return np.bincount(keys[: len(codes)], minlength=keys.max() + 1)[keys[len(codes) :]]


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Each row's neighbours by one `kind` of input, outside the `units` that are known so far."""

    outcomes: Outcomes
    kind: str
    space: Space
    units: np.ndarray
    neighbours: Neighbours

    def among(self, space: Space) -> "Neighbourhood":
        return replace(self, space=space, neighbours=nearest(space, self.units))

    def cohesion(self, grouping: Grouping) -> float:
        """Cohen's κ for "a row's nearest neighbour is its mate", where chance knows the neighbour's target.

        So a column that merely follows the classes has none.
        """
        outcomes, codes = self.outcomes, join(self.units, grouping.codes)
        rows = np.flatnonzero(np.bincount(codes)[codes] > np.bincount(self.units)[self.units])
        if not len(rows):
            return 0
        first = self.neighbours.rows[rows, 0]
        stratum = outcomes.strata[first]
        own = outcomes.in_stratum(self.units, rows, stratum)
        others = np.maximum(np.bincount(outcomes.strata)[stratum] - own, 1)
        chance = np.mean((outcomes.in_stratum(codes, rows, stratum) - own) / others)
        return float((np.mean(codes[first] == codes[rows]) - chance) / max(1 - chance, 0.1))

    def leak(self, grouping: Grouping, mates: np.ndarray | None = None) -> Leak:
        """`mates` names a row for each row, by default its nearest. It counts if it is of the same group.

        With Y the target, M the mate's and V the strangers' mean, the gain is what a regression of Y − V on
        M − V explains: (Σ (Y − V)·(M − V))² / Σ |M − V|², over the target's variance.
        """
        codes, sample, error = join(self.units, grouping.codes), self.outcomes.sample, self.outcomes.error
        mates = self.neighbours.rows[:, 0] if mates is None else mates
        rows = sample[((codes[mates] == codes) & (self.units[mates] != self.units))[sample]]
        rows, voters, weights = self._strangers(codes, rows)
        if not len(rows):
            return Leak()

        def from_voters(some: np.ndarray) -> np.ndarray:
            return (error(some[:, None], voters) * weights).sum(axis=1)

        spread = sum(from_voters(voter) * weight for voter, weight in zip(voters.T, weights.T, strict=True))
        missed, offered = 2 * from_voters(rows) - spread, 2 * from_voters(mates[rows]) - spread
        to_mate, to_stranger = error(rows, mates[rows]), error(rows, voters[:, 0])
        explained = max(np.sum((missed + offered) / 2 - to_mate), 0) ** 2 / max(offered.sum(), 1e-9)
        # The gain counts from three and a half standard errors, and is lowered by one.
        z = np.sqrt(explained / max(missed.sum(), 1e-9) * len(np.unique(self.units[rows])))
        return Leak(
            share=len(rows) / len(sample),
            gain=explained * (1 - 1 / z) ** 2 / len(sample) if z >= 3.5 else 0,
            ratio=to_mate.sum() / to_stranger.sum() if to_stranger.any() else 1,
            to_stranger=to_stranger.mean(),
        )

    def _strangers(self, codes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those of the rows that have strangers, the nearest few of each, and their weights."""
        found = self.neighbours
        is_surrounded = (codes[found.rows[rows]] != codes[rows, None]).sum(axis=1) < VOTERS / 2
        if is_surrounded.sum() > len(self.outcomes.sample) / 10:
            found = nearest(self.space, codes, VOTERS)
        outside = (codes[found.rows[rows]] != codes[rows, None]) & np.isfinite(found.logs[rows])
        rows, outside = rows[outside.any(axis=1)], outside[outside.any(axis=1)]
        places = np.argsort(~outside, axis=1, kind="stable")[:, :VOTERS]
        votes = np.take_along_axis(outside, places, 1)
        return rows, np.take_along_axis(found.rows[rows], places, 1), votes / votes.sum(axis=1, keepdims=True)


def partners(codes: np.ndarray) -> np.ndarray:
    """For all rows but one of each code, a random other row with that code."""
    order = np.lexsort((random_keys(len(codes)), codes))
    return np.roll(order, 1)[np.argsort(order)]
