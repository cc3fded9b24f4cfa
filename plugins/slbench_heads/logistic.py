"""Logistic regression along a path of penalties, by L-BFGS on the principal axes of the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from slbench_heads import PENALTIES
from slbench_heads.base import Head, Predictor, ProbabilityClassifier, probabilities, row_blocks
from slbench_heads.least_squares import affine
from slbench_heads.log_loss import PenaltyPath


def principal_axes(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the centred rows and make them uncorrelated."""
    if X.shape[1] > len(X):
        centred = X - mean.astype(np.float64)
        variances, vectors = eigh(centred @ centred.T, driver="evd", overwrite_a=True, check_finite=False)
        kept = variances > 1e-11 * variances[-1]
        return (centred.T @ (vectors[:, kept] / np.sqrt(variances[kept]))).astype(np.float32)
    gram = np.zeros((X.shape[1],) * 2, np.float32)
    for block in row_blocks(*X.shape):
        centred = X[block] - mean
        gram += centred.T @ centred
    return eigh(gram, driver="evd", overwrite_a=True, check_finite=False)[1]


@dataclass(frozen=True)
class Softmax:
    weights: np.ndarray
    intercepts: np.ndarray
    count: int

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        return [probabilities(z) for z in np.hsplit(affine(X, self.weights, self.intercepts), self.count)]


class LogisticClassifier(ProbabilityClassifier, Head):
    """scikit-learn's LogisticRegression with C = 4 / (penalty × rows × columns)."""

    shared = ("penalty",)

    def __init__(self, penalty: float = 1e-4):
        self.penalty = penalty

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        mean = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        axes = principal_axes(X, mean)
        Z = np.ones((len(X), axes.shape[1] + 1), np.float32)
        for block in row_blocks(*X.shape):
            Z[block, :-1] = (X[block] - mean) @ axes
        path = PenaltyPath(Z, y, classes)
        penalties = [variant.penalty for variant in variants]
        # Always the same way down, so that a candidate fitted alone is the one that was validated.
        way = sorted({*penalties, *(above for above in PENALTIES if above > min(penalties))}, reverse=True)
        solved = {penalty: path.solve(penalty * X.shape[1] / 4) for penalty in way}
        stacked = np.vstack([solved[penalty] for penalty in penalties]).T
        weights = axes @ stacked[:-1]
        return Softmax(weights, stacked[-1] - mean @ weights, len(variants))
