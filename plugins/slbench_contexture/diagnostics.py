"""Figures that describe a context, an encoder, or how alike two encoders are.

`eigenvalues` are the λᵢ = sᵢ², descending, without the constant's. `root` is a context's root on a sample
(see `Context`), and `p` the probabilities of the sample's rows, uniform by default.
"""

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from slbench import InputError
from slbench_contexture.spectrum import adjoint, centre, whiten


def tau_curve(eigenvalues: np.ndarray, beta: float = 1.0, limit: int = 512) -> np.ndarray:
    """τ_d = 1/(1 − λ_{d+1}) + β · Σ_{i≤d} λᵢ / Σ_{i≤d₀} λᵢ for d = 1 … d₀, where d₀ is `limit`."""
    padded = _padded(eigenvalues, limit + 1)
    if not padded.any():
        raise InputError("τ is undefined: this context is independent of the input. Use a stronger one.")
    rest = np.where(padded[1:] < 1 - 1e-9, 1 - padded[1:], 0)
    with np.errstate(divide="ignore"):
        return 1 / rest + beta * np.cumsum(padded[:-1]) / padded[:-1].sum()


def tau(eigenvalues: np.ndarray, beta: float = 1.0, limit: int = 512) -> tuple[float, int]:
    """τ = min_d τ_d, lower for a more useful context, and the d that attains it.

    >>> tau(np.array([0.75, 0.125, 0.125]), limit=3)
    (1.8928571428571428, 1)
    """
    curve = tau_curve(eigenvalues, beta, limit)
    return float(curve.min()), int(curve.argmin()) + 1


def compatibility(task: np.ndarray, root: np.ndarray, p: np.ndarray | None = None) -> float:
    """ρ(f) = ‖T*f̃‖ / ‖f̃‖. For several columns, such as one-hot classes, the norms run over them all."""
    p = _or_uniform(p, root)
    centred = centre(task.reshape(len(p), -1), p)
    return float(np.linalg.norm(adjoint(root, centred, p)) / np.sqrt((p @ centred**2).sum()))


def complexity(root: np.ndarray) -> float:
    """κ² = max_x k(x, x) = 1 + max_x χ²(P(·|x) ‖ q)."""
    return float(1 + np.einsum("ij,ij->i", root, root).max())


def trace_gap(eigenvalues: np.ndarray, estimates: np.ndarray) -> float:
    """TG = min_k (Σ_{i≤k+1} λᵢ − Σ_{i≤k} θᵢ), from an encoder's post-hoc `estimates` θ. At best λ_{d+1}."""
    available = np.cumsum(_padded(eigenvalues, len(estimates) + 1))
    return max(0.0, float((available - np.cumsum([0, *estimates])).min()))


def least_worst_case_error(eigenvalues: np.ndarray, dimension: int, level: float) -> float:
    """min(1, (λ₁ − c) / (λ₁ − λ_{d+1})), c = `level`²: the exact contexture's, which no encoder beats."""
    first, following = _padded(eigenvalues, dimension + 1)[[0, dimension]]
    slack = _slack(first, level)
    return 1.0 if slack >= first - following else float(slack / (first - following))


def worst_case_bound(first: float, gap: float, level: float) -> float:
    """min(1, (λ₁ − c + √(λ₁·TG)) / (λ₁ − TG)): a bound for any encoder, from λ₁ and its trace gap."""
    excess = _slack(first, level) + np.sqrt(first * gap)
    return 1.0 if excess >= first - gap else float(excess / (first - gap))


def worst_case_error(eigenvalues: np.ndarray, coordinates: np.ndarray, level: float) -> float:
    """The largest squared residual of an affine probe, over unit-norm tasks with ρ ≥ `level`.

    It is min_{t≥0} λ_max(I − Π + t·(diag λ − cI)), where c = `level`² and Π projects on the encoder's span.
    `coordinates` has a column for each feature, and a row for each μᵢ, those with λᵢ = 0 included.
    """
    span = linalg.orth(coordinates)
    residual = np.eye(len(span)) - span @ span.T
    slack = max(_slack(eigenvalues[0], level), 1e-9)
    shifted = np.diag(eigenvalues - eigenvalues[0] + slack) / slack

    def bound(t: float) -> float:
        return float(np.linalg.eigvalsh(residual + t * shifted)[-1])

    best = optimize.minimize_scalar(bound, bounds=(0, 1), method="bounded", options={"xatol": 1e-9})
    return float(np.clip(min(best.fun, bound(0)), 0, 1))


def canonical_correlations(first: np.ndarray, second: np.ndarray, p: np.ndarray | None = None) -> np.ndarray:
    """The cosines of the angles between two encoders' centred spans, descending."""
    p = _or_uniform(p, first)
    return np.minimum(linalg.svdvals(adjoint(whiten(first, p), whiten(second, p), p)), 1)


def cca(first: np.ndarray, second: np.ndarray, p: np.ndarray | None = None) -> float:
    """R²_CCA: the mean squared canonical correlation. A direction lost to collapse counts as 0."""
    squares = canonical_correlations(first, second, p) ** 2
    return float(squares.sum() / min(first.shape[1], second.shape[1]))


def mutual_neighbours(first: np.ndarray, second: np.ndarray, neighbours: int = 10) -> float:
    """The mean intersection over union of each row's nearest neighbours under two whitened encoders.

    Time and memory are quadratic in rows.
    """
    neighbours = min(neighbours, len(first) - 1)

    def nearest(features: np.ndarray) -> np.ndarray:
        white = whiten(features, _or_uniform(None, features))
        distances = cdist(white, white, "sqeuclidean").round(9)
        np.fill_diagonal(distances, np.inf)
        return np.argsort(distances, axis=1, kind="stable")[:, :neighbours]

    shared = (nearest(first)[:, :, None] == nearest(second)[:, None, :]).sum(axis=(1, 2))
    return float(np.mean(shared / (2 * neighbours - shared)))


def _slack(first: float, level: float) -> float:
    if not 0 <= level <= np.sqrt(first) * (1 + 1e-9):
        raise InputError(f"No task has compatibility {level:g}. Choose from 0 to s₁ = {np.sqrt(first):g}.")
    return max(first - level**2, 0.0)


def _padded(eigenvalues: np.ndarray, length: int) -> np.ndarray:
    return np.concatenate([eigenvalues, np.zeros(length)])[:length]


def _or_uniform(p: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    return np.full(len(values), 1 / len(values)) if p is None else p
