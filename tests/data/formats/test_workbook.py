import pytest

from slbench.tables.read import read_table
from support.workbooks import save_ods, save_xlsx

NAMES = ["region", "before", "after", "y"]
ROWS = [["north" if at < 5 else "south", at + 0.5, at * 3.0, at % 2] for at in range(12)]


@pytest.fixture(params=[("t.xlsx", save_xlsx), ("t.ods", save_ods)], ids=["xlsx", "ods"])
def read(request, tmp_path):
    def read(rows, *merged, **options):
        """Only the first cell of a merged range is saved."""
        rows = [list(row) for row in rows]
        for top, left, height, width in merged:
            first = rows[top][left]
            for row in rows[top : top + height]:
                row[left : left + width] = [None] * width
            rows[top][left] = first
        name, save = request.param
        table = read_table(save(tmp_path / name, rows, merged), **options)
        return [table.columns.tolist(), *table.to_numpy().tolist()]

    return read


@pytest.mark.parametrize("plain", [False, True])
def test_merged_cells_fill_their_range(read, plain):
    rows = [NAMES, *ROWS, ["east", 7, 7, 1], ["east", 7, 7, 0]]
    assert read(rows, (1, 0, 5, 1), (6, 0, 7, 1), (13, 0, 2, 1), (13, 1, 2, 2), plain=plain) == rows


def test_version_1_leaves_them_empty(read):
    regions = [row[0] for row in read([NAMES, *ROWS], (1, 0, 5, 1), version=1)[1:]]
    assert [region == "north" for region in regions[:5]] == [True, False, False, False, False]


def test_a_merged_title_and_footnote_are_no_data(read):
    rows = [["Sales"], NAMES, *ROWS, [None], ["Source: the shops"]]
    assert read(rows, (0, 0, 1, 4), (2, 0, 5, 1), (15, 0, 1, 4)) == [NAMES, *ROWS]


def test_a_header_of_two_rows(read):
    rows = [["region", "Price", None, "y"], [None, "before", "after", None], *ROWS]
    assert read(rows, (0, 0, 2, 1), (0, 1, 1, 2), (0, 3, 2, 1)) == [NAMES, *ROWS]


def test_a_header_that_is_two_rows_high(read):
    assert read([NAMES, NAMES, *ROWS], *((0, left, 2, 1) for left in range(4))) == [NAMES, *ROWS]


def test_an_empty_cell_outside_any_range_stays_empty(read):
    rows = read([NAMES, *ROWS, [None, 1.5, 2, 0]], (6, 0, 7, 1))
    assert (rows[-2][0], str(rows[-1][0])) == ("south", "nan")
