import io
import warnings
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slbench import InputError
from slbench.data.new_rows import Schema
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles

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
    data = prepare(table.assign(y=["a", "b"] * 30), Roles.of("y", group="none", **roles), "test")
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
    with pytest.warns(UserWarning, match='held dates.*1 cell like "week 5"'):
        assert read(schema, [dict.fromkeys(COLUMNS) | {"british": "week 5"}]).isna().all(axis=None)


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


MORE = {
    "plain": np.arange(ROWS) / 8,
    "iso date": DAYS,
    "turned": DAYS.strftime("%Y-%d-%m"),
    "lap": [f"{n}:30" for n in range(ROWS)],
    "dx": ["250", "250.0", "250.01", "V45"] * 15,
    "sector": ["Private", "PRIVATE", "Private", "State"] * 15,
    "gene": ["AA", "Aa", "aa"] * 20,
    "fee": ["$25.00", None] * 30,
    "note": [f"a note about {n}" for n in range(ROWS)],
}
WRITTEN = [
    *(
        "1,234",
        "1.234",
        "1,5",
        "1.5",
        "1.234,5",
        "1,234.5",
        "250",
        "250.0",
        "0250",
        "1234",
        "5%",
        "(3)",
        "$25",
    ),
    *("61 kg", "7 lb", "08:30", "1:15 PM", "42:30", "1:02:15", "25:00:00", "20240131", "45322"),
    *("01.02.2024", "31/01/2024", "01/31/2024", "2024-01-02", "2024-31-01", "2024-01-31 14:05", "Jan-24"),
    *(
        "NA",
        "DE",
        "FR",
        "US",
        "GB",
        "-",
        "+",
        "None",
        "n/a",
        "TRUE",
        "week 5",
        "Total",
        "",
        "private",
        "aA",
        "AA",
    ),
]
TYPED = [None, np.nan, 1.234, 250, 250.0, True, Decimal("1.234"), DAYS[0], DAYS[0].date(), DAYS[1] - DAYS[0]]


@pytest.fixture(scope="module")
def every_kind():
    return fitted(pd.DataFrame(COLUMNS | MORE))[1]


@settings(max_examples=6)
@given(st.data(), st.sampled_from([",", ";", "frame"]), st.sampled_from([1, 2]))
def test_a_row_is_read_alone_as_among_others(every_kind, tmp_path_factory, data, form, version):
    schema, path = replace(every_kind, reading=version), tmp_path_factory.mktemp("rows") / "new.csv"
    cell = st.sampled_from(WRITTEN + TYPED if form == "frame" else WRITTEN)
    records = data.draw(
        st.lists(st.fixed_dictionaries(dict.fromkeys(schema.kinds, cell)), min_size=4, max_size=4)
    )

    def frame(records):
        pd.DataFrame(records).to_csv(path, index=False, sep=form[0])
        with warnings.catch_warnings(action="ignore"):
            return read(schema, records if form == "frame" else path).astype(object)

    alone = pd.concat([frame([record]) for record in records], ignore_index=True)
    pd.testing.assert_frame_equal(frame(records), alone)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("income", ["1.234", "1.5", "2.75", "1,234"], [1234, 1.5, 2.75, 1.234]),
        ("plain", ["1,234", "1,5", "2,75", "1.234"], [1234, 1.5, 2.75, 1.234]),
        ("british", ["01/02/2024", "01/31/2024", "2024-01-02"], [DAYS[30], DAYS[29], DAYS[0]]),
        ("turned", ["2024-01-02", "2024-01-31"], [DAYS[30], DAYS[29]]),
        ("lap", ["3:30", "1:02:15"], [3.5, 62.25]),
        ("clock", ["3:30", "25:30", "1:15 PM"], [3.5, 25.5, 13.25]),
        ("dx", ["250.0", "250", "250.010", "428.0"], ["250.0", "250", "250.01", "428.0"]),
        ("code", ["1234", "90210.0", "a1b"], ["01234", "90210", "A1B"]),
        ("sector", ["PRIVATE", "private", "state"], ["Private", "Private", "State"]),
        ("gene", ["AA", "aa", "aA"], ["AA", "aa", "aA"]),
    ],
)
def test_cells_are_read_by_what_the_run_found(tmp_path, name, cells, expected):
    _, schema = fitted(pd.DataFrame(COLUMNS | MORE)[[name]], as_is=(name,))
    rows = pd.DataFrame({name: cells, "other": 0})
    rows.to_csv(tmp_path / "new.csv", index=False)
    assert read(schema, rows)[name].tolist() == read(schema, tmp_path / "new.csv")[name].tolist() == expected


