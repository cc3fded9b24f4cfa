import numpy as np
import pytest
from scipy.special import softmax

from slbench.stats.metrics import score
from slbench.stats.probabilities import offset_scale, tune_offsets

METRICS = ["balanced-accuracy", "macro-f1"]


def gaussian_classes(shares, rows, seed, distance=1.5):
    """Targets, and each class's exact log-likelihood up to a constant."""
    random = np.random.RandomState(seed)
    y = random.choice(len(shares), size=rows, p=shares)
    return y, distance * (distance * np.eye(len(shares))[y] + random.normal(size=(rows, len(shares))))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["probabilities", "logits"])
@pytest.mark.parametrize("shares", [[0.95, 0.05], [0.8, 0.15, 0.04, 0.01]])
def test_tuned_offsets_near_the_best_rule_on_new_rows(metric, kind, shares):
    def scores_of(likelihoods):
        logits = likelihoods + np.log(shares)
        return offset_scale(softmax(logits, axis=1) if kind == "probabilities" else logits)

    y, likelihoods = gaussian_classes(shares, 4000, seed=0)
    offsets = tune_offsets(metric, y, scores_of(likelihoods))
    y, likelihoods = gaussian_classes(shares, 50_000, seed=1)
    rules = (likelihoods + weight * np.log(shares) for weight in np.linspace(0, 1, 11))
    best = max(score(metric, y, rule.argmax(axis=1)) for rule in rules)
    assert score(metric, y, (scores_of(likelihoods) + offsets).argmax(axis=1)) > best - 0.02


@pytest.mark.parametrize("metric", METRICS)
def test_many_classes_that_need_no_offsets_lose_little(metric):
    shares = np.full(77, 1 / 77)
    y, logits = gaussian_classes(shares, 2000, seed=0, distance=3)
    offsets = tune_offsets(metric, y, softmax(logits, axis=1))
    y, logits = gaussian_classes(shares, 20_000, seed=1, distance=3)
    tuned = score(metric, y, (softmax(logits, axis=1) + offsets).argmax(axis=1))
    assert tuned > score(metric, y, logits.argmax(axis=1)) - 0.005


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("unseen_rows", [500, 1000])
def test_a_class_is_never_predicted_where_the_head_had_not_seen_it(metric, unseen_rows):
    y, scores = gaussian_classes([0.6, 0.3, 0.1], 1000, seed=0)
    scores[:unseen_rows, 2] = -1e30
    offsets = tune_offsets(metric, y, scores.astype(np.float32))
    assert np.abs(offsets).max() < 10


@pytest.mark.parametrize("metric", METRICS)
def test_constant_scores_give_finite_offsets(metric):
    assert np.isfinite(tune_offsets(metric, np.arange(100) % 2, np.full((100, 2), 0.5))).all()


def test_only_probabilities_are_rescaled_and_no_prediction_changes():
    _, logits = gaussian_classes([0.6, 0.3, 0.1], 100, seed=0)
    assert offset_scale(logits) is logits
    scores = np.c_[softmax(logits, axis=1), np.full(100, -1e30)].astype(np.float32)
    scaled = offset_scale(scores)
    assert np.array_equal(scaled.argsort(axis=1), scores.argsort(axis=1))
    assert scaled[:, 0] - scaled[:, 1] == pytest.approx(logits[:, 0] - logits[:, 1], rel=0.01, abs=0.01)
    assert (scaled[:, 3] == scores[:, 3]).all()
