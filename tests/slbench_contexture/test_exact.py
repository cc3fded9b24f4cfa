import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from slbench import InputError
from slbench_contexture.contexts import RBF, Conditional, Table
from slbench_contexture.learners import Exact, base
from support.oracles import A_FUNCTIONS, B_EIGENVALUES, B_FUNCTIONS, A, B, same_up_to_sign


class Given(Conditional):
    """A user's own context: each row is its own P(a|x)."""

    def conditional(self, X):
        return X


def test_oracle_a():
    learner = Exact(A, power=0)
    assert same_up_to_sign(learner.fit_transform(A.states), A_FUNCTIONS)
    assert learner.eigenvalues_ == pytest.approx([0.64, 0.25])


def test_oracle_b():
    learner = Exact(B, power=0)
    assert same_up_to_sign(learner.fit_transform(B.states), B_FUNCTIONS)
    assert learner.eigenvalues_ == pytest.approx(B_EIGENVALUES)


def test_nystrom_extends_a_users_context_to_a_new_point():
    conditionals = A.conditional(A.states)
    learner = Exact(Given(), power=0).fit(conditionals[[0, 0, 1, 2]])
    features = learner.transform(np.vstack([conditionals, np.full(4, 0.25)]))
    assert same_up_to_sign(features, np.vstack([A_FUNCTIONS, [-0.625, -(0.5**0.5)]]))


def test_a_users_context_must_give_probabilities():
    with pytest.raises(InputError, match="rows of probabilities"):
        Exact(Given()).fit(np.ones((3, 2)))


def test_power_one_gives_the_dual_kernel():
    features = Exact(A, power=1).fit_transform(A.states)
    kernel = [[1.64, 0.36, 0.36], [0.36, 2.14, 1.14], [0.36, 1.14, 2.14]]
    assert 1 + features @ features.T == pytest.approx(np.array(kernel))


@pytest.mark.parametrize(("power", "shrinkage"), [(1, 0.830508), (2, 0.705969)])
def test_ridge_on_a_power_kernel_shrinks_by_the_transformed_eigenvalue(power, shrinkage):
    features, y = Exact(B, power=power).fit_transform(B.states), B.states[:, 1]
    assert Ridge(alpha=8 * 0.1).fit(features, y).predict(features) == pytest.approx(shrinkage * y, abs=1e-6)


@given(st.integers(0, 10_000), st.integers(2, 7), st.integers(2, 7))
def test_equals_the_svd_of_any_table(seed, states, values):
    joint = np.random.default_rng(seed).dirichlet(np.ones(states * values)).reshape(states, values)
    p, q = joint.sum(axis=1), joint.sum(axis=0)
    left, singular, _ = np.linalg.svd(joint / np.sqrt(np.outer(p, q)), full_matrices=False)
    learner = Exact(Table(joint), power=0)
    features = learner.fit_transform(Table(joint).states)
    assert learner.eigenvalues_ == pytest.approx(singular[1:] ** 2)
    assert same_up_to_sign(features, left[:, 1:] / np.sqrt(p)[:, None], 1e-6)


def test_the_constant_is_removed_where_it_ties_with_others():
    table = Table(np.kron(np.eye(3), np.ones((2, 2))))
    learner = Exact(table, dimension=1)
    features = learner.fit_transform(table.states)
    assert learner.eigenvalues_ == pytest.approx([1, 1]), "a tie is never cut"
    assert features.mean(axis=0) == pytest.approx([0, 0], abs=1e-12)


def test_rows_beyond_the_cap_are_encoded_in_chunks_and_in_order(monkeypatch):
    X = np.random.default_rng(0).normal(size=(500, 1))
    learner = Exact(RBF(landmarks=40), dimension=3, rows=200, random_state=0)
    features = learner.fit_transform(X)
    assert abs(np.corrcoef(features[:, 0], X[:, 0])[0, 1]) > 0.95
    monkeypatch.setattr(base, "CHUNK", 7)
    assert learner.transform(X) == pytest.approx(features)


def test_a_linear_head_fits_a_curved_target_despite_a_wild_cell_and_rare_categories():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(-2, 2, (1200, 2)), rng.random((1200, 10)) < 0.01])
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    X[0, 0] = 30
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    learner = Exact(landmarks=300, random_state=0)
    head = Ridge(alpha=1e-3).fit(learner.fit_transform(X[:900]), y[:900])
    assert head.score(learner.transform(X[900:]), y[900:]) > 0.9


@pytest.mark.parametrize(
    "parameters",
    [
        {"dimension": 0},
        {"dimension": "many"},
        {"landmarks": 2.5},
        {"power": -1},
        {"association": 0},
        {"task": "auto"},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(InputError, match=f"^{next(iter(parameters))} must be"):
        Exact(**parameters).fit(np.eye(4))
