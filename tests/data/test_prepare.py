import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.data.prepare import prepare, prepare_pinned
from slbench.plugin.components import Roles
from slbench.tables.read import read_table


def table(y=("a", "b") * 50, **columns):
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), **columns, "y": list(y)})


def run(frame, **roles):
    return prepare(frame, Roles.of(**{"target": "y"} | roles), "test")


def look(data):
    return "\n".join(data.notes)


@pytest.mark.parametrize(
    ("y", "task", "metric"),
    [
        ([1, 2, 3, 4, 5] * 20, "classification", "accuracy"),
        ([0.5, 1.5] * 50, "classification", "accuracy"),
        ([*range(20)] * 5, "classification", "accuracy"),
        ([*range(20)] * 2, "regression", "r2"),
        ([*range(21)] * 5, "regression", "r2"),
        ([0.5, 1, 2] * 20, "regression", "r2"),
        ([True] * 75 + [False] * 25, "classification", "accuracy"),
        ([True] * 76 + [False] * 24, "classification", "roc-auc"),
    ],
)
def test_task_and_metric(y, task, metric):
    data = run(table(y))
    assert (data.task, data.metric) == (task, metric)
    assert task in data.notes[0]


def test_the_task_can_be_set():
    assert run(table(pd.Categorical(["1", "2"] * 20)), task="regression").y.tolist() == [1.0, 2.0] * 20
    assert run(table([0.5, 1, 2] * 20), task="classification").classes == ("0.5", "1", "2")


def test_labels_are_merged_and_rows_keep_their_positions():
    y = [None, " Spam", "SPAM", "not  spam", "n/a", "typo", *["spam", "not spam"] * 100]
    data = run(table(y))
    assert data.classes == ("not spam", "spam")
    assert data.frame.index[:4].tolist() == [1, 2, 3, 6]
    assert (data.y[:4].tolist(), data.source_rows) == ([1, 1, 0, 1], 206)
    assert all(said in look(data) for said in ("2 rows with no target", "SPAM → spam", "five folds: typo"))


@pytest.mark.parametrize(
    ("frame", "roles", "message"),
    [
        (table(), {"target": None}, "--target: x, y"),
        (table(churned=1), {"target": "churnd"}, 'Did you mean "churned"'),
        (table(), {"drop": ("y",)}, "is the target"),
        (table(), {"task": "regression"}, 'has "a"'),
        (table(), {"task": "regresion"}, "Did you mean"),
        (table(t="soon"), {"time": "t"}, "neither dates nor numbers"),
        (table(t=" "), {"text": ("t",)}, "Every text is empty"),
        (table(["a"] * 50), {}, "nothing to predict"),
        (table([2.5] * 50), {"task": "regression"}, "nothing to predict"),
        (table([None] * 50), {}, "Only 0 rows"),
        (table(["a", "b"] * 9), {}, "Only 18 rows"),
        (table([]), {}, "no rows"),
        (table(["a", "b"] * 99 + ["rare"] * 2), {}, 'Class "rare" has 2 rows'),
        (table([f"name {n}" for n in range(50)]), {}, "too many for classes"),
        (table(z=[1, 2, np.inf, 3] * 25), {}, '"z" is infinite in row 3'),
        (table([1.5, -np.inf] * 25), {}, '"y" is infinite in row 2'),
        (table(z=[0, 0, 1e300, *[0] * 97]), {}, r'"z" has 1e\+300, far beyond .* row 3'),
        (table(z=[1, None, 2, -3.4028235e38] * 25), {}, '"z" has -3.4.* row 4'),
        (table([*range(50), 1e300]), {}, '"y" has 1e.* row 51'),
        (table(z=1j), {}, "complex"),
        (table(z="[0.1 0.2 ... 0.3]"), {}, "cut short"),
        (table().rename(columns={"x": "0.3", "y": "1"}), {"target": "label"}, "pass --no-header"),
    ],
)
def test_bad_input_gets_one_line(frame, roles, message):
    with pytest.raises(InputError, match=message) as caught:
        run(frame, **roles)
    assert "\n" not in str(caught.value)


