"""Small files that would be huge when read stop before they are parsed, and dense ones still open."""

import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from slbench import InputError
from slbench.tables import limits
from slbench.tables.read import read_table
from slbench.tables.roles import unique_names
from support.workbooks import save_ods

GROWS = "1,000 times its own size"


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_GROWN_BYTES", 10**6)


def compressed(path, *parts):
    with pa.output_stream(path) as stream:
        for part in parts:
            stream.write(part)
    return path


@pytest.mark.parametrize(
    ("name", "line", "millions"),
    [
        ("rows.csv.zst", b"1,0\n", 21),
        ("blank.csv.zst", b"\n", 10),
        ("long.csv.zst", b"abcdefghijklmnopqrst", 11),
        ("rows.jsonl.zst", b'{"a":1}\n', 5),
        ("array.json.zst", b"{},", 30),
    ],
)
def test_compressed_text_is_measured_before_it_is_decoded(tmp_path, monkeypatch, name, line, millions):
    monkeypatch.setattr("slbench.tables.formats.decoding._encoding", pytest.fail)
    with pytest.raises(InputError, match=GROWS):
        read_table(compressed(tmp_path / name, *[line * 10**6] * millions))


def test_text_too_large_to_hold_while_it_is_measured_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr("slbench.tables.formats.decoding._HELD_UNCOUNTED", 5)
    assert read_table(compressed(tmp_path / "t.csv.gz", b"a,y\n1,2\n3,4\n"))["y"].tolist() == [2, 4]


def test_a_real_table_is_not_refused_for_compressing_well(tmp_path, little_room):
    ones = np.random.default_rng(0).integers(0, 100, 3000)
    rows = [
        ",".join(f"c{at}" for at in range(100)),
        *(",".join(row) for row in np.eye(100, dtype=int).astype(str)[ones]),
    ]
    table = read_table(compressed(tmp_path / "t.csv.gz", "\n".join(rows).encode()))
    assert (table.to_numpy().argmax(axis=1) == ones).all()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("keys.jsonl", "\n".join(json.dumps({f"k{at}": 1}) for at in range(3000))),
        ("short.csv", ",".join(f"c{at}" for at in range(3000)) + "\n" + "1\n" * 3000),
        (
            "sparse.arff",
            "@relation r\n"
            + "".join(f"@attribute a{at} real\n" for at in range(900))
            + "@data\n"
            + "{}\n" * 9000,
        ),
    ],
    ids=lambda value: value[:10],
)
def test_a_table_that_is_nearly_all_gaps_stops(tmp_path, little_room, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=GROWS):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    "column",
    [
        ["x" * 100_000] * 50,
        [{"note": "x" * 100_000}] * 50,
        [["x" * 100_000]] * 50,
        np.zeros(10**6, np.int8),
        [{"type": 0, "size": 10**5, "indices": [1], "values": [1.0]}] * 50,
    ],
    ids=["strings", "records", "lists", "one number", "sparse vectors"],
)
def test_parquet_that_repeats_itself_stops(tmp_path, little_room, column):
    pq.write_table(pa.table({"a": column}), tmp_path / "t.parquet", compression="zstd")
    with pytest.raises(InputError, match=GROWS):
        read_table(tmp_path / "t.parquet")
    assert len(read_table(tmp_path / "t.parquet", version=1)) == len(column)


def test_a_stray_cell_is_named_and_a_stray_format_is_harmless(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active["AB1048576"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").shape == (2, 2)
    book.active["AB1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"row 1,048,576 and column 28.*Delete the stray"):
        read_table(tmp_path / "t.xlsx")


def test_a_stray_cell_in_ods_is_named(tmp_path):
    rows = [["a", "y"], [1, 2], [3, 4], 1_000_000]
    assert read_table(save_ods(tmp_path / "t.ods", rows)).shape == (2, 2)
    with pytest.raises(InputError, match="row 1,000,004 and column 28"):
        read_table(save_ods(tmp_path / "t.ods", [*rows, [None] * 27 + ["x"]]))


def test_many_equal_names(tmp_path):
    assert unique_names(["a"] * 50_000)[-1] == "a (50000)"
    assert unique_names(["a", "a (2)", "a", "a (3)"]) == ["a", "a (2)", "a (3)", "a (3) (2)"]
    (tmp_path / "t.csv").write_text("a," * 2000 + "y\n" + ("1," * 2000 + "1\n") * 3)
    with pytest.raises(InputError, match="3 rows of 2,001 columns"):
        read_table(tmp_path / "t.csv")
