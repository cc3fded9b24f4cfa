import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import slbench
from slbench.data.splits import SPLIT_KINDS, Outer, Split, Splits, assign_folds
from support.made_data import made_data
from support.samples import ring


@given(st.integers(3, 10), st.booleans())
def test_no_split_trains_or_tunes_on_what_its_outer_split_tests(count, in_time):
    time = np.arange(200) // 2 if in_time else None
    splits = assign_folds(made_data(np.arange(200) % 2, time=time), count=count)
    assert [outer.split.held_out for outer in splits.outer] == [(fold,) for fold in range(count)]
    for fold, outer in enumerate(splits.outer):
        assert fold not in outer.split.train
        for split, validating in outer.inner:
            assert validating in set(split.held_out) & set(outer.split.train)
            assert not {fold, validating} & set(split.train)


def from_the_middle(data, cap, count):
    """Tests each end of the file after training on its middle."""
    rows = np.arange(len(data))
    parts = np.array([0, -1, -2, 1], np.int8)[rows * 4 // len(data)]
    outer = [Outer(Split((-2, -1), (fold,)), [(Split((-2,), (-1,)), -1)]) for fold in (0, 1)]
    return Splits(rows, parts, rows.astype(np.int32), outer, extrapolates=True)


def test_a_kind_of_split_is_one_function(inline, monkeypatch):
    monkeypatch.setattr("slbench.data.splits.SPLIT_KINDS", [from_the_middle, *SPLIT_KINDS])
    table = ring(200)[["a", "b"]].assign(y=lambda rows: rows.a + np.sin(3 * rows.b))
    report = slbench.run("raw", table, target="y", heads=[LinearRegression(), "knn"], progress=False)
    plain = LinearRegression().fit(table[["a", "b"]][50:150], table.y[50:150])
    expected = [plain.score(end[["a", "b"]], end.y) for end in (table[:50], table[150:])]
    [result] = report.results
    np.testing.assert_allclose(result.cell.heads[result.cell.summary.linear_head].folds, expected, atol=1e-4)
    assert report.predictions().row.tolist() == [*range(1, 51), *range(151, 201)]