def test_any_frame_gives_the_four_types_and_is_left_alone():
    days = pd.date_range("2024-01-01", periods=40, tz="Europe/Paris")
    columns = {
        0: pd.array([1, None, 3, 5] * 10, "Int64"),
        "flag": pd.array([True, None, False, True] * 10, "boolean"),
        "mixed": [1, "a", 2.0, b"b"] * 10,
        "sparse": pd.arrays.SparseArray([0, 1.5] * 20),
        "arrow": pd.array([1.5, None, 2, 3] * 10, "float32[pyarrow]"),
        "zoned": days,
        "dates": days.date,
        "months": days.tz_localize(None).to_period("M"),
        "spans": days - days[0],
        "bins": pd.cut(np.arange(40), 3),
        "words": pd.array([" a", pd.NA, "b", "a"] * 10, "string"),
        "y": [0, 1] * 20,
    }
    frame = pd.DataFrame(columns).set_axis(["same"] * 40)
    before = frame.copy(deep=True)
    data = run(frame)
    pd.testing.assert_frame_equal(frame, before)
    number, date = "float64", "datetime64[us]"
    kinds = [number, "category", "category", number, number, date, date, date, number, "category", "category"]
    assert data.frame.dtypes.astype(str).tolist() == kinds
    assert data.frame["mixed"].cat.categories.tolist() == ["1", "2", "a", "b"]
    assert data.frame.index.tolist() == list(range(40))


