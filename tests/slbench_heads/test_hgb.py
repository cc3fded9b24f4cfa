import sys

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from slbench_heads import hgb, hgb_kernels

CANDIDATES = [{"max_iter": rounds, "max_leaf_nodes": leaves} for rounds in (30, 4) for leaves in (7, 31)]


@pytest.fixture(autouse=True)
def fresh_choice():
    hgb.quickest_booster.cache_clear()
    yield
    hgb.quickest_booster.cache_clear()


def assert_equals_plain_fits(problem, candidates):
    kind = HistGradientBoostingClassifier if problem.classes else HistGradientBoostingRegressor
    for candidate, output in problem.outputs("hgb", candidates):
        plain = kind(early_stopping=False, max_bins=63, random_state=42, **candidate).fit(
            problem.X, problem.y
        )
        expected = (plain.predict_proba if problem.classes else plain.predict)(problem.new)
        np.testing.assert_array_equal(output, expected)


def test_the_kernels_give_the_public_estimators_very_output(classes, make_problem):
    problem = make_problem(classes, rows=900)
    problem.X[:, 2:] = problem.X[:, 2:].round()
    problem.X[:, 4] = 0
    assert hgb.quickest_booster(classes) is hgb_kernels.Boosted
    assert_equals_plain_fits(problem, CANDIDATES)


def test_separable_classes_run_out_of_hessian_in_the_same_way(make_problem):
    problem = make_problem(2)
    problem.X[:, :2] = problem.X[:, :2] > 0
    problem.y[:] = problem.X[:, :2].all(axis=1)
    assert_equals_plain_fits(problem, [{"max_iter": 150, "max_leaf_nodes": 7}])


@pytest.mark.parametrize("change", ["moved", "differs"])
def test_the_public_estimator_serves_when_the_kernels_change(change, classes, make_problem, monkeypatch):
    if change == "moved":
        monkeypatch.setitem(sys.modules, "slbench_heads.hgb_kernels", None)
    else:
        monkeypatch.setattr(hgb_kernels, "LEARNING_RATE", 0.2)
    assert hgb.quickest_booster(classes) is hgb.Staged
    assert_equals_plain_fits(make_problem(classes), CANDIDATES[1:3])
