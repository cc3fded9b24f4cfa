import datetime
import decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from slbench.tables.columns import inferred
from slbench.tables.read import read_table


def test_json_records_may_nest_and_differ(tmp_path):
    lines = [
        r'{"user": {"age": 3}, "text": "half \ud83d"}',
        '{"text": "a\u2028b", "v": [1, 2]}',
        '{"user": {"age": 5}}',
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(lines), encoding="utf-8")
    table = read_table(tmp_path / "t.jsonl")
    assert table["user.age"].fillna(0).tolist() == [3, 0, 5]
    assert table["v"].tolist() == [None, [1, 2], None]
    assert inferred(table["text"], ".").values.tolist()[:2] == ["half ?", "a\u2028b"]


def test_parquet_types(tmp_path):
    columns = {
        "user": [{"age": 3}, {"age": None}],
        "price": [decimal.Decimal("1.5"), None],
        "day": [datetime.date(2024, 1, 31), None],
        "long": [2**60 + 1, None],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    first = {"user.age": 3, "price": 1.5, "day": pd.Timestamp("2024-01-31"), "long": 2**60 + 1}
    assert table.iloc[0].to_dict() == first
    assert table.iloc[1].isna().all()


def test_the_largest_sheet_is_read_and_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Exported today"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({2020: [0.1 + 0.2, 2], "ok": [True, False]}).to_excel(
            book, sheet_name="Data", index=False
        )
    table = read_table(tmp_path / "t.xlsx")
    assert table.columns.tolist() == ["2020", "ok"]
    assert table["ok"].tolist() == ["True", "False"]
    assert '"Data"' in table.attrs["slbench"]["notes"][0]
