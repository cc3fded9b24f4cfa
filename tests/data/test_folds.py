from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slbench import InputError
from slbench.data.splits import assign_folds
from slbench.data.units import random_keys
from slbench.stats.metrics import folds_fingerprint
from support.made_data import made_data

seeds = st.integers(0, 2**31)


def shuffled_classes(counts, seed=0):
    return np.random.RandomState(seed).permutation(np.repeat(np.arange(len(counts)), counts))


def table(rows, columns):
    return pd.crosstab(rows, columns).to_numpy()


def is_whole(labels, folds):
    return (np.count_nonzero(table(labels, folds), axis=1) == 1).all()


def test_keys_are_splitmix64():
    # The generator's published first outputs for seed 1234567.
    assert random_keys(2, stream=1234567 - 42).tolist() == [6457827717110365317, 3203168211198807973]


def test_folds_never_move():
    """Suites pin these folds: a change here is a new version of every protocol."""
    random = np.random.RandomState(0)
    y, values = random.randint(3, size=600), random.randint(200, size=600) / 4
    groups, time = random.randint(150, size=600), random.randint(90, size=600)
    cases = {
        "classes": (made_data(y), None),
        "values": (made_data(values), None),
        "capped": (made_data(y), 200),
        "groups": (made_data(y, groups=groups), None),
        "capped groups": (made_data(values, groups=groups), 200),
        "time": (made_data(y, time=time), 300),
    }
    found = {}
    for name, (data, rows) in cases.items():
        layout = assign_folds(data, rows)
        found[name] = folds_fingerprint(layout.kept, layout.folds, layout.units)[:12]
    assert found == {
        "classes": "018631e5644e",
        "values": "df0ed66879b4",
        "capped": "be6f7e442c65",
        "groups": "3b7dd567bb97",
        "capped groups": "03e5521fa780",
        "time": "879af698d64f",
    }


@given(st.lists(st.integers(5, 60), min_size=4, max_size=9), seeds)
def test_classes_and_folds_are_level_to_a_row(counts, seed):
    y = shuffled_classes(counts, seed)
    layout = assign_folds(made_data(y))
    assert np.ptp(table(y, layout.folds), axis=1).max() <= 1
    assert np.ptp(np.bincount(layout.folds, minlength=5)) <= 1
    assert (layout.folds.dtype, layout.units.dtype, layout.notes) == (np.int8, np.int32, ())
    assert layout.kept.tolist() == layout.units.tolist() == list(range(len(y)))


def test_folds_do_not_follow_the_order_of_rows():
    folds = assign_folds(made_data(np.repeat([0, 1], 2500))).folds
    for lag in (1, 5):
        assert np.mean(folds[lag:] == folds[:-lag]) == pytest.approx(0.2, abs=0.03)


def test_regression_is_stratified_on_deciles():
    y = np.random.RandomState(0).lognormal(size=1000)
    assert (table(pd.qcut(y, 10, labels=False), assign_folds(made_data(y)).folds) == 20).all()


@pytest.mark.parametrize("rare", [-1.0, 1.0])
def test_rare_values_beside_a_common_one_are_spread(rare):
    y = np.where(shuffled_classes([490, 10]), rare, 0.0)
    assert table(y == rare, assign_folds(made_data(y)).folds)[1].tolist() == [2] * 5


@given(st.integers(25, 200), seeds)
def test_groups_stay_whole_and_classes_stay_even(count, seed):
    random = np.random.RandomState(seed)
    groups, y = random.randint(count, size=800), random.choice(3, size=800, p=[0.6, 0.3, 0.1])
    layout = assign_folds(made_data(y, groups=groups))
    assert is_whole(groups, layout.folds)
    assert is_whole(groups, layout.units)
    assert np.abs(table(y, layout.folds) / np.bincount(y)[:, None] - 0.2).max() < 0.07


def test_many_small_groups_are_even_too():
    random = np.random.RandomState(0)
    groups, y = random.randint(10_000, size=30_000), random.choice(3, size=30_000, p=[0.8, 0.19, 0.01])
    folds = assign_folds(made_data(y, groups=groups)).folds
    assert is_whole(groups, folds)
    assert np.abs(table(y, folds) / np.bincount(y)[:, None] - 0.2).max() < 0.01


def test_five_groups_get_a_fold_each_and_uneven_folds_are_noted():
    groups = np.repeat(np.arange(5), [300, 10, 10, 10, 10])
    layout = assign_folds(made_data(groups * 1.0, groups=groups))
    assert sorted(np.bincount(layout.folds)) == [10, 10, 10, 10, 300]
    assert layout.notes == ("The folds are uneven: one holds 88% of the rows.",)