def test_roles_are_not_inputs():
    frame = table(
        Title=["Hi", None] * 50,
        body=["there ", "you"] * 50,
        who=[2**60 + n // 2 for n in range(100)],
        when=["31/01/2024", "01/02/2024", "31/01/2024", None] * 25,
        v=[[1, 2]] * 100,
        junk=np.inf,
    )
    data = run(frame, text=("title", "body"), group=("who",), time="when", drop=("junk",))
    assert data.frame.columns.tolist() == ["x"]
    assert data.inputs["texts"].values[:2].tolist() == ["Hi\nthere", "you"]
    assert data.groups[:4].tolist() == [0, 0, 1, 2]
    assert data.time[:4].tolist() == [0, 1, 0, 0]
    assert data.vectors["v"][0].dtype == np.float32
    assert "25 rows with no time" in look(data)


def test_a_target_alone_is_enough():
    data = run(table()[["y"]])
    assert data.frame.shape == data.vectors.shape == (100, 0)


@pytest.mark.parametrize(
    "y", [np.repeat([0, 1, 2], 100), np.repeat([0, 1], [5, 5000]), np.linspace(0, 1, 300)]
)
def test_only_columns_that_give_the_target_away_are_named(y):
    rng = np.random.default_rng(1)
    frame = table(
        y,
        copy=np.exp(y) + 1e-3 * rng.random(len(y)),
        coded=pd.Categorical((y * 30).astype(int)),
        strong=y + y.std() * rng.normal(size=len(y)) + 0.5 * rng.normal(size=len(y)),
        distinct=[f"the note {n}" for n in rng.permutation(len(y))],
        tied=rng.integers(0, 2, len(y)),
    )
    assert "Alone gives away the target (see --drop): copy, coded" in run(frame).notes


def test_the_look_is_short_and_printable():
    wide = pd.DataFrame(np.random.default_rng(0).random((40, 2000))).add_prefix("\x1b[31m" + "long name " * 9)
    notes = run(wide.assign(y=["a\x07" * 99, "b"] * 20)).notes
    assert len(notes) <= 5
    assert all(len(line) <= 80 and line.isprintable() for line in notes)


def test_pinned_tables_are_read_by_type_alone():
    frame = table(
        ["a"] * 90 + ["A"] * 10, id=range(100), same=1, digits=["1", "NA"] * 50, code=[2.0, 10.0] * 50
    )
    data = prepare_pinned(frame, Roles.of("y"), "test", categorical=("code",))
    assert data.frame.dtypes.astype(str).tolist() == ["float64"] * 3 + ["category"] * 2
    assert data.frame["digits"].cat.categories.tolist() == ["1", "NA"]
    assert data.frame["code"].cat.categories.tolist() == ["10", "2"]
    assert (data.classes, data.metric) == (("A", "a"), "accuracy")


def test_pinned_data_does_not_depend_on_how_it_was_stored():
    nominal = table(["1", "2"] * 50, n=[1.0, 2.0] * 50, ok=pd.Categorical(["TRUE", "FALSE"] * 50))
    nominal["kind"] = pd.Categorical(["b", "a"] * 50, categories=["z", "b", "a"], ordered=True)
    typed = table([1, 2] * 50, n=np.array([1, 2] * 50, np.uint8), ok=[True, False] * 50, kind=["b", "a"] * 50)
    first, second = (
        prepare_pinned(frame, Roles.of("y", task="classification"), "test") for frame in (nominal, typed)
    )
    pd.testing.assert_frame_equal(first.frame, second.frame)
    assert (first.classes, first.y.tolist()) == (second.classes, second.y.tolist())


def test_reading_imports_neither_scikit_learn_nor_scipy():
    code = "import sys, slbench.data.prepare, slbench.tables.read; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_counter_is_left_out_though_rows_have_no_target():
    assert list(run(table(["a", "b", None] * 30, n=range(90))).frame) == ["x"]


@pytest.mark.parametrize("name", ["participant", "patient_code", "pid", "USUBJID", "city"])
def test_version_1_groups_subjects_by_their_usual_names(name):
    subjects = [f"P{n // 4}" for n in range(100)]
    frame = table([n // 4 % 2 for n in range(100)], **{name: subjects})
    groups = prepare(frame, Roles.of("y"), "test", version=1).groups
    assert groups is None if name == "city" else len(set(groups)) == 25


def test_groups_match_in_any_case():
    groups = run(table(g=[f"{p}{n}" for n in range(50) for p in "pP"]), group=("g",)).groups
    assert (groups[::2] == groups[1::2]).all()
    assert len(set(groups)) == 50


def test_months_with_a_point_are_ordered_by_year_first():
    months = pd.date_range("2015", periods=100, freq="MS").strftime("%m.%Y")
    assert run(table(t=months), time="t").time.tolist() == [*range(100)]


def test_a_rare_second_class_is_named():
    with pytest.raises(InputError, match='Class "1" has 3 rows'):
        run(table([1] * 3 + [0] * 397))


@pytest.mark.parametrize("values", [np.arange(100) * 1e300, np.logspace(0, 60, 100)])
def test_numbers_that_are_huge_by_nature_are_kept(values):
    assert run(table(z=values)).frame["z"].tolist() == values.tolist()


@pytest.mark.parametrize(
    "times",
    [
        [f"{year}.{month}" for year in (2022, 2023, 2024) for month in range(1, 13)],
        [f"1/31/{year % 100:02d}" for year in range(1950, 2050)],
        [f"31-Jan-{year % 100:02d} 8:30" for year in range(1950, 2050)],
    ],
)
def test_periods_and_short_years_sort_in_time(tmp_path, times):
    (tmp_path / "t.csv").write_text("\n".join(["t,y", *(f"{t},{row % 2}" for row, t in enumerate(times))]))
    data = prepare(read_table(tmp_path / "t.csv"), Roles.of("y", time="t"), "test")
    assert data.time.tolist() == [*range(len(times))]


@pytest.mark.parametrize("spelling", [int, "P{}".format])
def test_version_1_groups_by_an_id_that_is_no_input(spelling):
    patients = np.r_[0:60, 0:40]
    y = np.random.default_rng(0).choice(["a", "b"], 60)[patients]
    frame = table([None, *y], patient_id=[*map(spelling, [99, *patients])]).iloc[::-1]
    data = prepare(frame, Roles.of("y"), "test", version=1)
    assert pd.factorize(data.groups)[0].tolist() == pd.factorize(patients[::-1])[0].tolist()
    assert data.frame.columns.tolist() == ["x"]
    assert prepare(frame, Roles.of("y", drop=("patient_id",)), "test", version=1).groups is None


def test_a_target_in_the_index_is_not_its_own_group():
    assert run(table(class_id=[*range(20)] * 5).set_index("class_id"), target="class_id").groups is None


def test_vectors_that_pandas_wrote_from_lists_of_numpy_numbers(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    table(embedding=[*map(list, matrix)]).to_csv(tmp_path / "t.csv")
    assert (np.stack(run(read_table(tmp_path / "t.csv")).vectors["embedding"]) == matrix).all()
