import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from slbench import InputError
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables.read import read_table

rng = np.random.default_rng(0)
MATRIX = (rng.normal(size=(40, 6)) * (rng.random((40, 6)) < 0.4)).astype(np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def test_pandas_categories_and_periods_are_kept(path):
    frame = pd.DataFrame(
        {
            "zip": pd.Categorical([10115, 80331, None, 10115]),
            "size": pd.Categorical(["small", "large", "small", "medium"], ["small", "medium", "large"], True),
            "month": pd.period_range("2023-11", periods=4, freq="M"),
            "quarter": pd.period_range("2023Q3", periods=4, freq="Q"),
        }
    )
    frame.to_parquet(path)
    table = read_table(path)
    pd.testing.assert_frame_equal(table.drop(columns="zip"), frame.drop(columns="zip"))
    assert table["zip"].cat.codes.tolist() == [0, 1, -1, 0]


def test_categories_of_numbers_are_no_amounts(path):
    pd.DataFrame({"zip": pd.Categorical([10115, 80331] * 20), "y": [0, 0, 1, 1] * 10}).to_parquet(path)
    inputs = prepare(read_table(path), Roles.of("y"), "t").frame
    assert inputs["zip"].tolist() == ["10115", "80331"] * 20


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1990, 1998, 2, name="year"),
        pd.Index(list("aabb"), name="patient"),
        pd.date_range("2024-01-01", periods=4, name="day"),
        pd.period_range("2024-01", periods=4, freq="M", name="month"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["patient", "visit"]),
    ],
    ids=lambda index: index.names[-1],
)
def test_a_named_index_is_a_column(path, index):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5]}, index)
    frame.to_parquet(path)
    assert read_table(path).to_dict("list") == frame.reset_index().to_dict("list")


def test_sparks_dates_do_not_wrap_around(path):
    dates = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1), datetime.datetime(2024, 1, 31, 8)]
    table = pa.table({"until": dates * 10, "y": [0, 1] * 15})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(path)["until"].tolist()[:3] == dates


@pytest.mark.parametrize("kind", ["ClassLabel", "Value"])
def test_minus_one_is_no_label_only_in_a_class_label(path, kind):
    recorded = {"info": {"features": {"y": {"names": ["neg", "pos"], "_type": kind}}}}
    table = pa.table({"x": rng.random(60), "y": [0, 1, -1] * 20})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(recorded)}), path)
    data = prepare(read_table(path), Roles.of("y"), "t")
    assert (data.classes, len(data)) == ((("0", "1"), 40) if kind == "ClassLabel" else (("-1", "0", "1"), 60))


def as_spark(at, row):
    if at % 3 == 0:
        return {"type": 1, "values": row.tolist()}
    return {
        "type": 0,
        "size": len(row),
        "indices": row.nonzero()[0].tolist(),
        "values": row[row != 0].tolist(),
    }


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_sparks_vectors_are_vectors(tmp_path, name):
    records = [{"features": as_spark(at, row), "y": at % 2} for at, row in enumerate(MATRIX)]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    data = prepare(read_table(tmp_path / name), Roles.of("y"), "t")
    assert (data.frame.columns.tolist(), data.vectors.columns.tolist()) == ([], ["features"])
    np.testing.assert_array_equal(np.stack(data.vectors["features"]), MATRIX)


def test_a_sparse_vector_that_does_not_fit_its_size_is_named(path):
    vectors = [{"size": 3, "indices": [at], "values": [1.0]} for at in (0, 3)]
    pq.write_table(pa.table({"v": vectors}), path)
    with pytest.raises(InputError, match=r'"v" do not make a vector in data row 2'):
        read_table(path)


@pytest.mark.parametrize("record", [{"type": "shirt", "values": 2}, {"type": 1, "size": 40, "values": "a b"}])
def test_other_records_with_such_fields_stay_columns(path, record):
    pq.write_table(pa.table({"v": [record] * 2}), path)
    assert read_table(path).columns.tolist() == [f"v.{field}" for field in record]
