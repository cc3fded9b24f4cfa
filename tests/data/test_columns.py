import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slbench import InputError
from slbench.tables.columns import as_input, inferred

rng = np.random.default_rng(0)


def read(cells, mark=".", name="x"):
    return as_input(name, inferred(pd.Series(cells, name=name), mark))


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=9, unique=True),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("\u202f", ","), ("'", "."), ("", ",")]),
    st.sampled_from(["-{}", "({})", "{}-", "−{}", "-€{}"]),
    st.sampled_from([".", ",", None]),
)
def test_numbers_in_any_convention(cents, marks, negative, mark):
    digits = [f"{abs(c) / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}) for c in cents]
    cells = [negative.format(text) if c < 0 else text for c, text in zip(cents, digits, strict=True)]
    assert read(cells, mark).values.tolist() == [c / 100 for c in cents]


def test_three_digits_after_a_mark_follow_the_file_or_are_refused():
    assert read(["1,234", "56"], ".").values.tolist() == [1234, 56]
    assert read(["1,234", "56"], ",").values.tolist() == [1.234, 56]
    with pytest.raises(InputError, match="1,234 may have decimals or thousands"):
        read(["1,234", "56"], None)


def test_units_percentages_and_clocks():
    assert read([f"{x / 2} kg" for x in range(30)]).values.tolist() == [x / 2 for x in range(30)]
    assert read(["5%", "12.5 %"]).values.tolist() == [0.05, 0.125]
    assert read(["08:30", "1:15 PM"]).values.tolist() == [8.5, 13.25]


@pytest.mark.parametrize("words", [1, 600])
def test_stray_words_do_not_make_categories(words):
    column = read([*rng.random(1000).astype(str), *["unknown"] * words, "n/a"])
    assert (column.kind, column.values.count(), len(column.strays)) == ("numbers", 1000, words)


@given(
    st.lists(
        st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2030, 1, 1)), min_size=1, max_size=5
    ),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%d/%b/%Y",
        ]
    ),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f"]),
)
def test_dates_in_any_convention(moments, day, time):
    cells = [moment.strftime(day + time) for moment in [*moments, datetime.datetime(2024, 1, 31)]]
    assert read([*cells, None]).values.tolist()[:-1] == [
        datetime.datetime.strptime(c, day + time) for c in cells
    ]


@pytest.mark.parametrize(
    "cell", ["2024-01-31T14:00:00+02:00", "Wed, 31 Jan 2024 12:00:00 GMT", "Wed Jan 31 13:00:00 +0100 2024"]
)
def test_zones_become_utc(cell):
    assert read([cell, "2020-01-01"]).values[0] == pd.Timestamp("2024-01-31 12:00")


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["31/01/2024", "01/31/2024"]])
def test_day_and_month_are_not_guessed(cells):
    with pytest.raises(InputError, match=cells[0]):
        read(cells)


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M"])
def test_a_short_year_that_comes_first_is_not_taken_for_the_day(spelling):
    with pytest.raises(InputError, match="the year may come first"):
        read(pd.date_range("2022", "2024", freq="5D").strftime(spelling))


@pytest.mark.parametrize(("start", "end", "step"), [("2001", "2031", "50D"), ("2005", "2026", "QE")])
def test_a_short_year_that_comes_last_may_span_decades(start, end, step):
    days = pd.date_range(start, end, freq=step)
    assert read(days.strftime("%d/%m/%y")).values.tolist() == days.tolist()


def test_numbers_are_dates_only_under_a_date_name():
    for cells in ([45322, 45000], [20240131, 20230315]):
        assert (
            read(cells, name="Order Date").values.tolist()
            == pd.to_datetime(["2024-01-31", "2023-03-15"]).tolist()
        )
        assert read(cells, name="salary").kind == "numbers"


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", np.arange(60), "identifier"),
        ("n", rng.permutation(60), "identifier"),
        ("PassengerId", rng.integers(0, 10**6, 60), "identifier"),
        ("ref", [f"A{n:x}z" for n in range(60)], "identifier"),
        ("n", np.cumsum([1, 2, 3] * 20), "identifier"),
        ("n", np.r_[0:60, 7], "identifier"),
        ("customer_no", np.arange(60) * 997, "identifier"),
        ("ref", [f"CUST {n:04}" for n in range(60)], "identifier"),
        ("subject", [f"about order {n}" for n in range(60)], "text"),
        ("stamp", np.arange(2000) * 60, "numbers"),
        ("paid", rng.integers(0, 10**6, 60), "numbers"),
        ("year", np.arange(1950, 2010), "numbers"),
        ("x", ["same"] * 60, "constant"),
        ("x", [None] * 60, "constant"),
        ("x", [1, None] * 30, "categories"),
        ("x", ["0", "1", "2", "3+"] * 15, "categories"),
        ("x", ["3G", "4G"] * 30, "categories"),
        ("x", ["1.2.10", "1.3.11"] * 30, "categories"),
        ("x", ["may", "jun"] * 30, "categories"),
        ("x", pd.Categorical([1, 2] * 30), "categories"),
        ("x", [f"a note about {n}" for n in range(60)], "text"),
        ("x", [f"とても良い{n}" for n in range(60)], "text"),
        ("x", ["[1, 2.5]", "[3e-1  4]", None] * 20, "vectors"),
        ("x", [[1, 2], [3, 4]] * 30, "vectors"),
        ("x", [["a"], ["a", "b"]] * 30, "categories"),
    ],
)
def test_kinds(name, cells, kind):
    assert read(cells, name=name).kind == kind


