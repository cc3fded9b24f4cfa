import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from slbench.board.ranking import fold_interval, order
from slbench.stats.bootstrap import Estimate
from slbench.stats.ranking import Scores, against_reference, mean


def estimate(value, sd=0.01, seed=0):
    return Estimate(value, value + sd * np.random.default_rng(seed).normal(size=1000), rows=5000)


values = st.integers(0, 200).map(lambda step: 0.7 + step / 1000)
estimates = st.builds(estimate, values, st.sampled_from([0, 0.002, 0.02]), st.integers(0, 3))
boards = st.dictionaries(st.text("abc", max_size=3), estimates, max_size=10)
cells = st.builds(Scores.of_cell, estimates, estimates)


@given(boards, st.randoms())
def test_the_order_of_arrival_does_not_matter(board, random):
    shuffled = dict(random.sample(list(board.items()), len(board)))
    assert list(order(shuffled).items()) == list(order(board).items())


@given(boards, estimates)
def test_no_entry_can_reorder_the_others(board, newcomer):
    assert [name for name in order(board | {"new": newcomer}) if name != "new"] == list(order(board))


@given(boards)
def test_ranks_follow_scores_and_ties_follow_intervals(board):
    ranked = order(board)
    names, ranks = list(ranked), [place.rank for place in ranked.values()]
    assert [board[name].value for name in names] == sorted((e.value for e in board.values()), reverse=True)
    for at, name in enumerate(names):
        assert ranked[name].tied == (ranks.count(ranks[at]) > 1)
        if at:
            lead = (board[names[ranks[at - 1] - 1]] - board[name]).interval()[0]
            assert ranks[at] == (at + 1 if lead > 0 else ranks[at - 1])


def test_pairing_tells_apart_what_overlapping_intervals_cannot():
    assert order({"a": estimate(0.81), "b": estimate(0.80)})["b"] == (2, False)
    assert order({"a": estimate(0.81), "b": estimate(0.80, seed=1)})["b"] == (1, True)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_shortfall_is_the_gap_plus_what_was_lost(pairs):
    entry, reference = (Scores.over(side) for side in zip(*pairs, strict=True))
    beside = against_reference(entry, reference, 0.01)
    gap = np.mean([max(own.delta.value, 0) for own, _ in pairs])
    assert beside.shortfall.value == pytest.approx(gap + beside.lost.value)
    low, high = beside.shortfall.interval()
    assert low < beside.shortfall.value < high


def test_closed_needs_a_clear_gap():
    entry = Scores.of_cell(estimate(0.85), estimate(0.85))
    wide, narrow = (Scores.of_cell(estimate(0.8), estimate(top, seed=1)) for top in (0.9, 0.82))
    assert against_reference(entry, wide, 0.01).closed == pytest.approx(0.5)
    assert against_reference(entry, narrow, 0.01).closed is None


def test_the_interval_of_a_mean_shrinks_as_the_root_of_the_datasets():
    low, high = mean([estimate(0.8, seed=seed) for seed in range(4)]).interval()
    assert (high - low) / 2 == pytest.approx(1.25 * 1.96 * 0.01 / 2, rel=0.1)


@pytest.mark.parametrize("k", [3, 5, 10])
def test_the_fold_interval_is_students_with_the_correction(k):
    first, second = np.random.default_rng(0).random((2, k))
    scale = stats.sem(first - second) * np.sqrt(1 + k / (k - 1))
    assert fold_interval(first, second) == pytest.approx(
        stats.t.interval(0.95, k - 1, (first - second).mean(), scale)
    )
