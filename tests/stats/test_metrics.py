import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from slbench.stats.metrics import recall_by_class, score

seeds = st.integers(0, 2**31)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(1, 40), st.integers(2, 12), seeds)
def test_class_metrics_equal_scikit_learn_even_with_classes_missing(rows, classes, seed):
    y, predicted = np.random.RandomState(seed).randint(classes, size=(2, rows))
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced-accuracy": metrics.balanced_accuracy_score(y, predicted),
        "macro-f1": metrics.f1_score(y, predicted, average="macro", zero_division=0),
    }
    assert {name: score(name, y, predicted.astype(np.int8)) for name in expected} == pytest.approx(expected)


@given(st.integers(2, 50), st.sampled_from([1e-200, 1.0, 1e200]), seeds)
def test_r2_equals_scikit_learn_at_any_scale(rows, scale, seed):
    y, predicted = np.random.RandomState(seed).normal(size=(2, rows))
    assert score("r2", y * scale, predicted * scale) == pytest.approx(metrics.r2_score(y, predicted))


@given(st.integers(2, 6), seeds)
def test_auc_equals_scikit_learn_with_ties(classes, seed):
    random = np.random.RandomState(seed)
    y = np.r_[np.arange(classes), random.randint(classes, size=40)]
    votes = random.multinomial(8, np.ones(classes) / classes, size=len(y)) / 8
    expected = metrics.roc_auc_score(y, votes[:, 1] if classes == 2 else votes, multi_class="ovr")
    assert score("roc-auc", y, votes.astype(np.float32)) == pytest.approx(expected)


def test_binary_auc_reads_the_difference_of_decision_values():
    random = np.random.RandomState(0)
    y, logits = random.randint(2, size=50), random.normal(size=(50, 2))
    assert score("roc-auc", y, logits) == pytest.approx(metrics.roc_auc_score(y, logits[:, 1] - logits[:, 0]))


def test_auc_skips_a_class_with_no_rows_and_gives_an_untrained_one_a_half():
    scores = np.float32([[0.9, 0.0, -1e30], [0.8, 0.0, -1e30], [0.1, 1.0, -1e30]])
    assert score("roc-auc", np.array([0, 0, 2]), scores) == (1 + 0.5) / 2


def test_degenerate_folds_have_finite_scores():
    assert score("roc-auc", np.array([1, 1]), np.eye(2)) == 0.5
    constant = np.full(3, 0.1)
    assert score("r2", constant, constant.astype(np.float32)) == 1
    assert score("r2", constant, constant + 1) == 0


def test_recall_equals_scikit_learn():
    y, predicted = np.random.RandomState(0).randint(3, size=(2, 50))
    expected = dict(zip("abc", metrics.recall_score(y, predicted, average=None), strict=True))
    assert recall_by_class(y, predicted, list("abc")) == pytest.approx(expected)
