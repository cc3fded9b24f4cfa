"""scikit-learn's histogram gradient boosting: one run for each tree size, read at each stage."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from slbench_heads.base import Head, Predictor, ProbabilityClassifier, Regressor


@dataclass(frozen=True)
class Stages:
    model: Any
    rounds: list[int]

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        staged = getattr(self.model, "staged_predict_proba", self.model.staged_predict)
        kept = {count: output for count, output in enumerate(staged(X), 1) if count in self.rounds}
        return [kept[count] for count in self.rounds]


class HGB(Head):
    shared = ("max_iter",)

    def __init__(self, max_iter: int = 100, max_leaf_nodes: int = 31, random_state: int | None = 42):
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        rounds = [variant.max_iter for variant in variants]
        model = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
            max_iter=max(rounds),
            max_leaf_nodes=self.max_leaf_nodes,
            max_bins=63,
            early_stopping=False,
            random_state=self.random_state,
        )
        return Stages(model.fit(X, y), rounds)


class HGBClassifier(ProbabilityClassifier, HGB):
    pass


class HGBRegressor(Regressor, HGB):
    pass
