import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from slbench import InputError
from slbench_tabular.episodes import ridge_predict
from slbench_tabular.meta_ridge import MetaRidge

PENALTIES = np.logspace(-4, 4, 9)


def test_passes_scikit_learns_checks():
    check_estimator(MetaRidge(4, hidden=4, steps=2), on_skip=None)


@pytest.mark.parametrize("rows", [4, 20], ids=["dual", "primal"])
def test_the_solve_is_ridge_and_has_its_gradient(rows):
    rng = np.random.default_rng(0)
    support, y, query = rng.normal(size=(rows, 6)), rng.normal(size=(rows, 2)), rng.normal(size=(3, 6))
    arguments = [torch.tensor(a, requires_grad=True) for a in (support, y, query, np.array(0.7))]
    np.testing.assert_allclose(ridge_predict(*arguments).detach(), Ridge(0.7).fit(support, y).predict(query))
    assert torch.autograd.gradcheck(ridge_predict, arguments)


def test_learns_what_a_line_cannot():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2])
    model = make_pipeline(MetaRidge(16, hidden=32, steps=250), RidgeCV(PENALTIES)).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9


def test_noise_is_not_memorised():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 20)), rng.normal(size=600)
    model = make_pipeline(MetaRidge(), RidgeCV(PENALTIES)).fit(X, y)
    assert model.score(X, y) < 0.2


def test_a_family_of_sinusoids_is_fitted_from_five_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, (300, 30, 1))
    y = rng.uniform(1, 5, (300, 1)) * np.sin(x[..., 0] + rng.uniform(0, np.pi, (300, 1)))
    tasks = list(zip(x, y, strict=True))
    model = MetaRidge(8, hidden=32, steps=400).fit_tasks(tasks[:200], shots=5)
    errors = [model.adapt(X[:5], y[:5], X[5:]) - y[5:] for X, y in tasks[200:]]
    assert model.transform(x[0]).shape == (30, 8)
    assert np.mean(np.square(errors)) < 0.03 * y.var()


def test_it_trains_where_other_code_has_switched_gradients_off():
    X, y = np.eye(8), np.arange(8.0)
    with torch.no_grad():
        features = MetaRidge(4, steps=3).fit_transform(X, y)
    np.testing.assert_array_equal(features, MetaRidge(4, steps=3).fit_transform(X, y))


def test_bad_input_is_refused():
    X, y = np.eye(8), np.arange(8.0)
    with pytest.raises(InputError, match="shots"):
        MetaRidge().fit_tasks([(X, y)], shots=8)
    with pytest.raises(InputError, match="same columns"):
        MetaRidge().fit_tasks([(X, y), (X[:, :2], y)], shots=2)
    with pytest.raises(InputError, match="linear must be true or false"):
        MetaRidge(linear="no").fit(X, y)
    with pytest.raises(InputError, match="device"):
        MetaRidge(device="abacus").fit(X, y)
