"""Ridge, then XGBoost on what is left."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slbench_heads import PENALTIES
from slbench_heads.base import MarginClassifier, Predictor, Regressor
from slbench_heads.least_squares import Linear, affine, as_output, signed_targets
from slbench_heads.ridge_loo import fit_by_leave_one_out
from slbench_heads.xgb import XGB


@dataclass(frozen=True)
class Corrected:
    linear: Linear
    trees: Predictor
    unit: float

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        fitted = affine(X, self.linear.weights, self.linear.intercepts)
        corrections = [self.unit * output.reshape(fitted.shape) for output in self.trees(X)]
        return [as_output(fitted + correction, self.linear.classes) for correction in corrections]


class Residual(XGB):
    """Both stages minimise squared error, on ±1 for classes. Leave-one-out picks Ridge's penalty."""

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        linear = fit_by_leave_one_out(X, y, classes, [penalty * X.size for penalty in PENALTIES])
        left = signed_targets(y, classes) - affine(X, linear.weights, linear.intercepts)
        unit = left.std() or 1.0  # XGBoost ignores gains below a fixed size
        return Corrected(linear, super()._fit_together(X, left / unit, 0, variants), unit)


class ResidualClassifier(MarginClassifier, Residual):
    pass


class ResidualRegressor(Regressor, Residual):
    pass
