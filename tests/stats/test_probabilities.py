import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss

from slbench.stats.probabilities import calibrate, decision_offsets


def drawn(rows, intercepts, seed=0):
    """Classes, and the true probabilities that they were drawn from."""
    random = np.random.default_rng(seed)
    truth = softmax(random.normal(size=(rows, len(intercepts))) + intercepts, axis=1)
    return random.multinomial(1, truth).argmax(axis=1), truth


@pytest.mark.parametrize("share", [0.5, 0.97])
def test_two_classes_get_platts_scaling(share):
    X, y = make_classification(600, weights=[share], random_state=0)
    head = RidgeClassifier().fit(X[:300], y[:300])
    platt = CalibratedClassifierCV(FrozenEstimator(head), cv=2).fit(X[300:], y[300:])
    scores = head.decision_function(X)[:, None] * [-1, 1]
    found = calibrate(y[300:], scores[300:], probabilistic=False).probabilities(scores)
    np.testing.assert_allclose(found, platt.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("intercepts", [[0, -3], [0, 0, -1, -3]])
def test_class_weights_and_too_much_confidence_are_undone(intercepts):
    y, truth = drawn(10_000, intercepts)
    spoiled = softmax(3 * (np.log(truth) - intercepts), axis=1)
    found = calibrate(y, spoiled, probabilistic=True).probabilities(spoiled)
    assert np.abs(found - truth).mean() < 0.01 < 0.1 < np.abs(spoiled - truth).mean()


def test_no_vote_is_not_impossible():
    y, truth = drawn(4000, [0, 0, -1])
    votes = np.random.default_rng(1).multinomial(3, truth) / 3
    found = calibrate(y, votes, probabilistic=True).probabilities(votes)
    happened = np.eye(3)[y][votes == 0].mean()
    assert found[votes == 0].mean() == pytest.approx(happened, abs=0.01)


def test_five_rows_that_are_all_right_give_no_certainty():
    y = np.repeat([0, 1], [200, 5])
    found = calibrate(y, np.eye(2)[y], probabilistic=True).probabilities(np.eye(2))
    np.testing.assert_allclose(found.diagonal(), [201 / 202, 6 / 7], atol=1e-3)


@pytest.mark.parametrize("unknown", [1500, 3000])
def test_a_class_that_was_not_yet_known_spoils_nothing(unknown):
    (y, truth), (new_y, new) = drawn(3000, [0, 0, 0]), drawn(3000, [0, 0, 0], seed=1)
    scores = np.log(truth) + 40
    scores[:unknown, 2] = np.nan
    calibration = calibrate(y, scores, probabilistic=False)
    assert log_loss(new_y, calibration.probabilities(np.log(new) + 40)) < log_loss(new_y, new) + 0.01
    assert np.ptp(decision_offsets("balanced-accuracy", y, calibration.logits(scores))) < 1.5


@given(st.integers(0, 99), st.integers(2, 6), st.sampled_from([0, 1e-9, 1, 1e9]), st.booleans())
def test_any_scores_give_probabilities_in_the_same_order(seed, classes, scale, probabilistic):
    scores = np.random.default_rng(seed).standard_cauchy((30, classes)) * scale
    scores = softmax(scores, axis=1) if probabilistic else scores
    calibration = calibrate(np.arange(30) % classes, scores, probabilistic)
    found = calibration.probabilities(1e3 * scores)
    assert ((found >= 0) & (found <= 1)).all()
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (calibration.slopes > 0).all()


@pytest.mark.parametrize(
    ("metric", "score"), [("balanced-accuracy", balanced_accuracy_score), ("macro-f1", f1_score)]
)
def test_the_threshold_is_about_the_best_for_new_rows(metric, score):
    (y, truth), (new_y, new) = drawn(5000, [0, -3]), drawn(5000, [0, -3], seed=1)
    options = {"average": "macro"} if metric == "macro-f1" else {}
    predicted = (np.log(new) + decision_offsets(metric, y, np.log(truth))).argmax(axis=1)
    best = max(score(new_y, new[:, 1] > cut, **options) for cut in np.arange(0.02, 0.6, 0.02))
    assert score(new_y, predicted, **options) > best - 0.015
