import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from slbench.data.units import duplicate_sets, join, renumber
from support.made_data import made_data


def sets_of(rows, columns, **fields):
    return duplicate_sets(made_data(np.zeros(rows), columns, **fields)).tolist()


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=1, max_size=60))
def test_join_finds_the_connected_components(pairs):
    first, second = np.array(pairs).T
    linked = (first[:, None] == first) | (second[:, None] == second)
    assert np.array_equal(join(first, second), renumber(connected_components(linked)[1]))


def test_join_follows_a_long_shuffled_chain():
    rows = np.random.RandomState(0).permutation(20_000)
    assert not join(rows // 2, (rows + 1) // 2).any()


@given(st.integers(0, 2**31))
def test_equal_rows_are_those_that_pandas_finds(seed):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame(
        {
            "number": random.choice([0.0, -0.0, np.nan, 1.5, 2.5], 60),
            "category": pd.Categorical(random.choice(np.array([*"abcdefgh", None]), 60)),
            "date": pd.to_datetime(random.choice([*range(9), np.nan], 60), unit="D"),
            "text": pd.array(random.choice(np.array([*"ijklmnop", None]), 60), dtype="string"),
        }
    )
    frame = frame.iloc[random.randint(60, size=100)].reset_index(drop=True)
    expected = frame.groupby(list(frame), dropna=False, observed=True).ngroup()
    assert sets_of(100, frame) == renumber(expected.to_numpy()).tolist()


def test_equal_texts_are_duplicates_whatever_the_other_columns():
    texts = ["Große  Freude.", "grosse freude .", "other", "OTHER\t"]
    assert sets_of(4, {"x": [1.0, 2.0, 3.0, 4.0]}, texts=texts) == [0, 0, 1, 1]


def test_blank_texts_leave_it_to_the_other_columns():
    assert sets_of(3, {}, texts=["", " ", "a"]) == [0, 1, 2]
    x = np.arange(201) % 200 + 0.5
    assert sets_of(201, {"x": x}, texts=[""] * 201) == [*range(200), 0]


def test_vectors_count_as_inputs():
    vectors = np.random.RandomState(0).normal(size=(200, 3))[[*range(200), 0, 1]]
    assert sets_of(202, {"x": [0.0] * 201 + [1.0]}, vectors=vectors) == [*range(200), 0, 200]


def test_without_inputs_there_are_no_duplicates():
    assert sets_of(3, {}) == [0, 1, 2]


def test_a_grid_is_exempt_once_a_tenth_is_filled():
    for levels, sets in [(10, 20), (11, 11)]:
        diagonal = np.tile(np.arange(levels), 2) / 2
        assert len(set(sets_of(2 * levels, {"a": diagonal, "b": diagonal}))) == sets


def test_a_lone_continuous_column_is_no_grid():
    values = np.tile(np.arange(150.0), 2)
    assert len(set(sets_of(300, {"x": values / 7}))) == 150
    assert len(set(sets_of(300, {"x": values}))) == 300
