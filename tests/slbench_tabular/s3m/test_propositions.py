"""Propositions 1 and 2 of Nagy's "The Structured Latent Basis", on the functions that S³M is made of."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from slbench_tabular.s3m.basis import BANDWIDTHS, Atom, Columns, Rows, cosine, step
from slbench_tabular.s3m.prior import Feature, Model


def midpoints(n):
    return (np.arange(n) + 0.5) / n


GRID = midpoints(20_000)
seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(3, 40), st.floats(0.01, 100))
def test_ridge_is_the_unique_minimiser(seed, rows, alpha):
    rng = np.random.default_rng(seed)
    X, y = rng.random((rows, 1)), rng.normal(size=(rows, 1))
    atoms = [Atom(0, "cos", k) for k in range(1, 7)] + [Atom(0, "step", 0.4, e) for e in BANDWIDTHS]
    model = Model(Rows(X, Columns.fit(X, ["x"]).with_axes(X, [0], 0.5)), y)
    model.add([Feature((atom,), "all", 0) for atom in atoms], model.noise / alpha)
    B, best = model.values[1:].T.astype(float), model.solve().weights[1:, 0]

    def loss(w):
        return np.sum((y[:, 0] - B @ w) ** 2) + alpha * w @ w

    np.testing.assert_allclose(best, Ridge(alpha, fit_intercept=False).fit(B, y[:, 0]).coef_, atol=1e-8)
    for move in rng.normal(size=(5, len(best))) * np.logspace(-3, 1, 5)[:, None]:
        assert loss(best + move) - loss(best) >= alpha * move @ move - 1e-9


@given(
    seeds,
    st.floats(0.1, 5),
    st.floats(0.05, 0.8),
    st.integers(0, 12),
    st.sampled_from(BANDWIDTHS),
    st.lists(st.tuples(st.floats(-3, 3), st.floats(0, 1)), max_size=4),
)
def test_cosines_and_sigmoids_meet_the_approximation_bound(seed, C, q, K, bandwidth, jumps):
    coefficients = C * q ** np.arange(60) * np.random.default_rng(seed).uniform(-1, 1, 60)
    modes = [c * cosine(GRID, k) for k, c in enumerate(coefficients)]
    exact = sum(modes) + sum(a * (t < GRID) for a, t in jumps)
    approximation = sum(modes[: K + 1]) + sum(a * step(GRID, t, bandwidth) for a, t in jumps)
    bound = C * q ** (K + 1) / (1 - q) + np.sqrt((2 * np.log(2) - 1) * bandwidth) * sum(
        abs(a) for a, _ in jumps
    )
    # One jump makes the bound tight, so the grid's own error needs room.
    assert np.sqrt(np.mean((exact - approximation) ** 2)) <= bound * (1 + 1e-4) + 1e-12


def test_the_error_of_one_sigmoid():
    assert np.mean(((GRID > 0.5) - step(GRID, 0.5, 0.01)) ** 2) == pytest.approx(0.00386294, abs=2e-8)


def test_cosines_are_orthogonal_on_the_grid_so_ridge_shrinks_them_alike():
    B = np.column_stack([cosine(midpoints(20), k) for k in range(1, 9)])
    w = np.arange(1.0, 9)
    np.testing.assert_allclose(B.T @ B, 10 * np.eye(8), atol=1e-12)
    np.testing.assert_allclose(Ridge(alpha=10).fit(B, B @ w).coef_, w / 2)
