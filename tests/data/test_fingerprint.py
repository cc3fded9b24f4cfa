from dataclasses import replace

import numpy as np
import pandas as pd

from slbench.data.fingerprint import data_fingerprint, frame_fingerprint, items_fingerprint
from support.made_data import made_data, texts_input

FRAME = pd.DataFrame(
    {
        "number": [0.0, 1.0, np.nan],
        "category": pd.Categorical(["b", None, "a"]),
        "date": pd.to_datetime(["2020-01-01", None, "2021-06-01"]),
        "text": ["é", "two words", None],
    }
)
DATA = made_data([0, 1, 0], FRAME, vectors=np.eye(3), texts=["x", "y", "z"], groups=np.array([4, 4, 2]))


def test_fingerprints_never_move():
    assert data_fingerprint(DATA)[:16] == "65d899d674186254"
    assert frame_fingerprint(FRAME)[:16] == "79b04fcade4cad79"
    assert items_fingerprint(DATA.inputs["texts"].contents)[:16] == "d30d18684edafe8c"


def test_dtypes_index_and_name_do_not_matter():
    frame = FRAME.assign(
        number=np.array([-0.0, 1.0, -np.nan], dtype=np.float32),
        category=pd.Categorical(["b", None, "a"], categories=["unused", "b", "a"]),
        date=FRAME["date"].astype("datetime64[s]"),
        text=FRAME["text"].astype(object),
    ).set_axis([7, 8, 9])
    assert frame_fingerprint(frame) == frame_fingerprint(FRAME)
    assert frame_fingerprint(FRAME.astype({"number": "Int64"})) == frame_fingerprint(FRAME)
    other = replace(DATA, name="other", frame=frame, y=DATA.y.astype(np.int8), groups=np.array([0, 0, 1]))
    assert data_fingerprint(other) == data_fingerprint(DATA)


def test_a_parquet_copy_has_the_same_fingerprint(tmp_path):
    FRAME.to_parquet(tmp_path / "copy.parquet")
    assert frame_fingerprint(pd.read_parquet(tmp_path / "copy.parquet")) == frame_fingerprint(FRAME)


def test_a_category_and_free_text_are_the_same_data_but_not_the_same_input():
    frame = FRAME.astype({"text": "category"})
    assert frame_fingerprint(frame) != frame_fingerprint(FRAME)
    assert data_fingerprint(replace(DATA, frame=frame)) == data_fingerprint(DATA)


def test_every_value_matters():
    frames = [
        FRAME.assign(number=[0.0, 1.0 + 1e-15, np.nan]),
        FRAME.assign(category=pd.Categorical(["b", "nan", "a"])),
        FRAME.assign(category=pd.Categorical(["a", None, "b"])),
        FRAME.assign(date=FRAME["date"] + pd.Timedelta(seconds=1)),
        FRAME.assign(text=["É", "two words", None]),
        FRAME.rename(columns={"text": "words"}),
        FRAME.iloc[::-1],
    ]
    variants = [
        DATA,
        *(replace(DATA, frame=frame) for frame in frames),
        replace(DATA, y=np.array([0, 1, 1])),
        replace(DATA, classes=("c1", "c0")),
        replace(DATA, vectors=DATA.vectors * 2),
        replace(DATA, inputs=texts_input(["x", "yz", ""])),
        replace(DATA, groups=np.array([4, 2, 2])),
        replace(DATA, groups=None),
        replace(DATA, groups=None, time=np.array([0, 0, 1])),
    ]
    assert len({data_fingerprint(data) for data in variants}) == len(variants)


def test_a_frame_without_columns_still_has_a_length():
    assert frame_fingerprint(FRAME[[]]) != frame_fingerprint(FRAME[[]].iloc[:2])
