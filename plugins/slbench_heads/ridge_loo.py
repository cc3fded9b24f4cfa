"""Ridge with α chosen by exact leave-one-out, as `RidgeCV` and `RidgeClassifierCV` choose it."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from slbench_heads.base import Head, MarginClassifier, Predictor, Regressor, row_blocks
from slbench_heads.least_squares import LeastSquares, Linear, signed_targets


def held_out_errors(
    problem: LeastSquares, alpha: float, lower: np.ndarray, solution: np.ndarray
) -> Iterator[np.ndarray]:
    """Each row's error when it is left out, eᵢ / (1 − hᵢ), a block of rows at a time.

    The leverage is hᵢ = 1/n + ‖L⁻¹xᵢ‖². In the kernel form the error is cᵢ / [(K + αI)⁻¹]ᵢᵢ, with c the
    dual solution and the constant direction, which the intercept absorbs, taken out of the inverse.
    """
    rows, columns = problem.X.shape
    if problem.kernel_form:
        inverse, _ = lapack.dtrtri(lower, lower=True, overwrite_c=True)
        diagonal = np.einsum("ij,ij->j", inverse, inverse) - 1 / rows / (problem.constant_eigenvalue + alpha)
        yield solution / diagonal[:, None]
        return
    for block in row_blocks(rows, columns, cells=2**21):
        centred = problem.X[block] - problem.x_mean
        residuals = problem.Y[block] - centred @ solution
        whitened = blas.dtrsm(1.0, lower, centred.T, lower=True, overwrite_b=True)
        yield residuals / (1 - 1 / rows - np.einsum("ij,ij->j", whitened, whitened))[:, None]


def fit_by_leave_one_out(X: np.ndarray, y: np.ndarray, classes: int, alphas: Sequence[float]) -> Linear:
    """The fit with the least squared leave-one-out error. Ties go to the smaller α."""
    problem = LeastSquares(X, signed_targets(y, classes))
    least, best = np.inf, np.zeros_like(problem.right_side)
    for alpha in sorted(alphas, reverse=True):
        lower = problem.factor(alpha)
        solution = problem.solve(lower)
        total = 0.0
        for errors in held_out_errors(problem, alpha, lower, solution):
            total += np.square(errors).sum()
            if not total <= least:  # already worse than the best α, or NaN
                break
        else:
            least, best = total, solution
    return problem.model([best], classes)


class RidgeLOO(Head):
    def __init__(self, alphas: Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)):
        self.alphas = alphas

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        return fit_by_leave_one_out(X, y, classes, self.alphas)


class RidgeLOOClassifier(MarginClassifier, RidgeLOO):
    pass


class RidgeLOORegressor(Regressor, RidgeLOO):
    pass
