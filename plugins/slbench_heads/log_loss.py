"""Minimises mean log loss + λ‖W‖²/2 for a falling sequence of λ, by preconditioned L-BFGS.

W has a row for each class (one row for two classes), and its last column, the intercept, is not penalised.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slbench_heads.base import log_prior, row_blocks
from slbench_heads.lbfgs import Curvature

# A solve ends when a step promises less than TOLERANCE × (objective + FLOOR).
TOLERANCE = 3e-4
FLOOR = 0.1
# With fewer weights than this, steps are cheap, and the tolerance is up to a hundred times tighter.
MANY_WEIGHTS = 10_000
MAX_STEPS = 500
REFRESH = 10
STEP_LENGTHS = 0.4 ** np.arange(16, dtype=np.float32)


@dataclass(frozen=True)
class Point:
    """Weights, with what they give on the training rows. `errors` is probability less indicator."""

    weights: np.ndarray
    logits: np.ndarray
    errors: np.ndarray
    objective: float


class PenaltyPath:
    """Z holds uncorrelated columns, so that the Hessian is near its diagonal, and then a column of ones."""

    def __init__(self, Z: np.ndarray, y: np.ndarray, classes: int):
        self.Z, self.binary = Z, classes == 2
        self.own_class = (y, np.arange(len(y)))
        self.penalty = np.zeros(Z.shape[1], np.float32)
        start = np.zeros((1 if self.binary else classes, Z.shape[1]), np.float32)
        start[:, -1] = log_prior(y, classes)
        self.recent = [self._point(start, start @ Z.T)]
        self.tolerance = TOLERANCE * min(1.0, max(0.01, start.size / MANY_WEIGHTS))

    def solve(self, strength: float) -> np.ndarray:
        self.penalty[:-1] = strength
        point = self._start()
        gradient, curvature = self._gradient(point), Curvature()
        for count in range(MAX_STEPS):
            if count % REFRESH == 0:
                precondition = partial(self._precondition, 1 / self._hessian_diagonal(point))
            direction = curvature.direction(gradient, precondition)
            promised = -float(np.vdot(gradient, direction))
            if promised < self.tolerance * (point.objective + FLOOR):
                break
            moved = self._line_search(point, direction, promised)
            if moved is None:  # float32 can tell no lower point
                break
            moved_gradient = self._gradient(moved)
            curvature.record(moved.weights - point.weights, moved_gradient - gradient)
            point, gradient = moved, moved_gradient
        self.recent = [self.recent[-1], point]
        return point.weights

    def _start(self) -> Point:
        """The last solution, or a point further along the line from the one before, whichever is lower."""
        before, last = self.recent[0], self.recent[-1]
        weights, logits = last.weights - before.weights, last.logits - before.logits
        ahead = (self._point(last.weights + far * weights, last.logits + far * logits) for far in (0, 0.5, 1))
        return min(ahead, key=lambda point: point.objective)

    def _point(self, weights: np.ndarray, logits: np.ndarray) -> Point:
        shifted = np.vstack([np.zeros_like(logits), logits]) if self.binary else logits
        shifted = shifted - shifted.max(axis=0)
        own = shifted[self.own_class]
        errors = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)  # denormal numbers are slow
        total = errors.sum(axis=0)
        errors /= total
        errors[self.own_class] -= 1
        loss = (np.log(total) - own).mean(dtype=np.float64)
        objective = loss + float(np.vdot(weights, self.penalty * weights)) / 2
        return Point(weights, logits, errors[1:] if self.binary else errors, objective)

    def _gradient(self, point: Point) -> np.ndarray:
        return point.errors @ self.Z / len(self.Z) + self.penalty * point.weights

    def _hessian_diagonal(self, point: Point) -> np.ndarray:
        size = np.abs(point.errors)
        variances = size * (1 - size)
        blocks = row_blocks(len(self.Z), self.Z.shape[1], cells=2**17)
        total = sum(variances[:, block] @ np.square(self.Z[block]) for block in blocks)
        return total / len(self.Z) + self.penalty + 1e-10

    def _precondition(self, inverse: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Steps keep a zero sum over classes: the optimum has one, and the loss is flat along the sum."""
        step = inverse * gradient
        if not self.binary:
            step -= inverse * (step.sum(axis=0) / inverse.sum(axis=0))
        return step

    def _line_search(self, point: Point, direction: np.ndarray, promised: float) -> Point | None:
        shift = direction @ self.Z.T
        for length in STEP_LENGTHS:
            moved = self._point(point.weights + length * direction, point.logits + length * shift)
            if moved.objective < point.objective - 1e-4 * float(length) * promised:
                return moved
        return None
