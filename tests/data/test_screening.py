import numpy as np
import pandas as pd
import pytest

from slbench import InputError
from slbench.data.prepare import prepare
from slbench.plugin.components import Roles


def table(rows=400):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(10, 1, (rows, 3)).round(2), columns=["a", "b", "y"])


def run(frame, **roles):
    return prepare(frame, Roles.of("y", **roles), "test")


def with_subtotals(frame, every):
    parts = (frame[start : start + every] for start in range(0, len(frame), every))
    return pd.concat([pd.concat([part, part.sum().to_frame().T]) for part in parts], ignore_index=True)


def test_any_number_of_codes_in_the_target_is_left_out():
    frame = table()
    frame.loc[:59, "y"] = -999
    data = run(frame)
    assert data.y.tolist() == frame.y[60:].tolist()
    assert any('code -999 in "y", rows: 1, 2, 3' in note for note in data.notes)


def test_a_code_is_no_class_and_does_not_decide_the_task():
    data = run(table().assign(y=[0, 1, 0, 1, 0, 1, 0, -999] * 50))
    assert (data.classes, len(data)) == (("0", "1"), 350)


@pytest.mark.parametrize(("slips", "stops"), [(4, False), (5, True)])
def test_over_one_in_a_hundred_wild_targets_stop_the_run(slips, stops):
    frame = table()
    frame.loc[: slips - 1, "y"] *= 100
    if stops:
        with pytest.raises(InputError, match=r'wild value in "y", rows: 1, 2, 3, 4, 5\..*--as-is "y"'):
            run(frame)
    else:
        assert len(run(frame)) == 396
    assert len(run(frame, as_is=("y",))) == 400


def test_a_few_subtotals_are_left_out_and_many_stop_the_run():
    frame = with_subtotals(table(), 200)
    data = run(frame)
    assert data.y.tolist() == table().y.tolist() == frame.y[data.frame.index].tolist()
    assert data.source_rows == 401
    with pytest.raises(InputError, match="add up other rows, rows: 21, 42"):
        run(with_subtotals(table(), 20))


def test_a_final_total_is_no_data_however_short_the_table():
    assert len(run(with_subtotals(table(30), 30))) == 30


def test_wild_inputs_are_missing_and_named_unless_taken_as_they_are():
    frame = table()
    frame.loc[6, "a"], frame.loc[:19, "b"] = 1012, 9999
    data = run(frame)
    assert data.frame.isna().sum().tolist() == [1, 20, 0]
    assert data.frame["b is 9999"].tolist() == [1] * 20 + [0] * 380
    assert all(said in " ".join(data.notes) for said in ("1012 in a (row 7)", "9999 in b (20 rows)"))
    assert run(frame, as_is=("A", "b")).frame.equals(frame[["a", "b"]])


def test_version_1_takes_every_value():
    frame = table()
    frame.loc[:5, ["a", "y"]] = -999
    data = prepare(frame, Roles.of("y"), "test", version=1)
    assert data.frame.equals(frame[["a", "b"]])


@pytest.mark.parametrize(
    "levels", [[9.99, 19.99, 29.99, 49.99, 99.99], [199, 299, 499, 999], [*range(-1, 6)]]
)
def test_the_end_of_a_scale_is_no_code(levels):
    assert len(run(table().assign(y=np.resize(levels, 400)))) == 400


def test_a_common_target_that_may_be_a_code_stops_the_run():
    frame = table().assign(y=lambda rows: np.where(rows.a < 10, -100, np.linspace(10, 200, 400)))
    with pytest.raises(InputError, match=r'"y" is -100 in 56% of the rows.*--as-is "y"'):
        run(frame)


@pytest.mark.parametrize(("usual", "other"), [((0, 1), (20, 1)), ((30, 8), (500, 100))])
def test_a_second_cluster_stays(usual, other):
    random = np.random.default_rng(0)
    values = np.append(random.normal(*usual, 376), random.normal(*other, 24))
    data = run(table().assign(b=values, y=values[::-1]))
    assert (len(data), data.frame.b.count()) == (400, 400)
