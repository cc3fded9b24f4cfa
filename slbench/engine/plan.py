"""A cell, ready to run: its trees over staged inputs, its heads, and the keys of its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from slbench.cache import make_key
from slbench.data.splits import OUTER_FOLDS, Rows, Split, inner_splits, outer_split
from slbench.engine.features import Labels, tree_key
from slbench.engine.staging import Staging
from slbench.plugin.nodes import Scaled
from slbench.plugin.resolving import Resolved, ResolvedHead
from slbench.stats.metrics import METRICS


@dataclass(frozen=True, eq=False)
class CellPlan:
    """One representation on one dataset.

    Attributes:
        selector: The linear head that picks among the representation's candidates.
        compare_heads: Heads are compared on their inner scores, so even one with nothing to tune needs them.
    """

    staging: Staging
    rows: Rows
    representation: Resolved
    heads: Sequence[ResolvedHead]
    selector: ResolvedHead
    metric: str
    compare_heads: bool

    @cached_property
    def labels(self) -> Labels:
        return self.staging.labels(self.rows)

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
        return len(head.candidates) > 1 or self.compare_heads or METRICS[self.metric].tunes_offsets

    @property
    def inner(self) -> list[Split]:
        return list({split: None for fold in OUTER_FOLDS for split, _ in inner_splits(fold, self.rows.timed)})

    @property
    def outer(self) -> list[Split]:
        return [outer_split(fold, self.rows.timed) for fold in OUTER_FOLDS]
