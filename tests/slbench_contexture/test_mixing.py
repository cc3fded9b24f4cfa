import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from slbench import InputError
from slbench_contexture.contexts import Convex, Convolution, Minimax, Table
from slbench_contexture.diagnostics import cca
from slbench_contexture.learners import Exact, concatenation
from support.oracles import A, bits, flips

FIRST, SECOND = flips(0.9, 0.5), flips(0.6, 0.8)


def spectrum(context, X):
    return Exact(context).fit(X).spectrum_


def test_convolution_of_bit_flips():
    assert spectrum(Convolution([FIRST, SECOND]), bits(2)) == pytest.approx(
        [0.236196, 0.04, 0.009448], abs=1e-6
    )
    first, second = np.array([0.81, 0.25, 0.2025]), np.array([0.36, 0.64, 0.2304])
    assert spectrum(Convolution([FIRST, SECOND, FIRST]), bits(2)) == pytest.approx(first**3 * second**2)


def test_convolution_depends_on_order():
    other = Table(np.array([[8, 1, 1], [0, 4, 1], [2, 0, 3]]) / 20)
    assert spectrum(Convolution([A, other]), A.states) == pytest.approx([0.153316, 0.021640], abs=1e-6)
    assert spectrum(Convolution([other, A]), A.states) == pytest.approx([0.137420, 0.019556], abs=1e-6)


def test_a_convex_combination_averages_the_dual_kernels():
    assert spectrum(Convex([FIRST, SECOND]), bits(2)) == pytest.approx([0.585, 0.445, 0.21645])
    assert spectrum(Convex([FIRST, SECOND], [3, 1]), bits(2))[0] == pytest.approx(0.75 * 0.81 + 0.25 * 0.36)
    with pytest.raises(InputError, match="weights must be 2 numbers"):
        spectrum(Convex([FIRST, SECOND], [1]), bits(2))


def test_minimax_weights():
    mixture = Minimax([flips(0.8**0.5, 0.2**0.5), flips(0.1**0.5, 0.5**0.5)], dimension=1)
    learner = Exact(mixture, dimension=1)
    features = learner.fit_transform(bits(2))
    assert learner.context_.weights_ == pytest.approx([0.4, 0.6])
    assert learner.context_.ratio_trace_ == pytest.approx(0.38)
    # The top eigenvalue ties there. Both functions are kept, so the span holds the minimax encoder.
    assert features.shape[1] == 2
    assert cca(features, bits(2) @ np.sqrt([[0.3], [0.7]])) == pytest.approx(1)


def test_minimax_matches_a_search_where_the_contexts_do_not_commute():
    rng = np.random.default_rng(3)
    walks = [sum(np.eye(6)[rng.permutation(6)] * weight for weight in (6, 2, 1)) / 9 for _ in range(2)]
    first, second = (walk @ walk.T - 1 / 6 for walk in walks)
    grid = np.linspace(0, 1, 1001)
    sums = [np.linalg.eigvalsh(w * first + (1 - w) * second)[-2:].sum() for w in grid]
    found = Exact(Minimax([Table(walk) for walk in walks], 2)).fit(Table(walks[0]).states).context_
    assert 0 < found.weights_[0] < 1
    assert found.weights_[0] == pytest.approx(grid[np.argmin(sums)], abs=0.005)
    assert found.ratio_trace_ == pytest.approx(min(sums), abs=1e-4)


def test_concatenation_serves_a_task_that_neither_part_does():
    parts, y = [Exact(FIRST, dimension=1), Exact(SECOND, dimension=1)], bits(2).sum(axis=1)
    scores = []
    for encoder in (*parts, concatenation(*parts)):
        features = encoder.fit_transform(bits(2))
        scores.append(LinearRegression().fit(features, y).score(features, y))
    assert scores == pytest.approx([0.5, 0.5, 1])
