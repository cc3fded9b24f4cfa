"""How large each feature is made.

Ridge on features scaled by √v is Bayesian regression with the prior w ~ N(0, v). One penalty serves all
columns, so these scales are the only place to say that some features deserve more trust than others.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from slbench_tabular.s3m.basis import Rows, Term

# The smallest penalty, as a share of a feature's sum of squares. It keeps every solve well conditioned.
LEAST_PENALTY = 1e-6
CHUNK_ROWS = 2048


class Feature(NamedTuple):
    """A term whose prior variance is shape² times a level, which it shares with its group."""

    term: Term
    family: str
    group: Hashable
    shape: float = 1.0


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """L⁻¹, where LLᵀ is the positive definite matrix."""
    return lapack.dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=True)[0]


def centred(values: np.ndarray) -> np.ndarray:
    values -= values.mean(axis=1, keepdims=True)
    return values


@dataclass(frozen=True)
class Posterior:
    """A Ridge fit with one penalty a feature: weights = (BᵀB + diag(noise / variances))⁻¹ Bᵀy.

    `root` is L⁻¹, where LLᵀ is the matrix in brackets.
    """

    variances: np.ndarray
    weights: np.ndarray
    root: np.ndarray


class Model:
    """A growing list of features on the training rows, with the sums that fitting them needs."""

    def __init__(self, rows: Rows, targets: np.ndarray) -> None:
        self.rows = rows
        self.targets = targets
        self.features: list[Feature] = []
        self.values = np.empty((0, len(rows)), np.float32)
        self.gram = np.empty((0, 0))
        self.moments = np.empty((0, targets.shape[1]))
        self.variances = np.empty(0)
        self.noise = 0.5
        # The constant is all zeros once centred. It stands first so that no matrix is ever empty.
        self.add([Feature((), "constant", 0)], 1.0)

    def add(self, features: Sequence[Feature], level: float) -> None:
        old = len(self.features)
        self.features += features
        self.values = np.vstack([self.values, centred(self.rows.matrix([f.term for f in features]))])
        self.variances = np.r_[self.variances, [level * f.shape**2 for f in features]]
        self.gram = np.pad(self.gram, (0, len(features)))
        self.moments = np.pad(self.moments, [(0, len(features)), (0, 0)])
        # Features that nearly repeat each other need double precision; chunks spare a copy of all the values.
        for start in range(0, len(self.rows), CHUNK_ROWS):
            chunk = self.values[:, start : start + CHUNK_ROWS].astype(float)
            self.gram[old:, :old] += chunk[old:] @ chunk[:old].T
            self.gram[old:, old:] += chunk[old:] @ chunk[old:].T
            self.moments[old:] += chunk[old:] @ self.targets[start : start + CHUNK_ROWS]
        self.gram[:old, old:] = self.gram[old:, :old].T

    def solve(self) -> Posterior:
        penalties = np.maximum(self.noise / self.variances, LEAST_PENALTY * np.diag(self.gram))
        root = inverse_root(self.gram + np.diag(penalties))
        return Posterior(self.noise / penalties, root.T @ (root @ self.moments), root)

    def residual(self, weights: np.ndarray) -> np.ndarray:
        return self.targets - self.values.T @ weights.astype(np.float32)

    def learn_prior(self, iterations: int, noise: float | None = None) -> None:
        """Raise the evidence by MacKay's updates: level = Σw² / Σγ over a group, noise = ‖r‖² / (rows − Σγ).

        γ in [0, 1] is how far the data, rather than the prior, determine a weight. Each group also counts
        one imagined weight at its family's level, which keeps weak columns from being dropped by chance.
        A `noise` that is given stays fixed.
        """
        shapes = np.array([feature.shape**2 for feature in self.features])
        groups = _codes([(feature.family, feature.group) for feature in self.features])
        families = _codes([feature.family for feature in self.features])
        self.noise = noise or self.noise
        for _ in range(iterations):
            fit = self.solve()
            determined = np.clip(1 - np.sum(fit.root**2, axis=0) * self.noise / fit.variances, 1e-9, 1)
            energy = np.mean(fit.weights**2, axis=1) / shapes
            usual = _totals(energy, families) / _totals(determined, families)
            levels = (_totals(energy, groups) + usual) / (_totals(determined, groups) + 1)
            self.variances = shapes * np.maximum(levels, 1e-3 * self.noise / len(self.rows))
            if noise is None:
                error = np.sum(self.residual(fit.weights) ** 2) / self.targets.shape[1]
                self.noise = max(error / max(len(self.rows) - 1 - determined.sum(), 1), 1e-6)


def _codes(keys: Sequence[Hashable]) -> np.ndarray:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def _totals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each value, the sum over all that share its code."""
    return np.bincount(codes, values)[codes]
