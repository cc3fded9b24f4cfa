import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slbench
from slbench.tables.wild import learn_screen, screened
from support.components import specs

ORDINARY = {
    "heights": lambda random, rows: random.normal(170, 9, rows).round(1),
    "centred": lambda random, rows: random.normal(size=rows),
    "ages": lambda random, rows: random.integers(18, 80, rows),
    "ratings": lambda random, rows: random.integers(1, 6, rows),
    "skewed": lambda random, rows: random.gamma(4, 5, rows).round(2),
    "sparse counts": lambda random, rows: random.poisson(0.5, rows),
}
HONEST = ORDINARY | {
    "incomes": lambda random, rows: random.lognormal(10, 1, rows).round(),
    "power law": lambda random, rows: 1 + random.pareto(1.5, rows),
    "returns": lambda random, rows: random.standard_t(3, rows).round(3),
    "capped at nines": lambda random, rows: random.lognormal(6, 0.8, rows).round().clip(0, 999),
    "capped at a round number": lambda random, rows: random.lognormal(6, 0.8, rows).round().clip(0, 1000),
    "zeros far below": lambda random, rows: (
        random.normal(120, 10, rows).round() * (random.random(rows) > 0.05)
    ),
    "claims": lambda random, rows: random.lognormal(7, 1.2, rows).round(2) * (random.random(rows) < 0.1),
    "word counts": lambda random, rows: random.negative_binomial(0.1, 0.1, rows),
    "doses": lambda random, rows: 10.0 ** random.integers(-4, 4, rows),
    "doublings": lambda random, rows: 2 ** random.integers(12, size=rows),
    "prices": lambda random, rows: 100 * random.integers(1, 40, rows) - 1,
    "rounded when large": lambda random, rows: [
        round(price, -3 if price > 2e4 else 0) for price in random.lognormal(9, 0.6, rows)
    ],
    "four digits": lambda random, rows: [float(f"{size:.4g}") for size in random.lognormal(5.5, 0.6, rows)],
    "two clusters": lambda random, rows: random.normal(10, 1, rows) + 90 * (random.random(rows) < 0.3),
    "logarithms of zero": lambda random, rows: np.log(
        0.01 + random.lognormal(4, 0.7, rows) * (random.random(rows) < 0.7)
    ),
    "changes": lambda random, rows: random.normal(2, 2, rows).round(),
    "one usual size": lambda random, rows: random.choice([51, 73, 74], rows, p=[0.9, 0.05, 0.05]),
    "a rare flag": lambda random, rows: 1000 * (random.random(rows) < 0.02),
}


def column(kind, rows, seed=0):
    return np.array(HONEST[kind](np.random.default_rng(seed), rows), float)


def wild_rows(values, classes=False):
    screen = learn_screen(values, classes)
    return np.flatnonzero(screen.is_code(values) | screen.is_slip(values)).tolist()


@pytest.mark.parametrize("kind", HONEST)
def test_honest_columns_are_seldom_touched(kind):
    """A rule that catches anything must now and then catch the end of a heavy tail."""
    lost = [len(wild_rows(column(kind, rows, seed))) for rows in (60, 300, 2000) for seed in range(20)]
    assert np.count_nonzero(lost) <= 2
    assert max(lost) <= 3


@pytest.mark.parametrize("code", [-999, -200, 9999, 1e6, -999.25, 65535, -32768, 1e30])
@pytest.mark.parametrize("kind", ORDINARY)
def test_a_far_code_is_found_in_one_cell_or_in_many(kind, code):
    for rows, count in [(60, 1), (60, 2), (60, 24), (1000, 1), (1000, 50), (1000, 400)]:
        values = column(kind, rows)
        values[:count] = code
        assert learn_screen(values).codes == (code,)
        assert wild_rows(values) == [*range(count)]


@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("ages", [-1]),
        ("ages", [-9, -8, -7]),
        ("ages", [-999, 998, 999]),
        ("ages", [255]),
        ("heights", [-273.15]),
        ("ratings", [-9]),
        ("ratings", [98, 99]),
        ("word counts", [-1]),
        ("incomes", [9999]),
    ],
)
def test_a_near_code_is_found_where_it_repeats(kind, codes):
    values = column(kind, 1000)
    values[:60] = np.resize(codes, 60)
    assert list(learn_screen(values).codes) == codes


def test_a_code_may_fill_most_of_a_column():
    assert learn_screen(np.r_[np.full(960, 999.0), np.arange(40) % 20]).codes == (999,)


@pytest.mark.parametrize("count", [1, 3, 10])
@pytest.mark.parametrize(
    ("kind", "factor"),
    [*(("heights", factor) for factor in (10, 100, 1000, 0.1, 0.01)), ("ages", 100), ("skewed", 1000)],
)
def test_slipped_points_are_found_and_nothing_else(kind, factor, count):
    for rows in (60 * count, 2000):
        values = column(kind, rows)
        values[:count] *= factor
        assert wild_rows(values) == [*range(count)]


def test_a_slip_in_a_skewed_column_is_told_by_its_digits():
    clean = np.random.default_rng(0).lognormal(3, 0.6, 1000).round(2)
    slipped = 10 * clean[np.abs(clean - 0.28 * clean.max()).argmin()]
    assert wild_rows(np.r_[slipped, clean]) == [0]
    assert wild_rows(np.r_[slipped + 0.03, clean]) == []


