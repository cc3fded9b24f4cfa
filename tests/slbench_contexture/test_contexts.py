import tracemalloc

import numpy as np
import pytest
import xgboost
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from slbench import InputError
from slbench_contexture import contexts
from slbench_contexture.contexts import (
    KNN,
    RBF,
    SCARF,
    CutMix,
    Labels,
    Laplace,
    Mapped,
    Masked,
    Table,
    Teacher,
)
from slbench_contexture.diagnostics import cca
from slbench_contexture.learners import Exact
from support.oracles import bits, sample

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 5))
CLASSES = np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.8]) * 2


def singular_values(context, X, y=None):
    return np.sqrt(Exact(context, random_state=0).fit(X, y).spectrum_)


def test_rbf_on_two_points():
    assert singular_values(RBF(1.3, relative=False), [[0.0], [1.0]]) == pytest.approx([np.tanh(0.65)])


@pytest.mark.parametrize(("kind", "metric"), [(RBF, "sqeuclidean"), (Laplace, "cityblock")])
def test_kernels_follow_their_formula_in_any_units(kind, metric):
    distances = cdist(X, X, metric)
    kernel = np.exp(-2 * distances / distances.mean())
    context, moved = kind(2), 1e3 * X + 1e9
    context.prepare(sample(moved))
    expected = (kernel / kernel.sum(axis=1, keepdims=True))[:, context.landmarks_]
    assert context.conditional(moved) == pytest.approx(expected)
    assert context.conditional(moved[:1] * 1e6).sum() == pytest.approx(1), "a far row does not underflow"


def test_knn_on_a_ring():
    angles = 2 * np.pi * np.arange(10) / 10
    expected = np.sort(np.abs(1 + 2 * np.cos(angles[1:])) / 3)[::-1]
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    assert singular_values(KNN(3), ring) == pytest.approx(expected)
    assert singular_values(KNN(2), ring) == pytest.approx(expected), "tied neighbours are all taken"


@pytest.mark.parametrize("context", [RBF(), KNN(10)])
def test_a_mask_that_hides_nothing_changes_nothing(context):
    assert singular_values(Masked(context, 0, 2), X)[:20] == pytest.approx(singular_values(context, X)[:20])


def test_a_mask_hides_its_share():
    # A is any state that agrees on the bit shown, so each bit has s = the share of masks that show it.
    values = singular_values(Masked(KNN(1), hidden=0.5, masks=200), bits(2))
    assert values == pytest.approx([0.5, 0.5], abs=0.08)
    assert values.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", [SCARF, CutMix])
def test_corruption_of_independent_bits(kind):
    values = singular_values(kind(0.4, draws=2000, resolution=1000), bits(3))
    assert values == pytest.approx([0.6] * 3 + [0.36] * 3 + [0.216], abs=0.04)


def test_scarf_draws_from_the_range_and_cutmix_from_the_values():
    column = np.array([[0.0]] * 9 + [[10.0]])
    draws = {}
    for context in (SCARF(1), CutMix(1)):
        context.prepare(sample(column))
        draws[type(context)] = np.array([context.fixed_view(column, draw)[0, 0] for draw in range(500)])
    assert draws[SCARF].mean() == pytest.approx(5, abs=0.4)
    assert set(draws[CutMix]) == {0, 10}
    assert draws[CutMix].mean() == pytest.approx(1, abs=0.4)


def test_the_label_kernel():
    root = Labels().fit_root(sample(X, CLASSES))
    kernel = np.equal.outer(CLASSES, CLASSES) * len(X) / np.bincount(CLASSES)[CLASSES]
    assert 1 + root @ root.T == pytest.approx(kernel)
    assert singular_values(Labels(), X, CLASSES) == pytest.approx([1, 1])
    assert singular_values(Labels(), X, X[:, 0]) == pytest.approx([1])


