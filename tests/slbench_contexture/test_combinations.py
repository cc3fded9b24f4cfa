"""Every context works with every learner, and meets the harness's rules."""

import json

import numpy as np
import pytest

from slbench_contexture.learners import KISE, SVME, BalancedMSE, Exact, NonContrastive, SpectralContrastive

WORDS = [
    "rbf",
    "laplace",
    "knn",
    "masked-rbf",
    "masked-knn",
    "guided-rbf",
    "guided-laplace",
    "scarf",
    "cutmix",
]
WORDS += ["labels", "teacher", "knn-then-labels", "cutmix-then-rbf", "rbf-and-teacher", "scarf-vs-labels"]
LEARNERS = [Exact, SVME, KISE, SpectralContrastive, NonContrastive, BalancedMSE]


def small(learner, word):
    training = {} if learner is Exact else {"steps": 3, "hidden": 8}
    return learner(word, dimension=4, landmarks=50, random_state=0, **training)


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_rows_features_are_its_own(learner, word):
    rng = np.random.default_rng(0)
    # Ties, a rare category and a constant column.
    X = np.column_stack([rng.integers(4, size=(80, 3)), np.arange(80) == 0, np.ones(80)]).astype(np.float32)
    y = (X[:, 0] + X[:, 1] > 3).astype(int)
    fitted = small(learner, word)
    features = fitted.fit_transform(X, y)
    assert features.std() > 0
    assert fitted.transform(X[5:6]) == pytest.approx(features[5:6], abs=1e-6)
    assert np.isfinite(fitted.transform(X[:2] * 1e9)).all()
    assert "spectrum" in json.dumps(fitted.diagnostics(X, y), allow_nan=False)


@pytest.mark.parametrize("word", ["rbf", "knn", "guided-rbf", "scarf", "labels", "teacher", "rbf-vs-labels"])
@pytest.mark.parametrize("learner", [Exact, SVME, NonContrastive])
def test_constant_data_gives_constant_features(learner, word):
    X, y = np.ones((12, 2)), np.zeros(12)
    fitted = small(learner, word)
    assert np.array_equal(fitted.fit_transform(X, y), np.zeros((12, 1)))
    assert fitted.diagnostics(X, y)["dimension"] == 0


@pytest.mark.parametrize("word", ["rbf", "masked-knn", "cutmix"])
def test_a_label_free_context_ignores_labels(word):
    X = np.random.default_rng(0).normal(size=(60, 3))
    assert np.array_equal(small(Exact, word).fit_transform(X, X[:, 0]), small(Exact, word).fit_transform(X))
