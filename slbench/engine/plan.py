"""A cell, ready to run: its trees over staged inputs, its heads, and the keys of its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slbench.cache import make_key
from slbench.data.dataset import Data
from slbench.data.fingerprint import data_fingerprint
from slbench.data.splits import Splits
from slbench.engine.features import Labels, tree_key
from slbench.engine.staging import Staging
from slbench.plugin.nodes import Scaled
from slbench.plugin.resolving import Resolved, ResolvedHead
from slbench.stats.metrics import METRICS, folds_fingerprint


@dataclass(frozen=True, eq=False)
class Problem:
    """A dataset's rows under the cap, with their splits. `whole` is the dataset before the cap."""

    whole: Data
    splits: Splits
    metric: str
    reference: str

    @property
    def file_rows(self) -> np.ndarray:
        numbers = self.whole.row_numbers
        return np.arange(1, self.whole.source_rows + 1) if numbers is None else numbers

    @cached_property
    def data(self) -> Data:
        return self.whole if len(self.splits.kept) == len(self.whole) else self.whole.take(self.splits.kept)

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """Of the data, and of its targets and folds."""
        return data_fingerprint(self.data), folds_fingerprint(
            self.data.y, self.splits.folds, self.splits.units
        )

    @property
    def notes(self) -> list[str]:
        capped = [f"Using a sample of {len(self.data):,} rows."] if len(self.data) < len(self.whole) else []
        return [*self.whole.notes, *capped, *self.splits.notes]


@dataclass(frozen=True, eq=False)
class CellPlan:
    """One representation on one dataset.

    Attributes:
        selector: The linear head that picks among the representation's candidates.
        extras: The names of the heads outside Δ.
        smaller: The same cell with fewer labels, for a learning curve.
    """

    problem: Problem
    staging: Staging
    representation: Resolved
    heads: Sequence[ResolvedHead]
    selector: ResolvedHead
    extras: frozenset[str] = frozenset()
    smaller: Sequence["CellPlan"] = ()

    @property
    def data(self) -> Data:
        return self.staging.data

    @property
    def splits(self) -> Splits:
        return self.problem.splits

    @property
    def metric(self) -> str:
        return self.problem.metric

    @cached_property
    def labels(self) -> Labels:
        return self.staging.labels(self.splits)

    @cached_property
    def trees(self) -> list[Scaled]:
        return [self.staging.lower(tree) for tree in self.representation.trees]

    @cached_property
    def tree_keys(self) -> list[str]:
        return [tree_key(tree, self.labels) for tree in self.trees]

    @property
    def searched(self) -> bool:
        return len(self.trees) > 1

    @cached_property
    def search_key(self) -> str:
        selector = self.selector.identity if self.searched else None
        return make_key("search", self.tree_keys, selector, self.labels.key, self.metric)

    def head_key(self, head: ResolvedHead) -> str:
        return make_key("head", self.search_key, head.identity, self.needs_inner(head))

    def needs_inner(self, head: ResolvedHead) -> bool:
        """The two sides are also compared on their inner scores, so then a head with nothing to tune does too."""
        sides = {other.linear for other in self.heads if other.name not in self.extras}
        return len(head.candidates) > 1 or len(sides) == 2 or METRICS[self.metric].tunes_offsets
