"""The memory of L-BFGS (Nocedal and Wright, Numerical Optimization, algorithm 7.4)."""

from collections import deque
from collections.abc import Callable

import numpy as np


class Curvature:
    """The last few steps s and the changes y that they made to the gradient."""

    def __init__(self, size: int = 8):
        self.pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=size)

    def record(self, step: np.ndarray, change: np.ndarray) -> None:
        if (product := float(np.vdot(step, change))) > 1e-30:
            self.pairs.append((step, change, 1 / product))

    def direction(self, gradient: np.ndarray, precondition: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """−H⁻¹g, where `precondition` stands for H⁻¹, up to a factor, outside the recorded steps."""
        direction, shares = -gradient, []
        for step, change, rho in reversed(self.pairs):
            shares.append(rho * float(np.vdot(step, direction)))
            direction -= shares[-1] * change
        direction = precondition(direction)
        if self.pairs:
            _, change, rho = self.pairs[-1]
            direction /= rho * float(np.vdot(change, precondition(change)))
        for (step, change, rho), share in zip(self.pairs, reversed(shares), strict=True):
            direction += (share - rho * float(np.vdot(change, direction))) * step
        return direction
