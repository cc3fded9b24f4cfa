import gzip

import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables import limits
from slbench.tables.origin import Origin
from slbench.tables.read import read_table

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "balance": rng.normal(900, 2500, 30).round(2),
        "visits": rng.integers(200, 90_000, 30).astype(float),
        "city": pd.Categorical(rng.choice(["Zürich", "São Paulo", "Crêpy, Aisne"], 30)),
        "joined": (pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, 30), "D")).as_unit("us"),
        "churned": ["yes", "no"] * 15,
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, FIRST, REST = CSV.split("\n", 2)
GERMAN = CLEAN.assign(
    balance=[f"{x:_.2f}".replace(".", ",").replace("_", ".") for x in CLEAN.balance],
    visits=[f"{x:_.0f}".replace("_", ".") for x in CLEAN.visits],
).to_csv(index=False, sep=";", date_format="%d.%m.%Y")
SAVED = {
    "clean": CSV,
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "unicode text": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "old line ends": CSV.replace("\n", "\r"),
    "german": GERMAN,
    "american": CLEAN.assign(balance=[f"${x:,.2f}" for x in CLEAN.balance]).to_csv(date_format="%m/%d/%y"),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "padded": CLEAN.to_csv(index=False, sep=";", quoting=1).replace(";", ", "),
    "title": "Churn report,,,,\n,,,,\n" + CSV,
    "comments": "sep=,\n# Exported, by, the, bank\n" + CSV,
    "details": "Source,Bank,Year,2024\nRows,30\n\n" + CSV,
    "group names": "Money,,Who,When,Outcome\n" + CSV,
    "units": f"{HEADER}\nEUR,count,,,\n{FIRST}\n{REST}",
    "gaps": f"{HEADER}\n{FIRST}\n  \n,,,,\n{REST}\n\n",
    "joined files": f"{HEADER}\n{FIRST}\n{HEADER}\n{REST}",
    "totals": CSV + "Total,1234,,,\n\nSource: the bank,,,,\n",
    "bare sums": CSV + f"{CLEAN.balance.sum():.0f},{CLEAN.visits.sum()},,,\n\nSource: the bank,,,,\n",
    "german sum": GERMAN + f"{CLEAN.balance.sum():.2f};;;;\n".replace(".", ","),
    "empty columns": "".join(f",{line},\n" for line in CSV.splitlines()),
    "row names": CLEAN.to_csv(index_label=False),
}


def assert_clean(path):
    data = prepare(read_table(path), Roles.of("churned"), "file")
    pd.testing.assert_frame_equal(data.frame, CLEAN.drop(columns="churned"))
    assert (data.classes, data.y.tolist(), data.source_rows) == (("no", "yes"), [1, 0] * 15, 30)


def saved(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("way", SAVED)
def test_csv_as_people_save_it_equals_the_clean_table(tmp_path, way):
    assert_clean(saved(tmp_path, SAVED[way]))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.parquet", lambda path: CLEAN.set_axis(rng.permutation(30)).to_parquet(path)),
        ("t.JSONL", lambda path: CLEAN.to_json(path, orient="records", lines=True, date_format="iso")),
        ("t.json", lambda path: CLEAN.to_json(path, orient="records", indent=2, date_format="iso")),
        ("t.xlsx", lambda path: CLEAN.to_excel(path, startrow=2, startcol=1)),
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(CSV.encode()))),
    ],
)
def test_every_format_gives_the_same_table(tmp_path, name, save):
    save(tmp_path / name)
    assert_clean(tmp_path / name)


def test_prepared_rows_keep_their_numbers_in_the_file(tmp_path):
    data = prepare(read_table(saved(tmp_path, SAVED["gaps"])), Roles.of("churned"), "file")
    assert data.row_numbers.tolist() == [2, *range(5, 34)]


def test_file_rows_are_those_of_a_spreadsheet(tmp_path):
    table = read_table(saved(tmp_path, 'Title\n\na,b\n1,"two\nlines"\n\n3,x\n'))
    assert table.index.equals(pd.RangeIndex(2))
    assert Origin.of(table).rows.tolist() == [4, 6]
    records = read_table(saved(tmp_path, '{"a": 1}\n\n{"a": 2}\n', "t.jsonl"))
    assert Origin.of(records).rows.tolist() == [1, 3]
    assert Origin.of(CLEAN.iloc[5:8]).rows.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "It is empty"),
        ("t.csv", "\n\n", "no rows"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", "a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Row 4 has 3 cells"),
        ("t.csv", 'a,b\n"x, y",2\n"open,4\n5,6\n', "double quote"),
        ("t.csv", np.random.default_rng(0).bytes(999), "not text"),
        ("t.csv", "text,y\n" + "".join(f"well{n}, fine,1\n" for n in range(9)), "Row 2 has 3 cells"),
        ("t.jsonl", '{"a": 1}\n{"a": \n', "Line 2 is not valid JSON"),
        ("t.jsonl", "1\n2\n", "not an object"),
        ("t.xlsx", CSV, "t.xlsx.*does not open as a workbook"),
        ("t.csv", CLEAN.to_csv(sep=" ", quoting=2, index_label=False), "separated by spaces"),
        ("t.csv", CLEAN[::-1].to_csv(index_label=False), "row names a heading"),
        ("t.parquet", CSV, "t.parquet"),
        ("t.arff", CSV, "not valid ARFF"),
        ("t.pkl", "x", "Save the table as"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unreadable_files_get_one_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(saved(tmp_path, content, name))
    assert "\n" not in str(caught.value)


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    CLEAN.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(limits, limit, 4)
    for path in (saved(tmp_path, CSV), tmp_path / "t.parquet"):
        with pytest.raises(InputError, match="over the limit"):
            read_table(path)


@pytest.mark.parametrize(
    ("name", "shape", "kinds"),
    [
        ("ENB2012_data.xlsx", (768, 10), {"f"}),
        ("ReutersCorn-test.arff", (604, 2), {"O"}),
        ("airline-dates.arff", (144, 2), {"f", "M"}),
        ("bank-additional.csv", (4119, 21), {"f", "O"}),
        ("fbis.wc.sparse.arff", (2463, 2001), {"f", "O"}),
    ],
)
def test_real_files(shared_data, name, shape, kinds):
    table = read_table(shared_data / "user-files" / name)
    assert (table.shape, {dtype.kind for dtype in table.dtypes}) == (shape, kinds)
