from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

from slbench_heads import base, least_squares, ridge_loo
from slbench_heads.least_squares import LeastSquares

SHAPES = [(200, 12), (40, 39), (40, 40), (40, 90)]


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    blocks = partial(base.row_blocks, cells=500)
    for module in least_squares, ridge_loo:
        monkeypatch.setattr(module, "row_blocks", lambda rows, width, cells=0: blocks(rows, width))


def plain_output(model, problem):
    model.fit(problem.X.astype(float), problem.y)
    output = (model.decision_function if problem.classes else model.predict)(problem.new.astype(float))
    return np.column_stack([-output, output]) if problem.classes == 2 else output


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_equals_scikit_learn(classes, shape, make_problem):
    problem = make_problem(classes, *shape)
    problem.X[:, -1] = problem.X[:, 0]
    problem = replace(problem, X=problem.X + 3, new=problem.new + 3)
    kind = linear_model.RidgeClassifier if classes else linear_model.Ridge
    for candidate, output in problem.outputs("ridge"):
        expected = plain_output(kind(alpha=candidate["penalty"] * problem.X.size), problem)
        np.testing.assert_allclose(output, expected, atol=5e-4)


@pytest.mark.parametrize("scale", [0.01, 0.1, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_leave_one_out_equals_scikit_learn(classes, shape, scale, make_problem):
    problem = make_problem(classes, *shape)
    problem = replace(problem, X=problem.X * scale + 1, new=problem.new * scale + 1)
    kind = linear_model.RidgeClassifierCV if classes else linear_model.RidgeCV
    [(_, output)] = problem.outputs("ridge-loo")
    np.testing.assert_allclose(output, plain_output(kind(alphas=np.logspace(-2, 3, 6)), problem), atol=1e-6)


@given(rows=st.integers(3, 12), columns=st.integers(1, 15), alpha=st.floats(0.01, 100))
def test_held_out_errors_are_those_of_refitting(rows, columns, alpha):
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    problem = LeastSquares(X, y[:, None])
    lower = problem.factor(alpha)
    errors = np.vstack(list(ridge_loo.held_out_errors(problem, alpha, lower, problem.solve(lower))))
    refit = linear_model.Ridge(alpha=alpha).fit(X[1:], y[1:])
    assert errors[0, 0] == pytest.approx(y[0] - refit.predict(X[:1])[0], abs=1e-8)
