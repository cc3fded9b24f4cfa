import hashlib
from itertools import pairwise

import pandas as pd
import pytest

import slbench
from slbench.data.pinned import load_pinned


@pytest.fixture
def pin(tmp_path, monkeypatch):
    monkeypatch.setenv("SLBENCH_DATA", str(tmp_path))

    def pinned(*tables):
        for number, table in enumerate(tables):
            table.to_csv(path := tmp_path / f"{number}.csv", index=False)
            yield slbench.File(f"http://127.0.0.1/{path.name}", hashlib.sha256(path.read_bytes()).hexdigest())

    return lambda *tables: list(pinned(*tables))


@pytest.fixture
def files(pin):
    table = pd.DataFrame({"x": [row * 0.5 for row in range(50)], "zone": [row % 3 for row in range(50)]})
    table["y"] = ["no", "yes"] * 25
    return pin(table[:30], table[30:])


def test_files_are_stacked_in_order_with_the_declared_roles(files):
    declared = {"categorical": ["zone"], "synthetic": True, "credit": "Made up", "licence": "CC0"}
    data = load_pinned(slbench.Dataset("toy", target="y", files=files, **declared))
    assert data.frame["x"].tolist() == [row * 0.5 for row in range(50)]
    assert data.frame["zone"].dtype == "category"
    assert (data.name, data.classes, data.synthetic) == ("toy", ("no", "yes"), True)
    assert data.credit == "Made up; licence: CC0"


@pytest.mark.parametrize("ends", [[60], [20, 60], [20, 40, 60], [30, 60]], ids=str)
def test_labels_that_are_equal_as_numbers_stay_apart_however_the_files_divide_them(pin, ends):
    codes = ["1.1"] * 20 + ["1.10"] * 20 + ["1.2"] * 20
    table = pd.DataFrame({"size": codes, "zone": codes, "batch": codes, "y": codes})
    files = pin(*(table[start:end] for start, end in pairwise([0, *ends])))
    data = load_pinned(slbench.Dataset("toy", target="y", files=files, categorical=["zone"], group=["batch"]))
    assert [data.classes[label] for label in data.y] == data.frame["zone"].tolist() == codes
    assert data.groups.tolist() == [0] * 20 + [1] * 20 + [2] * 20
    assert data.frame["size"].tolist() == [*map(float, codes)]


def test_codes_stay_apart_when_only_one_file_has_words_among_them(pin):
    table = pd.DataFrame({"x": range(60), "y": ["1.1", "1.10"] * 20 + ["1.10", "other"] * 10})
    data = load_pinned(slbench.Dataset("toy", target="y", files=pin(table[:30], table[30:])))
    assert [data.classes[label] for label in data.y] == table["y"].tolist()


def test_final_zeros_alone_change_no_label(pin):
    files = pin(pd.DataFrame({"x": range(40), "y": ["1.50", "2.00"] * 20}))
    assert load_pinned(slbench.Dataset("toy", target="y", files=files)).classes == ("1.5", "2")


def test_periods_keep_their_order_across_files(pin):
    months = [f"2024.{month}" for month in range(1, 13) for _ in range(4)]
    table = pd.DataFrame({"month": months, "x": range(48), "y": ["no", "yes"] * 24})
    data = load_pinned(slbench.Dataset("toy", target="y", time="month", files=pin(table[:24], table[24:])))
    assert data.time.tolist() == [row // 4 for row in range(48)]


def test_load_gets_the_paths_and_the_params(files):
    dataset = slbench.Dataset("toy", "pandas:read_csv", target="y", files=files[:1], params={"nrows": 24})
    assert len(load_pinned(dataset)) == 24


def test_a_family_takes_its_target_from_the_frame(tmp_path):
    table = pd.DataFrame({"x": [row % 7 for row in range(40)], "size": [row**0.5 for row in range(40)]})
    table.attrs = {"target": "size", "task": "regression", "credit": "Made up"}
    table.to_pickle(path := tmp_path / "table.pkl")
    data = load_pinned(slbench.Dataset("kept", "pandas:read_pickle", family=True), str(path))
    assert (data.name, data.task, data.credit) == (f"kept:{path}", "regression", "Made up")
    assert data.y.tolist() == table["size"].tolist()


@pytest.mark.parametrize(
    ("dataset", "argument", "message"),
    [
        (slbench.Dataset("a", "builtins:list", family=True), None, 'Write "a:ID"'),
        (slbench.Dataset("a", "builtins:list", family=True), "", "needs an argument"),
        (slbench.Dataset("a", "builtins:list"), "3", "takes nothing after a colon"),
        (slbench.Dataset("a"), None, "neither files nor"),
        (slbench.Dataset("a", "builtins:list"), None, "must return a data frame"),
        (slbench.Dataset("a", "no_such_module:load"), None, "failed to load: ModuleNotFoundError"),
    ],
)
def test_a_bad_declaration_is_an_input_error(dataset, argument, message):
    with pytest.raises(slbench.InputError, match=message):
        load_pinned(dataset, argument)


def test_every_row_of_a_pinned_file_is_data(pin):
    table = pd.DataFrame(
        {"y": ["good", "poor"] * 20 + ["average"] * 5, "x": [row * 1.25 for row in range(45)]}
    )
    table.loc[45] = ["good", table["x"].sum()]
    table.loc[0, "x"] = None
    files = pin(table[:41], table[41:])
    data = load_pinned(slbench.Dataset("toy", target="y", files=files))
    assert [data.classes[label] for label in data.y] == table["y"].tolist()
