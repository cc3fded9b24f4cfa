from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression


def exact(problem, penalty):
    model = LogisticRegression(C=4 / (penalty * problem.X.size), solver="newton-cholesky", tol=1e-10)
    return model.fit(problem.X.astype(float), problem.y).predict_proba(problem.new.astype(float))


@pytest.mark.parametrize("classes", [2, 3, 8])
def test_the_path_reaches_the_optimum_on_correlated_columns(classes, make_problem):
    problem = make_problem(classes, rows=800, columns=6)
    mix = np.tril(np.ones((6, 6), np.float32)) * np.logspace(0, -2, 6, dtype=np.float32)
    problem = replace(problem, X=problem.X @ mix + 1, new=problem.new @ mix + 1)
    for candidate, output in problem.outputs("logistic"):
        np.testing.assert_allclose(output, exact(problem, **candidate), atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_more_columns_than_rows(classes, make_problem):
    problem = make_problem(classes, rows=40, columns=60)
    for candidate, output in problem.outputs("logistic"):
        expected = exact(problem, **candidate)
        # Under the least penalties the classes are separated, and the objective is all but flat.
        assert np.abs(output - expected).mean() < (0.01 if candidate["penalty"] >= 1e-4 else 0.05)
        assert np.mean(output.argmax(axis=1) == expected.argmax(axis=1)) > 0.93
