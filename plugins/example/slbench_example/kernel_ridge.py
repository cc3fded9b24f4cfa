"""A head with a fast path: (K + αI)⁻¹y for every α from one eigendecomposition of K."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics.pairwise import rbf_kernel


class _KernelRidge(BaseEstimator):
    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit_candidates(
        self, X: np.ndarray, y: np.ndarray, candidates: Sequence[Mapping[str, Any]]
    ) -> Callable[[np.ndarray], list[np.ndarray]]:
        rows = X.astype(float)
        targets = np.eye(y.max() + 1)[y] if isinstance(self, ClassifierMixin) else y
        mean = targets.mean(axis=0)
        values, vectors = np.linalg.eigh(rbf_kernel(rows))
        projected = vectors.T @ (targets - mean)
        weights = [vectors / (values + each.get("alpha", self.alpha)) @ projected for each in candidates]

        def predict(new: np.ndarray) -> list[np.ndarray]:
            kernel = rbf_kernel(new.astype(float), rows)
            return [kernel @ weight + mean for weight in weights]

        return predict

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.outputs_ = self.fit_candidates(X, y, [{}])
        return self


class Regressor(RegressorMixin, _KernelRidge):
    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.outputs_(X)[0]


class Classifier(ClassifierMixin, _KernelRidge):
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.outputs_(X)[0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.decision_function(X).argmax(axis=1)