def test_a_huge_group_still_shares_its_fold_with_every_class():
    groups = np.r_[np.zeros(600, dtype=int), 1 + np.arange(200) // 10]
    y = np.where(groups > 15, 1, 0)
    assert table(y, assign_folds(made_data(y, groups=groups)).folds).all()


def test_duplicates_and_groups_are_joined_transitively():
    texts = [f"text {row}" for row in range(100)]
    texts[2], texts[4] = "TEXT  1", " text 3\n"
    layout = assign_folds(made_data(np.arange(100) % 2, texts=texts, groups=np.arange(100) // 2))
    assert layout.units[:8].tolist() == [0, 0, 0, 0, 0, 0, 1, 1]
    assert is_whole(layout.units, layout.folds)
    assert layout.notes == ("2 rows repeat an earlier row's text; copies stay in one fold.",)


@given(st.integers(100, 999), seeds)
def test_a_cap_is_exact_and_keeps_the_shares(rows, seed):
    y = shuffled_classes([700, 200, 100], seed)
    kept = assign_folds(made_data(y), rows).kept
    assert len(kept) == rows
    assert (np.diff(kept) > 0).all()
    assert np.abs(np.bincount(y[kept]) - np.bincount(y) * rows / 1000).max() <= 1


def test_a_cap_above_the_rows_changes_nothing():
    data = made_data(shuffled_classes([50, 50]))
    assert np.array_equal(assign_folds(data, 5000).folds, assign_folds(data).folds)


@given(seeds)
def test_a_cap_takes_groups_whole(seed):
    random = np.random.RandomState(seed)
    groups = random.randint(400, size=1000)
    kept = assign_folds(made_data(random.normal(size=1000), groups=groups), 300).kept
    assert len(kept) == 300 == np.isin(groups, groups[kept]).sum()


def test_groups_too_large_for_a_capped_fold_are_thinned():
    groups = np.arange(6000) // 1000
    layout = assign_folds(made_data(np.arange(6000) % 2, groups=groups), 600)
    assert len(layout.kept) == 600
    assert np.bincount(groups[layout.kept], minlength=6).min() > 70
    assert is_whole(groups[layout.kept], layout.folds)


@given(st.integers(7, 300), st.sampled_from([None, 250]), seeds)
def test_blocks_of_time_are_consecutive(times, rows, seed):
    random = np.random.RandomState(seed)
    time = random.randint(times, size=500)
    layout = assign_folds(made_data(random.normal(size=500), time=time), rows)
    time = time[layout.kept]
    assert len(time) == (rows or 500)
    for labels in (layout.folds, layout.units):
        spans = pd.Series(time).groupby(labels).agg(["min", "max"]).sort_values("min")
        assert (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all()
    assert pd.unique(layout.folds[np.argsort(time)]).tolist() == [-2, -1, 0, 1, 2, 3, 4]
    assert is_whole(layout.units, layout.folds)


def test_a_crowded_moment_leaves_the_other_blocks_even():
    time = np.r_[np.zeros(400, dtype=int), 1 + np.arange(600)]
    layout = assign_folds(made_data(np.arange(1000) % 2, time=time))
    assert np.bincount(layout.folds + 2).tolist() == [400] + [100] * 6
    assert len(np.unique(layout.units[layout.folds == 0])) == 10


def test_with_time_a_group_ends_with_its_first_block():
    groups = np.arange(700) // 6
    layout = assign_folds(made_data(np.arange(700) % 2, time=np.arange(700), groups=groups))
    assert is_whole(groups[layout.kept], layout.folds)
    assert is_whole(groups[layout.kept], layout.units)
    assert np.array_equal(layout.folds, layout.kept // 100 - 2)
    assert layout.notes == ("Rows left out because their group began in an earlier block of time: 12.",)


def test_with_time_duplicates_are_noted_and_time_decides():
    data = made_data(np.arange(700) % 2, {"x": np.arange(700) % 699 + 0.5}, time=np.arange(700))
    layout = assign_folds(data)
    assert layout.folds[[0, -1]].tolist() == [-2, 4]
    assert layout.notes == ("1 row repeats another row's inputs; time alone decides the folds.",)


ROW = np.arange(200)


@pytest.mark.parametrize(
    ("data", "rows", "message"),
    [
        (made_data(ROW[:12] % 2), None, "There are 12 rows"),
        (made_data(ROW % 2), 3, "A cap of 3 rows"),
        (made_data(ROW % 2, groups=ROW // 50), None, "4 separate groups"),
        (made_data(ROW % 2, {}, texts=["a", "b"] * 100), None, "2 distinct rows"),
        (made_data(shuffled_classes([98, 2])), None, 'Class "c1" has 2 rows; five folds need 5'),
        (made_data(ROW // 170, groups=ROW // 10), None, 'Class "c1" has only 3 separate groups'),
        (made_data(shuffled_classes([990, 10])), 100, 'Class "c1" keeps 1 row of 100'),
        (made_data(ROW * 1.0, groups=np.minimum(ROW, 4)), None, "under 2 rows"),
        (made_data(ROW % 2, time=ROW // 40), None, "5 distinct times"),
        (made_data(ROW // 100, time=ROW), None, "one value throughout the earliest"),
        (made_data(ROW % 2, time=ROW, groups=ROW % 10), None, "groups run across time"),
        (made_data(shuffled_classes([500, 499, 1]), time=np.arange(1000)), 100, 'Class "c2" has no row'),
    ],
)
def test_impossible_folds_are_refused_in_one_line(data, rows, message):
    with pytest.raises(InputError, match=message) as refusal:
        assign_folds(data, rows)
    assert "\n" not in str(refusal.value)


def test_a_class_is_named_without_its_control_characters():
    data = replace(made_data(shuffled_classes([990, 10])), classes=("usual", "two\nlines\x1b[2J"))
    with pytest.raises(InputError, match="two lines") as refusal:
        assign_folds(data, 100)
    assert str(refusal.value).isprintable()
