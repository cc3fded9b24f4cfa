"""scikit-learn's boosting loop around its own compiled kernels, without the bookkeeping for unused options.

On a small table that bookkeeping is about half of a fit. The trees are the same, to the last bit. The kernels
are private to scikit-learn, so `hgb.py` checks this module against the public estimator before using it.
"""

from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from typing import Any

import numpy as np
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss, HalfSquaredError
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.ensemble._hist_gradient_boosting.common import HISTOGRAM_DTYPE, PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.histogram import HistogramBuilder
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.ensemble._hist_gradient_boosting.splitting import Splitter
from sklearn.utils import check_random_state

from slbench_heads import HGB_BINS

# The public estimator's defaults.
LEARNING_RATE = 0.1
LEAF_ROWS = 20
LEAF_HESSIAN = 1e-3
NO_CATEGORIES = np.zeros((0, 8), np.uint32)


@dataclass(slots=True, eq=False)
class Node:
    rows: np.ndarray
    gradient: float
    hessian: float
    value: float
    histograms: Any = None
    split: Any = None
    left: int = 0  # the left child's position in its tree, with the right child next; 0 for a leaf

    def __lt__(self, other: "Node") -> bool:
        return self.split.gain > other.split.gain


class Grower:
    """Grows trees best split first, on whatever `gradients` and `hessians` hold at the time."""

    def __init__(self, binned: np.ndarray, bins: _BinMapper, gradients: np.ndarray, hessians: np.ndarray):
        self.constant = len(hessians) == 1
        self.columns = list(binned.T)
        self.all_rows = np.arange(len(binned), dtype=np.uint32)
        used = int(bins.n_bins_non_missing_.max())
        # A builder copies the gradients, so each tree needs its own.
        self.new_builder = partial(HistogramBuilder, binned, used, gradients, hessians, self.constant, 1)
        none = np.zeros(binned.shape[1], np.uint8)
        self.splitter = Splitter(
            X_binned=binned,
            n_bins_non_missing=bins.n_bins_non_missing_,
            missing_values_bin_idx=bins.missing_values_bin_idx_,
            has_missing_values=none,
            is_categorical=none,
            monotonic_cst=none.astype(np.int8),
            l2_regularization=0.0,
            min_hessian_to_split=LEAF_HESSIAN,
            min_samples_leaf=LEAF_ROWS,
            hessians_are_constant=self.constant,
            n_threads=1,
        )

    def grow(self, leaves: int) -> list[Node]:
        builder = self.new_builder()
        histograms = builder.compute_histograms_brute(self.all_rows)
        sums = np.frombuffer(histograms[0], HISTOGRAM_DTYPE)
        hessian = len(self.all_rows) if self.constant else sums["sum_hessians"].sum()
        nodes = [Node(self.all_rows, sums["sum_gradients"].sum(), hessian, 0.0)]
        queue: list[Node] = []
        self._offer(nodes[0], histograms, queue)
        while queue:
            parent = heappop(queue)
            parent.left = len(nodes)
            split, rows = parent.split, parent.rows
            goes_left = self.columns[split.feature_idx].take(rows) <= split.bin_idx
            left = Node(
                rows.compress(goes_left), split.sum_gradient_left, split.sum_hessian_left, split.value_left
            )
            right = Node(
                rows.compress(~goes_left),
                split.sum_gradient_right,
                split.sum_hessian_right,
                split.value_right,
            )
            nodes += left, right
            if len(nodes) == 2 * leaves - 1:
                break
            if _divisible(left) or _divisible(right):
                small, large = (left, right) if len(left.rows) < len(right.rows) else (right, left)
                small.histograms = builder.compute_histograms_brute(small.rows)
                large.histograms = builder.compute_histograms_subtraction(parent.histograms, small.histograms)
                self._offer(left, left.histograms, queue)
                self._offer(right, right.histograms, queue)
            parent.histograms = None
        return nodes

    def _offer(self, node: Node, histograms: Any, queue: list[Node]) -> None:
        node.histograms = None
        if _divisible(node):
            node.split = self.splitter.find_node_split(
                len(node.rows), histograms, node.gradient, node.hessian, node.value
            )
            if node.split.gain > 0:
                node.histograms = histograms
                heappush(queue, node)