def test_a_file_with_semicolons_has_decimal_commas(tmp_path):
    _, schema = fitted(pd.DataFrame(MORE)[["plain", "dx"]])
    (tmp_path / "new.csv").write_text("plain;dx\n1,234;250,01\n")
    assert read(schema, tmp_path / "new.csv").iloc[0].tolist() == [1.234, "250.01"]


def test_small_whole_numbers_take_the_mark_of_the_other_columns():
    _, schema = fitted(pd.DataFrame({"income": COLUMNS["income"], "count": [1.0, 200, 900] * 20}))
    assert read(schema, [{"income": "1", "count": "1.234"}])["count"].tolist() == [1234]


def test_other_rows_do_not_settle_the_order_of_day_and_month():
    _, schema = fitted(pd.DataFrame({"day": DAYS}))
    with pytest.raises(InputError, match="01/02/2024, so the day or the month"):
        read(schema, pd.DataFrame({"day": ["31/01/2024", "01/02/2024"]}))


@pytest.mark.parametrize(
    ("lines", "shops"),
    [
        ([",,unknown", "BP,V45,1", "BP,V45,1"], [None, "BP", "BP"]),
        (["BP,V45,1", "BP,V45,2", "Total,V45,3"], ["BP", "BP", "Total"]),
        (["BP,V45,1", ",,", "Shell"], ["BP", None, "Shell"]),
    ],
)
def test_no_row_is_taken_for_a_title_or_a_total(tmp_path, lines, shops):
    _, schema = fitted(pd.DataFrame({"shop": ["BP", "Total", "Shell"] * 20, "a": MORE["plain"]}))
    (tmp_path / "new.csv").write_text("\n".join(["shop,dx,a", *lines]))
    assert read(schema, tmp_path / "new.csv")["shop"].astype("str").equals(pd.Series(shops, dtype="str"))


def test_a_schema_of_the_first_reading_keeps_its_categories():
    table = pd.DataFrame(MORE)[["sector"]].assign(y=["a", "b"] * 30)
    schema = Schema.of(prepare(table, Roles.of("y"), "test", version=1))
    rows = pd.DataFrame({"sector": ["PRIVATE", "Private", "state"]})
    assert read(schema, rows)["sector"].tolist() == rows["sector"].tolist()


@pytest.mark.parametrize("lines", ["a,0.5,Łódź", "0.5,Łódź"])
def test_new_files_are_written_like_the_runs(tmp_path, lines):
    _, schema = fitted(pd.DataFrame({"2": MORE["plain"], "3": ["Łódź", "Płock"] * 30}))
    schema = replace(schema, encoding="cp1250", no_header=True)
    (tmp_path / "new.csv").write_text(lines, "cp1250")
    for rows in (tmp_path / "new.csv", pd.read_csv(tmp_path / "new.csv", header=None, encoding="cp1250")):
        assert read(schema, rows).to_dict("list") == {"2": [0.5], "3": ["Łódź"]}


def test_wild_values_in_new_rows_meet_the_runs_rule():
    height = np.random.default_rng(0).normal(170, 8, ROWS).round(1)
    table = pd.DataFrame({"height": np.r_[-999, -999, -999, height[3:]], "height is -999": MORE["plain"]})
    data, schema = fitted(table)
    assert list(schema.kinds) == list(table)
    assert_same(read(schema, table.to_numpy()), data.frame)
    rows = pd.DataFrame({"height": ["-999", "1725", "9999", "205", ""], "height is -999": 1.0})
    with pytest.warns(UserWarning, match='"height" was never so far out.* like (1725|9999) '):
        found, *alone = (read(schema, part) for part in (rows, *(rows[at : at + 1] for at in range(5))))
    np.testing.assert_array_equal(found["height"], [np.nan, np.nan, np.nan, 205, np.nan])
    assert found[data.indicators[0]].tolist() == [1, 0, 0, 0, 0]
    assert_same(found, pd.concat(alone))
