"""Linear maps to fewer columns. They tell what narrowing loses apart from what a linear head cannot reach."""

from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.covariance import ledoit_wolf
from sklearn.decomposition import PCA
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from slbench import InputError
from slbench_tabular.inputs import require_counts

FLOATS = [np.float64, np.float32]


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """(X − mean) · directions, with at most `n` directions: fewer where the training rows allow no more."""

    def _directions(self, centred: np.ndarray, y: Any) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        require_counts(self, n=1)
        if self.__sklearn_tags__().target_tags.required:
            X, y = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2)
        else:
            X = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        self.mean_ = X.mean(axis=0)
        self.directions_ = self._directions(X - self.mean_, y).astype(X.dtype)
        self._n_features_out = self.directions_.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=FLOATS, reset=False) - self.mean_) @ self.directions_


class Principal(Projection):
    """The `n` directions of greatest variance."""

    def __init__(self, n: int = 64, random_state: Any = 0) -> None:
        self.n = n
        self.random_state = random_state

    def _directions(self, centred: np.ndarray, y: Any) -> np.ndarray:
        rows, columns = centred.shape
        return PCA(min(self.n, rows - 1, columns), random_state=self.random_state).fit(centred).components_.T


class RandomProjection(Projection):
    """`n` random orthonormal directions. With as many as there are columns it is a rotation."""

    def __init__(self, n: int = 64, random_state: Any = 0) -> None:
        self.n = n
        self.random_state = random_state

    def _directions(self, centred: np.ndarray, y: Any) -> np.ndarray:
        columns = centred.shape[1]
        gaussian = check_random_state(self.random_state).normal(size=(columns, min(self.n, columns)))
        return np.linalg.qr(gaussian).Q


class Discriminant(Projection):
    """Fisher's directions, at most one fewer than the classes: S_between · v = λ · S_within · v.

    S_within is shrunk by Ledoit and Wolf's rule. Unshrunk, a wide input separates its training rows
    perfectly, and a head trained on them is misled.
    """

    def __init__(self, n: int = 64, task: str = "classification") -> None:
        self.n = n
        self.task = task

    def _directions(self, centred: np.ndarray, y: Any) -> np.ndarray:
        if self.task == "regression" or (y.dtype.kind == "f" and np.any(y % 1)):
            raise InputError("lda needs classes, and this target is a quantity. Use pca or meta-ridge.")
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise InputError("lda needs two classes or more, and the training rows hold one class.")
        means = np.array([centred[codes == code].mean(axis=0, dtype=float) for code in range(len(counts))])
        within, _ = ledoit_wolf(centred - means[codes], assume_centered=True)
        within[np.diag_indices_from(within)] += 1e-8 * (centred.var() or 1.0)
        # S_between = MᵀM has rank below the number of classes, so the eigenproblem is only that large.
        between = means * np.sqrt(counts / len(codes))[:, None]
        solved = linalg.cho_solve(linalg.cho_factor(within), between.T)
        ratios, mixtures = linalg.eigh(between @ solved)
        best = np.argsort(-ratios)[: min(self.n, len(counts) - 1, centred.shape[1])]
        return solved @ mixtures[:, best] / np.sqrt(np.maximum(ratios[best], 1e-12))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