def _divisible(node: Node) -> bool:
    return len(node.rows) >= 2 * LEAF_ROWS and node.hessian >= 2 * LEAF_HESSIAN


def _as_predictor(nodes: list[Node]) -> TreePredictor:
    records = np.zeros(len(nodes), PREDICTOR_RECORD_DTYPE)
    left = np.array([node.left for node in nodes])
    records["left"], records["right"], records["is_leaf"] = left, left + 1, left == 0
    records["value"] = [node.value * LEARNING_RATE for node in nodes]
    records["feature_idx"] = [node.left and node.split.feature_idx for node in nodes]
    records["bin_threshold"] = [node.left and node.split.bin_idx for node in nodes]
    return TreePredictor(records, NO_CATEGORIES, NO_CATEGORIES)


class Boosted:
    """One run for each tree size over rows binned once, read at each of `stages`: (leaves, rounds)."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, classes: int, stages: list[tuple[int, int]], seed: int | None
    ):
        self.classes, self.stages = classes, stages
        bin_seed = check_random_state(seed).randint(np.iinfo(np.uint32).max, dtype="u8")
        self.bins = _BinMapper(n_bins=HGB_BINS + 1, random_state=bin_seed)
        binned = self.bins.fit_transform(X.astype(np.float64))
        y = y.astype(np.float64)
        self.start = np.ravel(self._loss().fit_intercept_only(y))
        longest = dict(sorted(stages))
        self.runs = {leaves: self._boost(binned, y, leaves, rounds) for leaves, rounds in longest.items()}

    def _loss(self) -> Any:
        if self.classes > 2:
            return HalfMultinomialLoss(n_classes=self.classes)
        return HalfBinomialLoss() if self.classes else HalfSquaredError()

    def _boost(
        self, binned: np.ndarray, y: np.ndarray, leaves: int, rounds: int
    ) -> list[list[TreePredictor]]:
        loss = self._loss()
        raw = np.asfortranarray(np.tile(self.start, (len(y), 1)))
        gradients, hessians = loss.init_gradient_and_hessian(len(y), dtype=np.float32, order="F")
        columns = zip(np.atleast_2d(gradients.T), np.atleast_2d(hessians.T), strict=True)
        growers = [Grower(binned, self.bins, *pair) for pair in columns]
        run: list[list[TreePredictor]] = []
        for _ in range(rounds):
            if self.classes:
                loss.gradient_hessian(y, raw, gradient_out=gradients, hessian_out=hessians)
            else:
                loss.gradient(y, raw, gradient_out=gradients)
            run.append([])
            for grower, output in zip(growers, raw.T, strict=True):
                nodes = grower.grow(leaves)
                ends = [node for node in nodes if not node.left]
                steps = np.repeat(
                    [end.value * LEARNING_RATE for end in ends], [len(end.rows) for end in ends]
                )
                output[np.concatenate([end.rows for end in ends], dtype=np.intp)] += steps
                run[-1].append(_as_predictor(nodes))
        return run

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        binned, loss, read = self.bins.transform(X.astype(np.float64)), self._loss(), {}
        for leaves, run in self.runs.items():
            raw = np.asfortranarray(np.tile(self.start, (len(X), 1)))
            for rounds, trees in enumerate(run, 1):
                for tree, output in zip(trees, raw.T, strict=True):
                    output += tree.predict_binned(binned, self.bins.missing_values_bin_idx_, 1)
                if (leaves, rounds) in self.stages:
                    read[leaves, rounds] = loss.predict_proba(raw) if self.classes else raw[:, 0].copy()
        return [read[stage] for stage in self.stages]