def test_task_overrides_the_type_of_the_labels():
    assert Exact("labels", task="regression").fit_transform(X, CLASSES).shape[1] == 1
    assert Exact("labels", task="classification").fit_transform(X, CLASSES.astype(float)).shape[1] == 2


@pytest.mark.parametrize("word", ["labels", "rbf-and-labels"])
def test_training_features_are_no_copy_of_the_labels(word):
    noise = np.random.default_rng(1).normal(size=len(X))
    assert cca(Exact(word, dimension=3, random_state=0).fit_transform(X, noise), noise[:, None]) < 0.5


def test_boosting_rounds_add_up_to_the_model():
    y = (CLASSES > 0).astype(int)
    rounds = contexts.BoostingRounds(rounds=10).fit(X, y).transform(X)
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=5, learning_rate=0.1, n_jobs=1).fit(X, y)
    assert np.ptp(rounds.sum(axis=1) - model.predict(X, output_margin=True)) < 1e-4


def test_a_teacher_is_a_projection_on_its_outputs():
    model = contexts.BoostingRounds(rounds=4)
    rank = np.linalg.matrix_rank(np.cov(model.fit_transform(X, CLASSES).T), rtol=1e-6)
    assert singular_values(Teacher(model), X, CLASSES) == pytest.approx([1] * rank)
    features = Exact(Teacher(LinearDiscriminantAnalysis())).fit_transform(X, CLASSES)
    assert cca(features, LinearDiscriminantAnalysis().fit_transform(X, CLASSES)) == pytest.approx(1)


def test_the_gradient_metric_finds_the_direction_that_matters():
    points = np.random.default_rng(0).normal(size=(500, 5))
    direction = np.array([1, -1, 0, 0, 0]) / np.sqrt(2)
    y = np.cos(2 * points @ direction)
    _, axes = np.linalg.eigh(contexts.GradientMetric(random_state=0).fit(points, y).stretch_)
    assert abs(axes[:, -1] @ direction) > 0.99
    weights = contexts.GradientMetric(diagonal=True, random_state=0).fit(points, y).stretch_
    assert weights[:2].min() > 1.5 * weights[2:].max()


def test_a_diagonal_metric_takes_no_memory_for_pairs_of_columns():
    wide = np.random.default_rng(0).normal(size=(30, 2000))
    tracemalloc.start()
    try:
        contexts.GradientMetric(diagonal=True, random_state=0).fit_transform(wide, wide[:, 0])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20 * wide.nbytes < 2000**2 * wide.itemsize


def test_a_map_that_needs_labels_makes_its_context_supervised():
    assert Masked(Mapped(LinearDiscriminantAnalysis(), RBF())).supervised
    assert not Mapped(contexts.Soften(), RBF()).supervised


def test_the_lazy_walk_on_a_cycle():
    cycle = np.roll(np.eye(6), 1, axis=1) + np.roll(np.eye(6), -1, axis=1)
    plain, lazy = contexts.graph(cycle, lazy=False), contexts.graph(cycle)
    assert singular_values(plain, plain.states) == pytest.approx([1, 0.5, 0.5, 0.5, 0.5])
    assert singular_values(lazy, lazy.states) == pytest.approx([0.75, 0.75, 0.25, 0.25])


def test_nodes_are_as_probable_as_their_degree():
    star = contexts.graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    assert star.marginal(star.states) == pytest.approx([0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (Table([[1, -1], [1, 1]]), "weights from 0 up"),
        (Table([[0, 0], [1, 1]]), "some in every row"),
        (Table(np.eye(2), [[0], [0]]), "2 different rows"),
        (Table(np.eye(2), [[0], [5]]), "none of the table's states"),
        (SCARF(rate=2), "rate must be"),
        (KNN(0), "neighbours must be"),
        ("rbf-then-rfb", "No context 'rfb'. Choose from: rbf"),
    ],
)
def test_bad_contexts_are_refused(context, message):
    with pytest.raises(InputError, match=message):
        Exact(context).fit([[0.0], [1.0]])
