"""The linear algebra that contexts, learners and diagnostics share.

Functions of X are columns of values on a sample whose rows have probabilities p.
"""

import numpy as np
from scipy import linalg

# A Gram matrix in float64 resolves eigenvalues down to about this share of its largest.
RESOLVED = 1e-12
# What rounding leaves of a function that is exactly constant.
NOTHING = 1e-24


def centre(values: np.ndarray, p: np.ndarray) -> np.ndarray:
    return values - p @ values


def principal(values: np.ndarray, p: np.ndarray, floor: float = RESOLVED) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of E[values valuesᵀ] above `floor` times the largest, descending, and their vectors."""
    weighted = values * np.sqrt(p)[:, None]
    tall = weighted.shape[0] >= weighted.shape[1]
    gram = weighted.T @ weighted if tall else weighted @ weighted.T
    variances, axes = linalg.eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
    kept = np.flatnonzero(variances > max(floor * variances.max(initial=0), NOTHING))[::-1]
    variances, axes = variances[kept], axes[:, kept]
    return variances, axes if tall else weighted.T @ axes / np.sqrt(variances)


def whitening(centred: np.ndarray, p: np.ndarray, floor: float = RESOLVED) -> np.ndarray:
    """W such that the columns of `centred @ W` have unit covariance and the same span, largest first."""
    variances, axes = principal(centred, p, floor)
    return axes / np.sqrt(variances)


def whiten(values: np.ndarray, p: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the centred span of `values`."""
    centred = centre(values, p)
    return centred @ whitening(centred, p)


def adjoint(root: np.ndarray, values: np.ndarray, p: np.ndarray) -> np.ndarray:
    """T*f = E[f(X) | a] for each column f, centred, in coordinates that are orthonormal under q."""
    return root.T @ (values * p[:, None])


def post_hoc(features: np.ndarray, root: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve Bv = θCv, where C = Cov[Φ] and B = Cov[T*Φ]. Returns the non-zero θ, descending, and each v.

    θᵢ estimates λᵢ from below, and Φ̃vᵢ, which has unit variance, estimates μᵢ. Σθᵢ is the ratio trace.
    """
    centred = centre(features, p)
    white = whitening(centred, p)
    image = adjoint(root, centred @ white, p)
    estimates, rotation = principal(image, np.ones(len(image)))
    return estimates, white @ rotation


def cut(eigenvalues: np.ndarray, dimension: int) -> int:
    """How many to keep: `dimension`, or more rather than split a tie, where the choice would be arbitrary.

    >>> cut(np.array([0.9, 0.5, 0.5, 0.1]), 2)
    3
    """
    if dimension >= len(eigenvalues):
        return len(eigenvalues)
    return int((eigenvalues >= eigenvalues[dimension - 1] * (1 - 1e-8)).sum())
