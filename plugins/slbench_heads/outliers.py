"""Keeps a few wild values from deciding the scale on which a network sees a column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slbench_heads.base import row_blocks

SAMPLE = 20_000
REACH = 3
KNEE = 3


def fences(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's limits: `REACH` times the span of its central 99% beyond that span.

    A column whose central values are all equal, such as a rare category's, has no limits.

    >>> [float(limit) for limit in fences(np.array([-500.0, 0, 1, 2, 900]))]
    [-6.0, 8.0]
    """
    ordered = np.sort(values, axis=0)
    tail = min(max(1, len(values) // 200), (len(values) - 1) // 2)
    low, high = ordered[tail], ordered[-1 - tail]
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return low - reach, high + reach


@dataclass(frozen=True)
class Squash:
    """Clips a column to its fences, restores its spread, and bends its tails: x ↦ c·asinh(x / c).

    The knee c is three standard deviations, and never less than three of the average column's.
    """

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    knee: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, rng: np.random.Generator) -> Self:
        spread = _spread(X)
        spread /= np.sqrt(np.square(spread).mean()) or 1.0
        sample = X if len(X) <= SAMPLE else X[rng.choice(len(X), SAMPLE, replace=False)]
        low, high = fences(sample)
        clipped = sample.clip(low, high)
        kept = _spread(clipped)
        gain = np.divide(spread, kept, out=np.ones_like(kept), where=kept > 0)
        knee = KNEE * np.maximum(spread, 1)
        parts = low, high, clipped.mean(axis=0, dtype=np.float64), gain / knee, knee
        return cls(*(part.astype(np.float32) for part in parts))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        result = X.clip(self.low, self.high)
        result -= self.centre
        result *= self.gain
        np.arcsinh(result, out=result)
        result *= self.knee
        return result


def _spread(X: np.ndarray) -> np.ndarray:
    mean = X.mean(axis=0, dtype=np.float64)
    return np.sqrt(sum(np.square(X[block] - mean).sum(axis=0) for block in row_blocks(*X.shape)) / len(X))
