"""A file as people save it scores as its clean table does."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import slbench
from support.components import specs

CHEAP = specs("LeastSquares", "Quadratic")
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(10, 1, (120, 2)).round(3), columns=["a", "b"])
AMOUNTS = TABLE.assign(y=(TABLE.a + 2 * TABLE.b + rng.normal(0, 0.3, 120)).round(3))
CLASSES = TABLE.assign(y=(TABLE.a > TABLE.b).astype(int))


def scores(data, representation="raw", target="y", **options):
    frame = slbench.run(representation, data, target=target, heads=CHEAP, **options).to_frame()
    return frame.loc[0, list(CHEAP)].round(9).tolist()


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_row_of_sums(inline, tmp_path, name):
    table = pd.concat([AMOUNTS, AMOUNTS.sum().to_frame().T])
    {"t.csv": table.to_csv, "t.xlsx": table.to_excel, "t.parquet": table.to_parquet}[name](
        tmp_path / name, index=False
    )
    assert scores(tmp_path / name) == scores(AMOUNTS)


def test_no_header_in_another_encoding(inline, tmp_path):
    table = CLASSES.assign(y=np.where(CLASSES.y, "はい", "いいえ"))
    table.to_csv(tmp_path / "t.csv", header=False, index=False, encoding="cp932")
    assert scores(tmp_path / "t.csv", target="3", no_header=True, encoding="cp932") == scores(table)


def test_unlabelled_rows_of_a_hugging_face_file(inline, tmp_path):
    table = pa.Table.from_pandas(pd.concat([CLASSES, CLASSES[:50].assign(a=TABLE.a + 0.5, y=-1)]))
    recorded = {"info": {"features": {"y": {"names": ["neg", "pos"], "_type": "ClassLabel"}}}}
    pq.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(recorded)}), tmp_path / "t.parquet"
    )
    assert scores(tmp_path / "t.parquet") == scores(CLASSES)


def test_sparse_vectors(inline, tmp_path):
    vectors = [{"type": 0, "size": 3, "indices": [0, 2], "values": row} for row in TABLE.to_numpy().tolist()]
    pq.write_table(pa.table({"v": vectors, "y": CLASSES.y}), tmp_path / "t.parquet")
    dense = CLASSES[["y"]].assign(v=[[a, 0, b] for a, b in TABLE.to_numpy()])
    assert scores(tmp_path / "t.parquet", "precomputed") == scores(dense, "precomputed")
