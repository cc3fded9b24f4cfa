"""Contexts made of other contexts. Kⱼ is the dual operator of the j-th."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import optimize
from sklearn.base import clone

from slbench import InputError
from slbench_contexture.checks import counts
from slbench_contexture.contexts.base import Context, Sample
from slbench_contexture.spectrum import adjoint, principal


@dataclass(eq=False)
class Mixture(Context):
    contexts: Sequence[Context]

    @property
    def supervised(self) -> bool:
        return any(context.supervised for context in self.contexts)

    @property
    def reproduces(self) -> bool:
        return all(context.reproduces for context in self.contexts)

    def marginal(self, X: np.ndarray) -> np.ndarray | None:
        return next((p for context in self.contexts if (p := context.marginal(X)) is not None), None)

    def _fit_roots(self, sample: Sample) -> list[np.ndarray]:
        if not self.contexts:
            raise InputError(f"{type(self).__name__} needs at least one context.")
        self.contexts_ = [clone(context) for context in self.contexts]
        return [context.fit_root(sample) for context in self.contexts_]


class Convolution(Mixture):
    """One context after another. The dual operator is K₁ … K_{r−1} K_r K_{r−1} … K₁, so order matters."""

    def fit_root(self, sample: Sample) -> np.ndarray:
        roots = self._fit_roots(sample)
        self.onward_ = np.eye(roots[-1].shape[1])
        for earlier, later in reversed(list(pairwise(roots))):
            self.onward_ = adjoint(earlier, later, sample.p) @ self.onward_
        last = self.contexts_[-1]
        if last.landmarks_ is not None:
            self.landmarks_, self.q_ = last.landmarks_, last.q_
        return roots[0] @ self.onward_

    def root(self, X: np.ndarray) -> np.ndarray:
        return self.contexts_[0].root(X) @ self.onward_


class Combination(Mixture):
    """Σ wⱼKⱼ: the mean of the dual kernels, not of the conditionals."""

    def fit_root(self, sample: Sample) -> np.ndarray:
        roots = self._fit_roots(sample)
        self.weights_ = self._weigh(roots, sample.p)
        return self._join(roots)

    def root(self, X: np.ndarray) -> np.ndarray:
        return self._join([context.root(X) for context in self.contexts_])

    def _join(self, roots: list[np.ndarray]) -> np.ndarray:
        return np.hstack([np.sqrt(weight) * root for weight, root in zip(self.weights_, roots, strict=True)])

    def _weigh(self, roots: list[np.ndarray], p: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(eq=False)
class Convex(Combination):
    """The convex combination with fixed weights, equal by default."""

    weights: Sequence[float] | None = None

    def _weigh(self, roots: list[np.ndarray], p: np.ndarray) -> np.ndarray:
        weights = np.ones(len(roots)) if self.weights is None else np.asarray(self.weights, dtype=float)
        if weights.shape != (len(roots),) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise InputError(f"weights must be {len(roots)} numbers from 0 up, not {self.weights!r}.")
        return weights / weights.sum()


@dataclass(eq=False)
class Minimax(Combination):
    """The convex combination whose weights solve min_Φ max_w Σ wⱼLⱼ(Φ) for `dimension` features.

    They minimise the sum of the top d eigenvalues of Σ wⱼKⱼ, whose minimum is `ratio_trace_`. That sum is
    the largest, over encoders, of Σ wⱼ·RTⱼ(Φ), so each encoder met is a cutting plane, and a small linear
    programme gives the next weights. Each context takes part through its top 256 or 4d singular functions.
    """

    dimension: int = 8

    def _weigh(self, roots: list[np.ndarray], p: np.ndarray) -> np.ndarray:
        counts(dimension=self.dimension)
        tops = [root @ principal(root, p)[1][:, : max(256, 4 * self.dimension)] for root in roots]
        joined = np.hstack(tops)
        variances, axes = principal(joined, p)
        # Each root in an orthonormal basis of functions that spans them all, so that Kⱼ = block @ block.T.
        blocks = np.split(
            (axes * np.sqrt(variances)).T, np.cumsum([top.shape[1] for top in tops])[:-1], axis=1
        )
        operators = np.array([block @ block.T for block in blocks])

        weights, planes, tried = np.full(len(roots), 1 / len(roots)), [], []
        for _ in range(60):
            encoder = np.linalg.eigh(np.tensordot(weights, operators, 1))[1][:, -self.dimension :]
            planes.append([np.sum((block.T @ encoder) ** 2) for block in blocks])
            tried.append((float(weights @ planes[-1]), weights))
            self.ratio_trace_, best = min(tried, key=lambda pair: pair[0])
            weights, lower = _lowest_point(np.array(planes))
            if self.ratio_trace_ - lower <= 1e-7 * self.ratio_trace_:
                break
        return best


def _lowest_point(planes: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights on the simplex that minimise max(planes @ w), and that minimum."""
    count = planes.shape[1]
    solution = optimize.linprog(
        [0] * count + [1],
        A_ub=np.column_stack([planes, -np.ones(len(planes))]),
        b_ub=np.zeros(len(planes)),
        A_eq=[[1] * count + [0]],
        b_eq=[1],
    )
    return np.maximum(solution.x[:-1], 0), solution.fun
