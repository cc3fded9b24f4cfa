import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA

from slbench_text.svd import truncated_svd


def decaying(rows, columns, power):
    X = np.random.default_rng(0).standard_normal((rows, columns)) / np.arange(1, columns + 1) ** power
    return (X - X.mean(axis=0)).astype(np.float32)


@pytest.mark.parametrize("shape", [(700, 600), (600, 900), (50, 600), (600, 50)])
def test_singular_values_are_numpys(shape):
    X = decaying(*shape, power=0.5)
    features, directions = truncated_svd(X, 30, seed=0)
    assert_allclose(np.linalg.norm(features, axis=0), np.linalg.svd(X, compute_uv=False)[:30], rtol=1e-4)
    assert_allclose(directions.T @ directions, np.eye(30), atol=1e-5)
    assert_allclose(features, X @ directions, atol=1e-4)


def test_no_less_variance_is_captured_than_by_scikit_learns_pca():
    X = decaying(2600, 2600, power=0.4)
    stock = X @ PCA(256, random_state=42).fit(X).components_.T
    assert (
        np.square(truncated_svd(X, 256, seed=42)[0], dtype=float).sum() >= np.square(stock, dtype=float).sum()
    )


@pytest.mark.parametrize("rank", [0, 1, 40])
@pytest.mark.parametrize("copies", [1, 10])
def test_directions_past_the_rank_are_zero(rank, copies):
    X = np.zeros((600, 500), np.float32)
    X[:, : rank * copies] = np.tile(decaying(600, rank, power=0.5), copies)
    features, directions = truncated_svd(X, 60, seed=0)
    assert_allclose(features[:, :rank] @ directions[:, :rank].T, X, atol=1e-3)
    assert not directions[:, rank:].any()


def test_a_sparse_matrix_gives_what_a_dense_one_does():
    X = decaying(600, 700, power=0.5)
    X[np.abs(X) < 0.1] = 0
    assert_allclose(truncated_svd(sparse.csr_matrix(X), 10, 0)[0], truncated_svd(X, 10, 1)[0], atol=2e-3)