@pytest.mark.parametrize(("kind", "value"), [("centred", 123.456), ("ratings", 47), ("sparse counts", 4321)])
def test_a_value_beyond_all_sense_needs_no_look(kind, value):
    for rows in (60, 1000):
        assert wild_rows(np.r_[value, column(kind, rows)]) == [0]


def test_numbers_that_name_classes_have_codes_and_no_scale():
    labels = np.resize([1.0, 2, 3, 4], 200)
    assert wild_rows(np.r_[-999, labels], classes=True) == [0]
    assert wild_rows(np.r_[np.full(5, 4170), 300, labels], classes=True) == []
    assert wild_rows(np.resize([-1.0, 0, 1], 200), classes=True) == []


def test_wild_cells_become_missing_and_indicators_keep_what_they_said():
    few, many = column("heights", 300), column("heights", 300, seed=1)
    few[:3], many[10:20] = [-999, -999, 1725], 10 * many[10:20]
    frame = pd.DataFrame({"few": few, "many": many, "few is -999": "text"}, np.arange(300) + 7)
    found = screened(frame, {"few": learn_screen(few), "many": learn_screen(many)})
    assert list(found) == [*frame, "few is -999_", "many is far out"]
    marked = found.isna().assign(**found.iloc[:, 3:])
    rows = [np.flatnonzero(marked[name]).tolist() for name in marked]
    assert rows == [[0, 1, 2], [*range(10, 20)], [], [0, 1], [*range(10, 20)]]
    pd.testing.assert_frame_equal(found.iloc[20:, :3], frame[20:])
    assert frame.notna().all(axis=None)


CELLS = st.one_of(
    st.sampled_from([0, 1, -1, -999, 9999, np.nan]), st.integers(-50, 50), st.floats(-1e30, 1e30, width=64)
)


@pytest.mark.filterwarnings("error")
@given(st.sampled_from(list(HONEST)), st.integers(0, 120), st.lists(CELLS, max_size=40), st.booleans())
def test_any_column_keeps_its_zeros_and_is_judged_in_any_order_and_cell_by_cell(kind, rows, cells, classes):
    values = np.r_[column(kind, rows), np.array(cells, float)]
    screen = learn_screen(values, classes)
    assert learn_screen(np.r_[np.nan, values[::-1]], classes) == screen
    codes, slips = screen.is_code(values), screen.is_slip(values)
    assert not (codes & slips).any()
    assert not (codes | slips)[np.isnan(values) | (values == 0)].any()
    assert slips.sum() <= 0.25 * len(values)
    assert slips.tolist() == [screen.is_slip(np.array([value]))[0] for value in values]


@given(st.sampled_from(["heights", "ages", "centred"]), st.integers(0, 999), st.integers(60, 500), st.data())
def test_a_thousandfold_value_is_found_on_either_side(kind, seed, rows, data):
    values = column(kind, rows, seed) * data.draw(st.sampled_from([1, -1]))
    at = data.draw(st.sampled_from(np.flatnonzero(np.abs(values) > 0.3).tolist()))
    values[at] *= 1000
    assert at in wild_rows(values)


def linear_run(tmp_path, name, rows=(), change=None):
    """The rows are positions in the table, two less than their numbers in the file."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(10, 2, (400, 3)).round(2), columns=["a", "b", "c"])
    table["y"] = (table @ np.array([3, 2, 1]) + random.normal(size=400)).round(2)
    for row in rows:
        table.loc[row, name] = change(table.loc[row, name])
    table.to_csv(tmp_path / "table.csv", index=False)
    heads = [*specs("LeastSquares", "Quadratic"), "knn"]
    return slbench.run("raw", tmp_path / "table.csv", target="y", heads=heads, progress=False)


@pytest.mark.parametrize(
    ("rows", "change", "said"),
    [
        ([], None, ""),
        ([57], lambda value: 100 * value, 'wild value in "y", rows: 59 ('),
        ([57, 300], lambda value: -999, 'code -999 in "y", rows: 59, 302'),
    ],
    ids=["clean", "mistyped", "code"],
)
def test_wild_targets_are_named_and_the_answer_is_the_clean_one(inline, tmp_path, rows, change, said):
    report = linear_run(tmp_path, "y", rows, change)
    [result], notes = report.results, " ".join(" ".join(report.notes).split())
    assert (result.verdict, result.cell.rows) == ("linear-suffices", 400 - len(rows))
    assert report.to_frame().linear[0] == pytest.approx(56 / 57, abs=0.01)
    assert said in notes


def test_a_code_in_an_input_is_named_and_the_saved_model_knows_it(inline, tmp_path):
    report = linear_run(tmp_path, "a", range(0, 400, 20), lambda value: -999)
    assert report.results[0].verdict in ("linear-suffices", "inconclusive")
    assert report.to_frame().linear[0] > 0.92
    assert "-999 in a (20 rows)" in " ".join(" ".join(report.notes).split())
    new = pd.DataFrame({"a": [12, -999], "b": 10, "c": 10})
    np.testing.assert_allclose(report.model().predict(new), [66, 60], atol=3)
