"""The leading singular directions of a matrix, by block Lanczos.

Subspace iteration, as in scikit-learn's randomized SVD, discards every block but the last. Keeping them all,
in the Krylov space of XᵀX, captures as much variance in far fewer products (Musco and Musco 2015).
"""

from typing import Any

import numpy as np

MOST_COMPONENTS = 4096
BLOCK = 32
KRYLOV_PER_COMPONENT = 2.25
FEWEST_BLOCKS = 14
# Relative to the largest, a singular value under this is float32's rounding and not the data.
NEGLIGIBLE = 1e-5


def truncated_svd(X: Any, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """XV and V, the first `count` right singular vectors of a dense or sparse float32 X, or all that it has.

    A direction in which X does not vary is a column of zeros: held-out rows would otherwise project onto
    something arbitrary.
    """
    count = min(count, *X.shape)
    size = BLOCK * max(FEWEST_BLOCKS, int(np.ceil(KRYLOV_PER_COMPONENT * count / BLOCK)))
    basis, images = _krylov_basis(X, size, seed) if size + BLOCK < min(X.shape) else _whole_basis(X)
    exact = images.astype(np.float64)
    variances, rotation = np.linalg.eigh(exact.T @ exact)
    variances, rotation = variances[::-1][:count], rotation[:, ::-1][:, :count]
    rotation = np.where(variances > NEGLIGIBLE**2 * variances[0], rotation, 0).astype(np.float32)
    directions = basis @ rotation
    # An eigenvector's sign depends on the linear algebra library, and would change the trees' scores.
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(count)])
    return images @ rotation * signs, directions * signs


def _whole_basis(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal Q that spans every row of X, and XQ."""
    dense = X if isinstance(X, np.ndarray) else X.toarray()
    basis = np.eye(X.shape[1], dtype=np.float32) if X.shape[1] <= X.shape[0] else np.linalg.qr(dense.T)[0]
    return basis, dense @ basis


def _krylov_basis(X: Any, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal Q that spans XᵀΩ, (XᵀX)XᵀΩ, (XᵀX)²XᵀΩ … for a random block Ω, and XQ."""
    basis = np.empty((size, X.shape[1]), np.float32)
    images = np.empty((size, X.shape[0]), np.float32)
    random = np.random.default_rng(seed)
    image = random.standard_normal((BLOCK, X.shape[0]), np.float32)
    for start in range(0, size, BLOCK):
        block = _new_directions(image @ X, basis[:start], random)
        image = block @ X.T
        basis[start : start + BLOCK], images[start : start + BLOCK] = block, image
    return basis.T, images.T


def _new_directions(block: np.ndarray, earlier: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Orthonormal rows that span what the block adds to the earlier ones, filled up with random rows."""
    from scipy.linalg import qr

    def remainder(rows: np.ndarray) -> np.ndarray:
        return (rows - rows @ earlier.T @ earlier).T

    directions, sizes, _ = qr(remainder(block), mode="economic", pivoting=True, check_finite=False)
    spent = np.abs(sizes.diagonal()) <= NEGLIGIBLE * np.linalg.norm(block)
    directions[:, spent] = random.standard_normal((len(directions), spent.sum()))
    # Again, since in float32 one pass leaves a block far from orthogonal to those before it.
    return qr(remainder(directions.T), mode="economic", check_finite=False)[0].T
