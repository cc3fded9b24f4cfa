import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

CANDIDATES = [{"max_iter": rounds, "max_leaf_nodes": leaves} for rounds in (30, 4) for leaves in (7, 31)]


def assert_equals_plain_fits(problem, candidates):
    kind = HistGradientBoostingClassifier if problem.classes else HistGradientBoostingRegressor
    for candidate, output in problem.outputs("hgb", candidates):
        plain = kind(early_stopping=False, max_bins=63, random_state=42, **candidate).fit(
            problem.X, problem.y
        )
        expected = (plain.predict_proba if problem.classes else plain.predict)(problem.new)
        np.testing.assert_array_equal(output, expected)


def test_candidates_that_share_a_run_equal_their_own_fits_to_the_last_bit(classes, make_problem):
    problem = make_problem(classes, rows=900)
    problem.X[:, 2:] = problem.X[:, 2:].round()
    problem.X[:, 4] = 0
    assert_equals_plain_fits(problem, CANDIDATES)
