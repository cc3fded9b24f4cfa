"""Transformers that give a context a better distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin

from slbench_contexture.contexts.base import target_columns
from slbench_contexture.contexts.distance import squared_distances
from slbench_contexture.spectrum import principal

# How far apart a two-valued column's values lie, in its standard deviations. Left alone it would be at
# least 2, and 10 for a category of one row in a hundred.
INDICATOR_GAP = 1.5


class Soften(TransformerMixin, BaseEstimator):
    """asinh((x − median) / mean absolute deviation), at the column's old variance.

    It is linear in the bulk and logarithmic in the tails, so that skewed columns, wild cells and rare
    categories do not decide every distance.
    """

    def fit(self, X: np.ndarray, y: Any = None) -> "Soften":
        self.median_ = np.median(X, axis=0)
        deviation = np.abs(X - self.median_).mean(axis=0)
        self.deviation_ = np.where(deviation > 0, deviation, np.inf)
        soft = np.arcsinh((X - self.median_) / self.deviation_)
        two_valued = (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)
        spread = np.where(two_valued, np.ptp(soft, axis=0) / INDICATOR_GAP, soft.std(axis=0))
        self.scale_ = X.std(axis=0) / np.where(spread > 0, spread, np.inf)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.median_) / self.deviation_) * self.scale_


@dataclass(eq=False)
class GradientMetric(TransformerMixin, BaseEstimator):
    """Stretches the directions along which the labels change.

    Each round fits kernel ridge regression f, with the kernel exp(−‖xW − x′W‖ / mean distance), and sets
    W = M^¼ for M = E[∇f ∇fᵀ], the average gradient outer product. It is fitted on at most `rows` rows.
    `diagonal` only weights columns, and so keeps the axes. `stretch_` is W, or its diagonal if that is all.
    """

    diagonal: bool = False
    rounds: int = 3
    rows: int = 1500
    random_state: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: np.ndarray, y: np.ndarray) -> "GradientMetric":
        rng = np.random.default_rng(self.random_state)
        rows = rng.permutation(len(X))[: self.rows]
        X, targets = X[rows] - X[rows].mean(axis=0), _few(target_columns(y[rows]), rng)
        self.stretch_ = np.ones(X.shape[1])
        for _ in range(self.rounds if X.any() and targets.any() else 0):
            gradients = _times(_gradients(_times(X, self.stretch_), targets), self.stretch_.T)
            gradients /= np.abs(gradients).max() or 1
            if self.diagonal:
                self.stretch_ = (gradients**2).mean(axis=0) ** 0.25
            else:
                variances, axes = principal(gradients, np.full(len(gradients), 1 / len(gradients)))
                self.stretch_ = axes * variances**0.25 @ axes.T
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return _times(X, self.stretch_)


def _times(X: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """XW, for W or its diagonal. Both give rows in C order, since later sums round by the order."""
    return X @ stretch if stretch.ndim == 2 else np.multiply(X, stretch, order="C")


def _few(targets: np.ndarray, rng: np.random.Generator, most: int = 8) -> np.ndarray:
    """Centred targets. Many classes are mixed into a few columns, which keeps M in expectation."""
    if not np.ptp(targets, axis=0).any():
        return np.zeros_like(targets)
    if targets.shape[1] > most:
        targets = targets @ rng.standard_normal((targets.shape[1], most))
    targets = targets - targets.mean(axis=0)
    return targets / targets.std()


def _gradients(X: np.ndarray, targets: np.ndarray, penalty: float = 0.1) -> np.ndarray:
    """∇f at each row, for each target in turn, up to one factor. The kernel's cusp at a row is left out."""
    X = (X / (X.std() or 1)).astype(np.float32)
    distances = np.sqrt(squared_distances(X, X))
    distances /= distances.mean() or 1
    kernel = np.exp(-distances)
    slopes = kernel / np.where(distances > 0.01, distances, np.inf)
    kernel[np.diag_indices_from(kernel)] += penalty
    factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve(factor, targets.astype(np.float32), check_finite=False)
    pulls = [slopes @ (weight[:, None] * X) - (slopes @ weight)[:, None] * X for weight in weights.T]
    return np.vstack(pulls, dtype=float)
