"""Logistic regression along a path of penalties, by L-BFGS on the principal axes of the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from slbench_heads.base import Head, Predictor, ProbabilityClassifier, probabilities, row_blocks
from slbench_heads.lbfgs import Curvature
from slbench_heads.least_squares import affine

TOLERANCE = 1e-5
MAX_STEPS = 300
REFRESH = 10


def principal_axes(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the centred rows and make them uncorrelated."""
    if X.shape[1] > len(X):
        return np.linalg.svd(X - mean, full_matrices=False)[2].T
    gram = np.zeros((X.shape[1],) * 2, np.float32)
    for block in row_blocks(*X.shape):
        centred = X[block] - mean
        gram += centred.T @ centred
    return eigh(gram, driver="evd", overwrite_a=True, check_finite=False)[1]


class Path:
    """Minimises mean log loss + λ‖W‖²/2 for one λ after another, each from where the last ended."""

    def __init__(self, Z: np.ndarray, y: np.ndarray, classes: int):
        self.Z, self.y = Z, y
        self.binary = classes == 2
        self.own = (y, np.arange(len(y)))
        prior = np.log(np.maximum(np.bincount(y), 0.5))
        self.weights = np.zeros((1 if self.binary else classes, Z.shape[1]), np.float32)
        self.weights[:, -1] = prior[1] - prior[0] if self.binary else prior - prior.mean()

    def _loss(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        if self.binary:
            logits = np.vstack([np.zeros_like(logits), logits])
        shifted = logits - logits.max(axis=0)
        own = shifted[self.own]
        odds = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
        total = odds.sum(axis=0)
        odds /= total
        odds[self.own] -= 1
        return float((np.log(total) - own).mean(dtype=np.float64)), odds[1:] if self.binary else odds

    def _diagonal(self, errors: np.ndarray) -> np.ndarray:
        size = np.abs(errors)
        variance = size * (1 - size)
        return sum(variance[:, b] @ np.square(self.Z[b]) for b in row_blocks(*self.Z.shape)) / len(self.Z)

    def solve(self, strength: float) -> np.ndarray:
        Z, weights = self.Z, self.weights
        penalty = np.full(Z.shape[1], strength, np.float32)
        penalty[-1] = 0
        logits = weights @ Z.T
        loss, errors = self._loss(logits)
        loss += float(np.vdot(weights, penalty * weights)) / 2
        gradient = errors @ Z / len(Z) + penalty * weights
        curvature = Curvature()
        for count in range(MAX_STEPS):
            if count % REFRESH == 0:
                inverse = 1 / (self._diagonal(errors) + strength)
            direction = curvature.direction(gradient, inverse.__mul__)
            slope = float(np.vdot(gradient, direction))
            if -slope < TOLERANCE * loss:
                break
            shift = direction @ Z.T
            for length in 0.4 ** np.arange(20, dtype=np.float32):
                moved, moved_logits = weights + length * direction, logits + length * shift
                new_loss, errors = self._loss(moved_logits)
                new_loss += float(np.vdot(moved, penalty * moved)) / 2
                if new_loss <= loss + 1e-4 * length * slope:
                    break
            else:
                break
            new_gradient = errors @ Z / len(Z) + penalty * moved
            curvature.record(moved - weights, new_gradient - gradient)
            weights, logits, loss, gradient = moved, moved_logits, new_loss, new_gradient
        self.weights = weights
        return weights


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
        path = Path(Z, y, classes)
        penalties = [variant.penalty for variant in variants]
        solved = {
            penalty: path.solve(penalty * X.shape[1] / 4) for penalty in sorted(penalties, reverse=True)
        }
        stacked = np.vstack([solved[penalty] for penalty in penalties]).T
        weights = axes @ stacked[:-1]
        return Softmax(weights, stacked[-1] - mean @ weights, len(variants))
