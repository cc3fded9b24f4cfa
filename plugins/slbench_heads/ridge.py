"""Ridge, with a penalty relative to the size of the training matrix."""

from typing import Self

import numpy as np

from slbench_heads.base import Head, MarginClassifier, Predictor, Regressor
from slbench_heads.least_squares import LeastSquares, signed_targets


class Ridge(Head):
    """scikit-learn's Ridge with α = penalty × rows × columns. Candidates share one Gram matrix."""

    shared = ("penalty",)

    def __init__(self, penalty: float = 1e-4):
        self.penalty = penalty

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        problem = LeastSquares(X, signed_targets(y, classes))
        return problem.model([problem.solution(variant.penalty * X.size) for variant in variants], classes)


class RidgeClassifier(MarginClassifier, Ridge):
    pass


class RidgeRegressor(Regressor, Ridge):
    pass
