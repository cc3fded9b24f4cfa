import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.tables.columns import inferred
from slbench.tables.roles import group_codes, time_order

rng = np.random.default_rng(0)
DAYS = pd.date_range("2022-11-20", periods=500)
MONTHS = pd.date_range("2021-10", periods=36, freq="MS")
HOURS = pd.date_range("2023-12-20", periods=600, freq="h")


def ranks(cells, **options):
    source = pd.Series(cells, name="t")
    return pd.factorize(time_order(source, inferred(source, ".", **options), **options), sort=True)[
        0
    ].tolist()


def shuffled_ranks(cells):
    """The ranks of cells that were met in no order."""
    order = np.random.default_rng(0).permutation(len(cells))
    return np.array(ranks(np.array(cells)[order]))[np.argsort(order)].tolist()


@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        *((DAYS, s) for s in ("%d%m%Y", "%m%d%Y", "%Y%d%m", "%d%m%y", "%m%d%y", "%Y-%d-%m", "%Y_%d_%m")),
        *((DAYS, s) for s in ("%Y%m%d", "%y%m%d", "%Y%j", "%d.%m.%y", "%Y_%m_%d")),
        *((MONTHS, s) for s in ("%m%Y", "%m.%Y", "%d%m%Y", "%m%d%Y", "%Y%m", "%y%m", "%y.%m", "%Y.%m")),
        *((HOURS, s) for s in ("%d%m%Y%H%M", "%m%d%Y%H%M%S", "%Y%m%d%H")),
        (DAYS[::7], "%V.%G"),
        (DAYS[::7], "%G-W%V"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dates_sort_in_time_whatever_their_layout(times, spelling):
    cells = times.strftime(spelling).tolist()
    assert shuffled_ranks(cells) == [*range(len(times))]
    if cells[0].replace(".", "", 1).isdigit():
        assert shuffled_ranks([float(cell) for cell in cells]) == [*range(len(times))]


@pytest.mark.parametrize(
    ("times", "spelling"),
    [(MONTHS, "%m.%y"), (MONTHS, "%m%y"), (DAYS[42:407], "%d.%m"), (DAYS[::7], "%V.%g")],
)
def test_two_short_fields_need_the_rows_order_as_evidence(times, spelling):
    cells = times.strftime(spelling).tolist()
    assert ranks(cells) == [*range(len(times))] != ranks(cells, version=1)
    with pytest.raises(InputError, match="may be dates that sort in another order"):
        shuffled_ranks(cells)


@pytest.mark.parametrize("mark", ["", "."])
def test_months_without_their_zero(mark):
    cells = [f"{year}{mark}{month}" for year in (2023, 2024) for month in range(2, 13)]
    assert shuffled_ranks(cells) == [*range(22)]


@pytest.mark.parametrize(
    "cells",
    [
        DAYS[DAYS.day <= 12].strftime("%d%m%Y"),
        [*DAYS.strftime("%d%m%Y"), "99999999"],
        [f"{day.day}{day.month}{day.year}" for day in DAYS],
        [float(f"{month.year}.{month.month}") for month in MONTHS],
        MONTHS.strftime("%y-%m-%d"),
    ],
    ids=["day or month", "a code", "no zeros", "October is January", "year first"],
)
def test_an_unclear_order_stops(cells):
    with pytest.raises(InputError, match="like 2024-01-31"):
        shuffled_ranks(list(cells))


@pytest.mark.parametrize(
    "numbers",
    [
        np.arange(1, 2000),
        np.arange(100, 1300),
        np.arange(1950, 2025),
        np.arange(2001, 2013),
        np.arange(40100, 41300),
        np.arange(4, 50) / 4,
        np.arange(3, 150) / 3,
        np.arange(20000, 20100) / 10,
        np.arange(8000, 8100) / 4,
        (2000 + np.arange(120) / 12).round(2),
        (2000 + np.arange(500) / 100).round(2),
        np.unique(rng.uniform(1, 13, 300).round(2)),
        np.unique(rng.integers(100, 5400, 12)),
        [hour * 100 + minute for hour in range(1, 24) for minute in (0, 15, 30, 45)],
        1_701_000_000 + np.arange(1000) * 3600,
        1_701_000_000_000 + np.arange(1000) * 1001,
        np.arange(-50, 50),
    ],
    ids=lambda numbers: f"{numbers[0]} to {numbers[-1]}",
)
def test_real_numbers_sort_as_numbers(numbers):
    assert shuffled_ranks(numbers) == shuffled_ranks([str(n) for n in numbers]) == [*range(len(numbers))]


def groups(merge=True, version=2, **columns):
    codes = group_codes(pd.DataFrame(columns), merge, version=version)
    assert set(codes) == set(range(codes.max() + 1))
    return pd.factorize(codes)[0].tolist()


@pytest.mark.parametrize("merge", [True, False])
def test_a_row_with_no_id_is_a_group_of_its_own(merge):
    assert groups(merge, id=["a", None, "a", "", None, "b"]) == [0, 1, 0, 2, 3, 4]
    assert groups(merge, id=[7, np.nan, 7, np.nan]) == [0, 1, 0, 2]
    assert groups(merge, version=1, id=[7, np.nan, 7, np.nan]) == [0, 1, 0, 1]


def test_na_is_an_empty_id_except_among_regions():
    assert groups(id=["P1", "NA", "NA"]) == [0, 1, 2]
    assert groups(id=["EMEA", "NA", "NA"]) == [0, 1, 1]


def test_of_several_columns_the_finest_is_the_id():
    site = ["x", "x", "x", None, "x", "y", None, None]
    patient = [None, None, 1, 1, 2, 2, 3, 3]
    assert groups(site=site, patient=patient) == [0, 1, 2, 2, 3, 4, 5, 5]
