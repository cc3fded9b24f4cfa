import io

import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.data.conform import Schema
from slbench.data.model import Roles
from slbench.data.prepare import prepare

ROWS = 60
DAYS = pd.date_range("2024-01-02", periods=ROWS)
COLUMNS = {
    "weight": [f"{50 + 7 * n % 31} kg" for n in range(ROWS)],
    "income": [f"{1 + n % 9}.{n:03}" + ",5" * (n > 50) for n in range(ROWS)],
    "share": ["unknown", *[f"{n / 4}%" for n in range(1, ROWS)]],
    "clock": [f"{n % 24:02}:30" for n in range(ROWS)],
    "british": ["never", *DAYS.strftime("%d/%m/%Y")[1:]],
    "american": DAYS.strftime("%m/%d/%Y"),
    "country": ["NA", "DE", "FR", "US"] * 15,
    "sign": ["-", "+"] * 30,
    "plan": ["None", "Gold"] * 30,
    "code": ["01234", "90210", "A1B", "B2C"] * 15,
}


def fitted(table, **roles):
    data = prepare(table.assign(y=["a", "b"] * 30), Roles("y", **roles), "test")
    return data, Schema.of(data)


def read(schema, rows, kind="frame"):
    return schema.read(schema.table(rows), kind)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.astype(str), expected.reset_index(drop=True).astype(str))


@pytest.mark.parametrize("rows", [[0], [1], [2, 0, 1], [*range(ROWS)]])
def test_a_few_rows_are_read_as_they_were_among_all(rows):
    table = pd.DataFrame(COLUMNS)
    data, schema = fitted(table)
    assert list(schema.kinds.values()) == ["numbers"] * 4 + ["dates"] * 2 + ["categories"] * 4
    assert_same(read(schema, table.iloc[rows]), data.frame.iloc[rows])


def test_labels_that_pandas_changes_are_recognised():
    table = pd.DataFrame(COLUMNS)[["country", "plan", "code"]]
    data, schema = fitted(table)
    assert_same(read(schema, pd.read_csv(io.StringIO(table[:2].to_csv()))), data.frame[:2])


def test_records_with_nothing_in_them():
    _, schema = fitted(pd.DataFrame(COLUMNS).drop(columns=["country", "plan"]))
    assert read(schema, [dict.fromkeys(COLUMNS)]).isna().all(axis=None)
    with pytest.raises(InputError, match="held dates"):
        read(schema, [dict.fromkeys(COLUMNS) | {"british": "week 5"}])


def test_typed_cells_are_not_read_in_the_files_style():
    _, schema = fitted(pd.DataFrame(COLUMNS)[["income", "british"]])
    for dtypes in ({}, object):
        rows = pd.DataFrame({"income": [1.234], "british": DAYS[:1]}).astype(dtypes)
        assert read(schema, rows).iloc[0].tolist() == [1.234, DAYS[0]]


def test_a_new_text_may_be_empty():
    _, schema = fitted(pd.DataFrame({"body": [f"text {n}" for n in range(ROWS)]}), text=("body",))
    assert read(schema, pd.DataFrame({"body": [np.nan]}), "texts") == [""]
    assert read(schema, [None, "good"], "texts") == ["", "good"]


def test_the_keys_of_a_dictionary_are_not_taken_for_texts():
    _, schema = fitted(pd.DataFrame({"body": [f"text {n}" for n in range(ROWS)]}), text=("body",))
    with pytest.raises(InputError, match="dictionary"):
        read(schema, {"body": ["good", "bad"]}, "texts")


@pytest.mark.parametrize("prefix", ["", "x"])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_numbered_columns_keep_their_places(prefix, form):
    matrix = np.random.default_rng(0).normal(size=(ROWS, 3)) * [0, 1, 1]
    _, schema = fitted(pd.DataFrame(matrix).add_prefix(prefix))
    assert (read(schema, form(matrix)).to_numpy() == matrix[:, 1:]).all()


def test_new_months_are_not_taken_for_days():
    _, schema = fitted(
        pd.DataFrame({"month": pd.date_range("2019", periods=ROWS, freq="MS").strftime("%b-%y")})
    )
    found = read(schema, pd.DataFrame({"month": ["Jan-05", "Mar-30"]}))
    assert found["month"].tolist() == [pd.Timestamp("2005-01"), pd.Timestamp("2030-03")]


@pytest.mark.parametrize(
    "column",
    [
        ["TRUE", "FALSE", "unknown"],
        ["True", "TRUE", "unknown"],
        ["1.10", "1.1", "beta", "rc"],
        ["1.50", None],
        ["$25.00", None],
        ["9999-12-31", *DAYS.strftime("%Y-%m-%d")[:29]],
        ["0000-00-00", *DAYS.strftime("%Y-%m-%d")[:29]],
    ],
    ids=lambda column: column[0],
)
@pytest.mark.parametrize("rows", [1, 2])
def test_a_short_file_is_read_as_its_rows_were_among_all(tmp_path, column, rows):
    table = pd.DataFrame({"x": np.arange(ROWS) / 8, "cell": column * (ROWS // len(column))})
    data, schema = fitted(table)
    table[:rows].to_csv(tmp_path / "new.csv", index=False)
    assert_same(read(schema, tmp_path / "new.csv"), data.frame[:rows])


def test_a_new_word_does_not_hide_true_and_false():
    _, schema = fitted(pd.DataFrame({"paid": ["TRUE", "FALSE"] * 30}))
    found = read(schema, pd.DataFrame({"paid": ["TRUE", "FALSE", "pending"]}))
    assert found["paid"].tolist() == ["true", "false", "pending"]
