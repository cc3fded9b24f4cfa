import hashlib

import pandas as pd
import pytest

import slbench
from slbench.data.pinned import load_pinned


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("SLBENCH_DATA", str(tmp_path))
    pinned = []
    for name, rows in {"first.csv": range(30), "second.csv": range(30, 50)}.items():
        table = pd.DataFrame({"x": [row * 0.5 for row in rows], "zone": [row % 3 for row in rows]})
        table.assign(y=["no", "yes"] * (len(rows) // 2)).to_csv(tmp_path / name, index=False)
        checksum = hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
        pinned.append(slbench.File(f"http://127.0.0.1/{name}", checksum))
    return pinned


def test_files_are_stacked_in_order_with_the_declared_roles(files):
    declared = {"categorical": ["zone"], "synthetic": True, "credit": "Made up", "licence": "CC0"}
    data = load_pinned(slbench.Dataset("toy", target="y", files=files, **declared))
    assert data.frame["x"].tolist() == [row * 0.5 for row in range(50)]
    assert data.frame["zone"].dtype == "category"
    assert (data.name, data.classes, data.synthetic) == ("toy", ("no", "yes"), True)
    assert data.credit == "Made up; licence: CC0"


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
        (slbench.Dataset("a", "builtins:list", family=True), None, "needs an argument"),
        (slbench.Dataset("a", "builtins:list"), "3", "takes no argument"),
        (slbench.Dataset("a"), None, "neither files nor"),
        (slbench.Dataset("a", "builtins:list"), None, "must return a data frame"),
        (slbench.Dataset("a", "no_such_module:load"), None, "failed to load: ModuleNotFoundError"),
    ],
)
def test_a_bad_declaration_is_an_input_error(dataset, argument, message):
    with pytest.raises(slbench.InputError, match=message):
        load_pinned(dataset, argument)
