import hashlib

import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables.read import read_table
from slbench_tabular.precomputed import Precomputed

VECTORS = np.random.default_rng(0).normal(size=(32, 3)).astype(np.float32)
TABLE = pd.DataFrame({"v": VECTORS.tolist(), "y": [None, "a", None, "b"] + ["a", "b"] * 14})
KEPT = [1, *range(3, 32)]


def source(table=TABLE):
    data = prepare(table, Roles.of("y"), "test")
    data.vectors.attrs["rows"] = data.source_rows
    return data.vectors


def test_a_file_lines_up_with_the_rows_before_any_is_dropped(tmp_path):
    path = tmp_path / "api.npy"
    np.save(path, np.where(np.arange(32)[:, None] == 0, np.nan, VECTORS))
    stage = Precomputed(file=str(path))
    np.testing.assert_array_equal(stage.transform(source().iloc[1:9]), VECTORS[KEPT[1:9]])
    assert stage.review(source()) == []
    assert stage.provenance() == {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl"])
def test_a_column_in_any_format(tmp_path, name):
    path = tmp_path / name
    save = {"t.csv": TABLE.to_csv, "t.parquet": TABLE.to_parquet}
    save.get(name, lambda path: TABLE.to_json(path, orient="records", lines=True))(path)
    for stage in (Precomputed(), Precomputed(column="V")):
        np.testing.assert_allclose(stage.transform(source(read_table(path))), VECTORS[KEPT], atol=1e-7)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (VECTORS[KEPT], "30 vectors, but the data has 32 rows"),
        (VECTORS.T, "Transpose"),
        (VECTORS[:, 0], r"shape \(32,\)"),
        (VECTORS.astype(str), "Save real numbers"),
        (VECTORS.astype(object), "not a complete .npy file of numbers"),
        (np.where(np.arange(32)[:, None] == 5, np.nan, VECTORS), "data row 6"),
    ],
)
def test_bad_files(tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=message):
        Precomputed(file=str(tmp_path / "x.npy")).review(source())


@pytest.mark.parametrize(
    ("cell", "message"), [(None, "no vector"), ([1.0], "same length"), ([1, None, 2], "NaN")]
)
def test_bad_cells(cell, message):
    with pytest.raises(InputError, match=message):
        Precomputed().review(source(TABLE.assign(v=[*VECTORS.tolist()[:-1], cell])))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"column": "w"}, "one of: v"),
        ({"file": "absent.npy"}, "no file"),
        ({"file": "x", "column": "v"}, "not both"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(InputError, match=message):
        Precomputed(**params).transform(source())