def test_labels_that_look_missing_but_are_not():
    assert read(["EU", "NA", "AS", "AF"]).values.count() == 4
    assert read(["+", "-"]).values.count() == 2
    assert read(["None", "Mild", "N/A", "-"]).values.count() == 2


@pytest.mark.parametrize("rows", [20, 60, 1000])
@pytest.mark.parametrize("step", [0.1, 1, 2, 10])
def test_measurements_are_not_taken_for_counters(rows, step):
    draws = np.random.default_rng(0).integers(0, rows * step, (20, rows))
    assert {read(cells).kind for cells in draws} == {"numbers"}


def test_plural_units_currencies_and_months():
    amounts = [*range(1, 30)] * 2
    for spelt in (lambda n: f"{n} month" + "s" * (n > 1), "USD {}".format, "R$ {}.00".format):
        assert read(list(map(spelt, amounts))).values.tolist() == amounts
    assert read(["850", *[f"{n}.5k" for n in amounts]]).values.tolist()[:2] == [850, 1500]
    assert read(["05/2022", "1/2023"]).values.tolist() == [pd.Timestamp("2022-05"), pd.Timestamp("2023-01")]


@pytest.mark.parametrize("spelling", ["%b-%y", "%B-%y"])
@pytest.mark.parametrize(("first", "last"), [("2019-11", "2021-02"), ("1955-01", "2030-12")])
def test_months_as_spreadsheets_save_them(spelling, first, last):
    months = pd.date_range(first, last, freq="MS")
    assert read(months.strftime(spelling)).values.tolist() == months.tolist()


def test_what_only_looks_like_such_months():
    days = pd.date_range("2024-01-01", "2024-03-31").strftime("%b-%d").tolist()
    for cells in (days, ["Oct-14", "15-19", "20-24"], ["market-10", "junior-12"]):
        assert read(cells * 3).kind == "categories"


@pytest.mark.parametrize("doses", [np.arange(200) * 5, rng.permutation(200) * 2 + 1, np.r_[-99, 0:1000:5]])
def test_amounts_in_even_steps_are_numbers(doses):
    column, response = inferred(pd.Series(doses), "."), pd.Series(doses + rng.normal(0, 200, len(doses)))
    for target in (None, response, (response > 400).astype("category")):
        assert as_input("dose", column, target=target).kind == "numbers"
    assert as_input("dose", column, version=1).kind == as_input("row", column).kind == "identifier"


@pytest.mark.parametrize("kept", [1, 0.9, 0.5, 0.1])
def test_a_counter_that_lost_rows_is_left_out(kept):
    draws = np.random.default_rng(0)
    for _ in range(10):
        assert read(draws.permutation(int(400 / kept))[:400]).kind == "identifier"


@pytest.mark.parametrize("target", [pd.Categorical(["a"] * 90 + ["b"] * 110), np.sort(rng.normal(size=200))])
def test_a_counter_in_steps_is_left_out_of_a_file_sorted_by_its_target(target):
    rows = pd.DataFrame({"n": np.arange(200) * 10, "y": target}).sample(frac=1, random_state=0)
    assert as_input("n", inferred(rows["n"], "."), target=rows["y"]).kind == "identifier"


@settings(max_examples=10)
@given(st.lists(st.integers(0, 10**6), max_size=9))
def test_durations_in_any_convention(seconds):
    seconds = np.array([*seconds, 2548, 100_000])
    minutes = [f"{s // 60}:{s % 60:02}" for s in seconds]
    hours = [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]
    assert read(minutes).values.tolist() == pytest.approx(seconds / 60)
    for cells in (hours, [str(datetime.timedelta(seconds=int(s))) for s in seconds]):
        assert read(cells).values.tolist() == pytest.approx(seconds / 3600)


def test_durations_with_and_without_hours_fractions_and_words():
    column = read(["59:30", "1:00:30", "3:07.5", "DNF"])
    assert (column.values.dropna().tolist(), column.strays.tolist()) == ([59.5, 60.5, 3.125], ["DNF"])
    assert read(["08:30", "08:30:00", "23:45"]).values.tolist() == [8.5, 8.5, 23.75]
    assert inferred(pd.Series(["59:30", "3:07"]), ".", version=1).kind == "categories"
    assert read(["16:9", "4:3", "1:1"]).kind == "categories"


@pytest.mark.parametrize("spelling", ["%Y-%d-%m", "%Y/%d/%m %H:%M"])
def test_the_day_may_follow_the_year(spelling):
    days = pd.date_range("2023", periods=365)
    assert read(days.strftime(spelling)).values.tolist() == days.tolist()
    with pytest.raises(InputError, match="has both"):
        read([*days.strftime(spelling), *days.strftime("%Y-%m-%d")])


def test_one_turned_date_does_not_turn_the_others():
    days = pd.date_range("2023", periods=365)
    column = read([*days.strftime("%Y-%m-%d"), "2023-31-01"])
    assert (column.values.dropna().tolist(), column.strays.tolist()) == (days.tolist(), ["2023-31-01"])
