import pandas as pd
import pytest
from scipy.io import arff

from slbench import InputError
from slbench.data.prepare import prepare_pinned
from slbench.plugin.components import Roles
from slbench.tables.read import read_table

HEAD = """% A comment
@RELATION two words
@attribute\t'the count'\tINTEGER [0, 9]
@attribute kind{b, 'a c'}
"""


def read(tmp_path, rest):
    (tmp_path / "t.arff").write_text(HEAD + rest)
    return read_table(tmp_path / "t.arff")


def test_dates_strings_and_gaps(tmp_path):
    rest = """@attribute note string
@attribute day date "dd/MM/yyyy 'at' HH:mm"
@attribute moment date
@data
1.5,'a c','it\\'s',"02/01/2024 at 10:30",2024-01-02T03:04:05
?,?,?,?,?
"""
    table = read(tmp_path, rest)
    dates = [pd.Timestamp("2024-01-02 10:30"), pd.Timestamp("2024-01-02 03:04:05")]
    assert table.iloc[0].tolist() == [1.5, "a c", "it's", *dates]
    assert table.iloc[1].isna().all()


def test_sparse_rows_have_zeros_and_first_values(tmp_path):
    assert read(tmp_path, "@data\n{0 3}\n{1 'a c'}\n").to_numpy().tolist() == [[3, "b"], [0, "a c"]]


@pytest.mark.parametrize(("row", "message"), [("1,z", "z"), ("1,b,3", "1,b,3"), ("x,b", "numerical")])
def test_bad_rows_name_their_line(tmp_path, row, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, f"@data\n1,b\n{row}\n")
    assert "line 7" in str(caught.value)


def test_equals_scipy(shared_data):
    path = shared_data / "tabular" / "29_credit-approval.arff"
    theirs = pd.DataFrame(arff.loadarff(path)[0])
    for name, column in read_table(path).items():
        expected = (
            theirs[name] if column.dtype == float else theirs[name].str.decode("ascii").replace("?", None)
        )
        assert column.astype(expected.dtype).equals(expected)


def test_equals_the_parquet_that_openml_serves(shared_data):
    paths = ["tabular/183_abalone.arff", "openml-api/test-server/data/30/dataset_30.pq"]
    tables = [read_table(shared_data / path) for path in paths]
    first, second = (prepare_pinned(table, Roles.of(table.columns[-1]), "abalone") for table in tables)
    pd.testing.assert_frame_equal(first.frame, second.frame)
    assert (first.classes, first.y.tolist()) == (second.classes, second.y.tolist())


def test_comments_may_end_any_line(tmp_path):
    rest = """@attribute share {5%, 'a % b'} % or {low, high}
@attribute note string% it's free text
@attribute day date yyyy-MM-dd % of the sale
@data % from here on
1,b,5%,'50 % off',2024-01-31 % checked, twice
{0 2, 2 'a % b', 3 x, 4 2024-02-01}% sparse
"""
    assert read(tmp_path, rest).to_numpy().tolist() == [
        [1, "b", "5%", "50 % off", pd.Timestamp("2024-01-31")],
        [2, "b", "a % b", "x", pd.Timestamp("2024-02-01")],
    ]
