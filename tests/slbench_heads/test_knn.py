from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor


@pytest.mark.parametrize("columns", [3, 20], ids=["tree", "brute"])
@pytest.mark.parametrize("ties", [False, True])
def test_one_search_equals_a_search_for_each_candidate(classes, columns, ties, make_problem):
    problem = make_problem(classes, rows=250, columns=columns)
    if ties:
        problem = replace(problem, X=problem.X.round(), new=problem.new.round())
    for candidate, output in problem.outputs("knn"):
        plain = (KNeighborsClassifier if classes else KNeighborsRegressor)(**candidate).fit(
            problem.X, problem.y
        )
        expected = (plain.predict_proba if classes else plain.predict)(problem.new)
        np.testing.assert_allclose(output, expected, atol=1e-5)


def test_more_neighbours_than_rows_means_all_rows(make_problem):
    problem = make_problem(0, rows=20)
    [(_, output)] = problem.outputs("knn", [{"n_neighbors": 100}])
    np.testing.assert_allclose(output, problem.y.mean())
