"""Penalised least squares with a free intercept: min ‖Y − XW − b‖² + α‖W‖², for several α."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, get_lapack_funcs

import slbench
from slbench_heads.base import indicators, row_blocks

# With α at least this share of the Gram matrix's trace, its condition number is within float32's reach.
WELL_CONDITIONED = 5e-5


def signed_targets(y: np.ndarray, classes: int) -> np.ndarray:
    """Targets as columns: values, or ±1 for each class (for the second alone, of two)."""
    if not classes:
        return y[:, None]
    return np.where(indicators(y, classes), 1.0, -1.0)


def as_output(fitted: np.ndarray, classes: int) -> np.ndarray:
    """Fitted `signed_targets`, in the shape that the harness expects."""
    if not classes:
        return fitted[:, 0]
    return np.hstack([-fitted, fitted]) if classes == 2 else fitted


def affine(X: np.ndarray, weights: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """XW + b in float64, without a float64 copy of X."""
    result = np.empty((len(X), weights.shape[1]))
    for block in row_blocks(*X.shape):
        result[block] = X[block] @ weights + intercept
    return result


@dataclass(frozen=True)
class Linear:
    """One affine map for each candidate, side by side, so that one product serves all."""

    weights: np.ndarray
    intercepts: np.ndarray
    classes: int

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        fitted = affine(X, self.weights, self.intercepts)
        count = fitted.shape[1] // (self.classes if self.classes > 2 else 1)
        return [as_output(part, self.classes) for part in np.hsplit(fitted, count)]


class LeastSquares:
    """The Gram matrix of the centred rows, on its shorter side, formed once for every α.

    With XᵀX, W = (XᵀX + αI)⁻¹XᵀY. In the kernel form, for more columns than rows, W = Xᵀ(XXᵀ + αI)⁻¹Y.
    Only the lower triangle is filled.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray):
        rows, columns = X.shape
        self.X = X
        self.kernel_form = columns >= rows
        self.x_mean, self.y_mean = X.mean(axis=0, dtype=np.float64), Y.mean(axis=0)
        self.Y = Y - self.y_mean
        self.gram = np.zeros((min(rows, columns),) * 2, order="F")
        if self.kernel_form:
            for block in row_blocks(columns, rows):
                self._accumulate(X[:, block] - self.x_mean[block], transposed=True)
            # Centring leaves the constant vector in the null space. Giving it an ordinary eigenvalue
            # changes no solution, since the targets are centred, and keeps the matrix well conditioned.
            self.constant_eigenvalue = np.trace(self.gram) / rows
            self.gram += self.constant_eigenvalue / rows
            self.right_side = self.Y
        else:
            self.right_side = np.zeros((columns, Y.shape[1]))
            for block in row_blocks(rows, columns):
                centred = X[block] - self.x_mean
                self._accumulate(centred, transposed=False)
                self.right_side += centred.T @ self.Y[block]

    def _accumulate(self, centred: np.ndarray, transposed: bool) -> None:
        blas.dsyrk(1.0, centred.T, beta=1.0, c=self.gram, trans=transposed, lower=True, overwrite_c=True)

    def factor(self, alpha: float, dtype: type = np.float64) -> np.ndarray:
        """L, where LLᵀ = Gram + αI."""
        shifted: np.ndarray = self.gram.astype(dtype, order="F")
        shifted[np.diag_indices_from(shifted)] += alpha
        lower, failed = get_lapack_funcs("potrf", [shifted])(shifted, lower=True, overwrite_a=True)
        if failed:
            raise slbench.InputError(f"Ridge is singular at α = {alpha:g}; scale the features or raise α")
        return lower

    def solve(self, lower: np.ndarray) -> np.ndarray:
        """(Gram + αI)⁻¹ times the right side, given `factor(α)`."""
        scale = np.abs(self.right_side).max() or 1.0  # targets may lie outside float32's range
        solution, _ = get_lapack_funcs("potrs", [lower])(lower, self.right_side / scale, lower=True)
        return solution.astype(np.float64) * scale

    def solution(self, alpha: float) -> np.ndarray:
        easy = alpha >= WELL_CONDITIONED * np.trace(self.gram)
        return self.solve(self.factor(alpha, np.float32 if easy else np.float64))

    def model(self, solutions: list[np.ndarray], classes: int) -> Linear:
        weights = np.hstack(solutions)
        if self.kernel_form:
            blocks = row_blocks(*self.X.shape[::-1])
            weights = np.vstack([(self.X[:, block] - self.x_mean[block]).T @ weights for block in blocks])
        return Linear(weights, np.tile(self.y_mean, len(solutions)) - self.x_mean @ weights, classes)
