"""Centring and scaling, as every head sees its features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slbench.errors import OutputError

# In standard deviations. A wild held-out value must not overflow float32 once a head squares it.
_FARTHEST = 1e12
_ROWS_AT_ONCE = 16_384


def as_matrix(output: Any, rows: int, name: str) -> np.ndarray:
    """A stage's output as a finite float matrix."""
    if hasattr(output, "toarray"):
        output = output.toarray()
    try:
        matrix = np.asarray(output)
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError):
        raise OutputError(f"{name} does not give a matrix of numbers with one row for each input.") from None
    if matrix.ndim != 2 or len(matrix) != rows or matrix.shape[1] == 0:
        raise OutputError(
            f"{name} gave the shape {matrix.shape} for {rows} rows; it must be (rows, features)."
        )
    if not np.isfinite(matrix).all():
        raise OutputError(f"{name} gave NaN or infinite features. Impute or clip them in the transformer.")
    return matrix


@dataclass(frozen=True, eq=False)
class Scaler:
    """(x − mean) · factor for each block, so that blocks have equal total variance and columns 1 on average."""

    means: list[np.ndarray]
    factors: list[np.ndarray]

    @classmethod
    def fit(cls, blocks: Sequence[np.ndarray], rules: Sequence[str]) -> "Scaler":
        share = sum(block.shape[1] for block in blocks) / len(blocks)
        means, factors = [], []
        for block, rule in zip(blocks, rules, strict=True):
            mean = block.mean(axis=0, dtype=np.float64).astype(block.dtype)
            variance = np.zeros(block.shape[1])
            for start in range(0, len(block), _ROWS_AT_ONCE):
                centred = block[start : start + _ROWS_AT_ONCE] - mean
                variance += np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(block)
            # Rounding leaves a constant column a variance, which must not be blown up to 1.
            varies = block.max(axis=0) > block.min(axis=0)
            variance = np.where(varies & (variance > 0), variance, 0.0)
            factor = (
                np.where(variance > 0, variance, 1.0) ** -0.5 if rule == "columns" else np.ones(len(mean))
            )
            total = float(variance @ factor**2)
            means.append(mean)
            factors.append(factor * (np.sqrt(share / total) if total > 0 else 1.0))
        return cls(means, factors)

    def transform(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        scaled = np.empty((len(blocks[0]), sum(map(len, self.means))), np.float32)
        left = 0
        for block, mean, factor in zip(blocks, self.means, self.factors, strict=True):
            for start in range(0, len(block), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                centred = block[rows] - mean
                with np.errstate(over="ignore"):
                    centred *= factor.astype(centred.dtype)
                np.clip(centred, -_FARTHEST, _FARTHEST, out=scaled[rows, left : left + len(mean)])
            left += len(mean)
        return scaled
