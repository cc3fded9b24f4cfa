"""Each shortcut of the search against the slow way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge

from slbench_tabular.s3m.basis import Atom, Axis, Columns, Rows, cosine
from slbench_tabular.s3m.prior import Feature, Model
from slbench_tabular.s3m.products import GrowingFit
from slbench_tabular.s3m.screen import PENALTY
from slbench_tabular.s3m.thresholds import SMALLEST_SIDE, find_thresholds


def lines(X, targets, level):
    model = Model(Rows(X, Columns.fit(X, [])), targets - targets.mean(axis=0))
    model.add([Feature((Atom(j, "linear"),), "linear", j) for j in range(X.shape[1])], level)
    return model


@given(st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=200).filter(lambda x: len(set(x)) > 1))
def test_an_axis_rises_from_zero_to_one(values):
    x = np.sort(values) / 1000
    u = Axis.fit(x, 0.5).position(np.r_[x[0] - 1, x, x[-1] + 1])
    assert u[[0, 1, -2, -1]].tolist() == [0, 0, 1, 1]
    assert np.all(np.diff(u) >= 0)


def test_without_ranks_an_axis_is_the_range():
    x = np.random.default_rng(0).lognormal(size=100)
    np.testing.assert_allclose(Axis.fit(x, 0).position(x), (x - x.min()) / np.ptp(x), atol=1e-6)


def test_thresholds_are_those_of_exhaustive_forward_selection():
    rng = np.random.default_rng(0)
    u = np.linspace(0, 1, 60)
    effect = np.c_[9 * (u > 0.3) + 20 * u**2, 7 * (u > 0.8)] + rng.normal(size=(60, 2))
    places = ((u[1:] + u[:-1]) / 2)[SMALLEST_SIDE - 1 : 1 - SMALLEST_SIDE]

    def error(thresholds):
        B = np.c_[u, cosine(u, 1), cosine(u, 2), u[:, None] > thresholds]
        return np.sum((LinearRegression().fit(B, effect).predict(B) - effect) ** 2)

    first = min(places, key=lambda t: error([t]))
    second = min(places, key=lambda t: error([first, t]))
    assert find_thresholds(u, effect, 2, smooth=True) == pytest.approx(sorted([first, second]))


def test_noise_seldom_gets_a_threshold():
    rng = np.random.default_rng(0)
    found = [find_thresholds(rng.random(500), rng.normal(size=(500, 1)), 4, smooth=True) for _ in range(100)]
    assert sum(map(bool, found)) < 20


def test_the_growing_fit_is_ridge_refitted():
    rng = np.random.default_rng(0)
    X, candidates = rng.normal(size=(80, 3)), rng.normal(size=(12, 80)).astype(np.float32)
    targets = X[:, :2] + 3 * candidates[[4, 9]].T + rng.normal(size=(80, 2))
    model = lines(X, targets, 0.5 / PENALTY)
    fit = GrowingFit(model, 6)
    first, _ = fit.extend(candidates[:6].copy(), 3)
    second, _ = fit.extend(candidates[6:].copy(), 3)
    B = np.vstack([model.values, candidates[:6][first], candidates[6:][second]]).T
    assert (first[0], second[0]) == (4, 3)
    np.testing.assert_allclose(fit.residual, targets - Ridge(PENALTY).fit(B, targets).predict(B), atol=1e-4)


def test_the_prior_finds_the_noise_and_the_column_that_matters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 10))
    model = lines(X, X[:, :1] + 0.2 * rng.normal(size=(2000, 1)), 0.1)
    model.learn_prior(5)
    assert model.noise == pytest.approx(0.04, rel=0.1)
    assert model.variances[1] > 5 * model.variances[2:].max()
