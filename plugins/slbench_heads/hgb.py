"""scikit-learn's histogram gradient boosting: one run for each tree size, read at each stage."""

from typing import Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import slbench
from slbench_heads import HGB_BINS
from slbench_heads.base import Head, Predictor, ProbabilityClassifier, Regressor


class Staged:
    """The longest run for each tree size, read at each of `stages`: (leaves, rounds)."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, classes: int, stages: list[tuple[int, int]], seed: int | None
    ):
        self.classes, self.stages = classes, stages
        kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        fixed = {"max_bins": HGB_BINS, "early_stopping": False, "random_state": seed}
        longest = dict(sorted(stages))
        self.runs = {
            leaves: kind(max_leaf_nodes=leaves, max_iter=rounds, **fixed).fit(X, y)
            for leaves, rounds in longest.items()
        }

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        read = {
            (leaves, rounds): output
            for leaves, run in self.runs.items()
            for rounds, output in enumerate(
                run.staged_predict_proba(X) if self.classes else run.staged_predict(X), 1
            )
            if (leaves, rounds) in self.stages
        }
        return [read[stage] for stage in self.stages]


class HGB(Head):
    shared = ("max_iter", "max_leaf_nodes")

    def __init__(self, max_iter: int = 100, max_leaf_nodes: int = 31, random_state: int | None = 42):
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        stages = [(variant.max_leaf_nodes, variant.max_iter) for variant in variants]
        if any(leaves < 2 or rounds < 1 for leaves, rounds in stages):
            raise slbench.InputError("hgb needs max_leaf_nodes of at least 2 and max_iter of at least 1")
        return Staged(X, y, classes, stages, self.random_state)


class HGBClassifier(ProbabilityClassifier, HGB):
    pass


class HGBRegressor(Regressor, HGB):
    pass
