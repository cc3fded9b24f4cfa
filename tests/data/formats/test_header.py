import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.tables.origin import Origin
from slbench.tables.read import read_table

rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame(rng.normal(50, 10, (60, 6)).round(1))
WORDS = pd.DataFrame(rng.choice(["low", "mid", "high"], (60, 4)))
BODIES = {
    "numbers": NUMBERS,
    "counts": pd.DataFrame(rng.poisson(1, (60, 6))),
    "numbers and a class": NUMBERS.assign(y=["a", "b"] * 30),
    "dates and gaps": NUMBERS.mask(NUMBERS > 60, None).assign(day=pd.date_range("1998-01-01", periods=60)),
    "a counter": NUMBERS.reset_index(),
    "words": WORDS,
    "texts": pd.DataFrame({"y": ["ham", "spam"] * 30, "text": WORDS.agg(" ".join, axis=1) + " then"}),
    "names": NUMBERS.assign(name=["Ann" + "a" * at for at in range(60)]),
}


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("body", BODIES)
def test_a_first_row_of_data_stops_and_is_kept_without_a_header(tmp_path, name, body):
    body, path = BODIES[body], tmp_path / name
    (body.to_csv if name == "t.csv" else body.to_excel)(path, header=False, index=False)
    with pytest.raises(InputError, match=r"Row 1 .* Pass --no-header"):
        read_table(path)
    table = read_table(path, no_header=True)
    assert table.columns.tolist() == [str(at + 1) for at in range(body.shape[1])]
    assert Origin.of(table).rows.tolist() == list(range(1, 61))
    assert Origin.of(read_table(path, version=1)).rows[0] == 2


@pytest.mark.parametrize(
    "names",
    [
        range(6),
        range(1, 7),
        range(2019, 2025),
        [40.5, 45, 47.5, 52, 55.5, 61],
        [1, 2, 3, 4, 5, "y"],
        ["", 0, 1, 2, 3, 4],
    ],
    ids=str,
)
def test_numbers_may_be_names(tmp_path, names):
    NUMBERS.to_csv(tmp_path / "t.csv", header=list(names), index=False)
    assert len(read_table(tmp_path / "t.csv")) == 60


def test_names_above_words_are_names_though_one_is_a_value_too(tmp_path):
    WORDS.to_csv(tmp_path / "t.csv", header=["price", "safety", "size", "high"], index=False)
    assert len(read_table(tmp_path / "t.csv")) == 60


def test_a_quoted_tab_in_a_name_is_no_separator(tmp_path):
    (tmp_path / "t.csv").write_text('a;"evening\t";y\n' + "1;0;Dropout\n" * 9)
    assert read_table(tmp_path / "t.csv").columns.tolist() == ["a", "evening", "y"]


def test_real_files(shared_data):
    assert read_table(shared_data / "tabular/student-dropout/data.csv").shape == (4424, 37)
    ozone = shared_data / "tabular/ozone/eighthr.data"
    with pytest.raises(InputError, match="--no-header"):
        read_table(ozone)
    assert read_table(ozone, no_header=True).shape == (2534, 74)
