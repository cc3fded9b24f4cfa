"""Each made-up table has known groups, or none."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import slbench
from slbench import InputError
from slbench.data.evidence import VOTERS, Neighbourhood, Outcomes
from slbench.data.groupings import Grouping
from slbench.data.neighbours import measured, nearest
from slbench.study.options import Options
from slbench.study.sources import open_source

QUICK = {"target": "y", "heads": "ridge,knn", "progress": False}


def people(count=100, size=4, spread=0.1, width=6, target="class", shuffled=True, seed=0):
    """Similar rows of each person, whose target is random. Returns the table and each row's person."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(count), size)
    person = random.permutation(person) if shuffled else person
    rows = random.normal(size=(count, width))[person] + random.normal(0, spread, (len(person), width))
    effect = random.normal(size=count)[person]
    y = {
        "class": np.where(effect > 0, "well", "sick"),
        "noisy": np.where((effect > 0) ^ (random.random(len(person)) < 0.1), "well", "sick"),
        "amount": effect + random.normal(0, 0.3, len(person)),
    }[target]
    return pd.DataFrame(rows.round(3)).add_prefix("x").assign(y=y), person


def problem(table, **options):
    [found] = open_source(table, Options.of(**{"target": "y"} | options)).problems
    return found


def look(found):
    return " ".join(" ".join(found.notes).split())


def agreement(found, person):
    return adjusted_rand_score(person[found.data.frame.index], found.splits.units)


@pytest.mark.parametrize("target", ["class", "noisy", "amount"])
@pytest.mark.parametrize(("count", "size"), [(100, 4), (200, 2), (16, 25)])
@pytest.mark.parametrize("spelling", ["K{:03}".format, int])
def test_an_id_under_any_name_groups_its_rows_and_is_no_input(target, count, size, spelling):
    table, person = people(count, size, spread=0.3, target=target)
    found = problem(table.assign(MRN=[*map(spelling, person)]))
    assert agreement(found, person) == 1
    assert "MRN" not in found.data.frame
    assert f'{count} groups, each in one fold: rows that share "MRN"' in look(found)
    assert not found.data.cautions


@pytest.mark.parametrize("place", ["dropped", "index"])
def test_an_id_that_is_no_input_still_groups_its_rows(place):
    table, person = people(spread=0.6)
    table["MRN"] = [f"K{number}" for number in person]
    found = problem(table, drop="MRN") if place == "dropped" else problem(table.set_index("MRN"))
    assert agreement(found, person) == 1


@pytest.mark.parametrize("form", ["{}_{}", "P{}V{}", "clips/{1}/speaker{0}.wav", "1{:03}{:02}"])
def test_a_part_of_an_id_groups_its_rows(form):
    table, person = people(spread=0.5)
    visit = pd.Series(person).groupby(person).cumcount() + 1
    found = problem(table.assign(sample_id=[*map(form.format, person, visit)]))
    assert agreement(found, person) == 1
    assert 'a part of "sample_id"' in look(found)


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        ({"count": 200, "size": 2, "spread": 0.02}, "are near copies"),
        ({"count": 300, "size": 3, "spread": 0.2, "width": 30, "target": "amount"}, "are near copies"),
        ({"count": 20, "size": 50, "spread": 0.2, "target": "amount"}, "form a cluster"),
        ({"count": 50, "size": 12, "spread": 0.9, "width": 20, "shuffled": False}, "form a stretch"),
    ],
)
def test_groups_that_nothing_names(shape, said):
    table, person = people(**shape)
    found = problem(table)
    assert agreement(found, person) > 0.85
    assert said in look(found)


def test_a_few_repeats_among_single_rows():
    table, person = people(size=np.repeat([1, 3], [300, 50]), count=350, spread=0.05)
    assert agreement(problem(table), person) > 0.9


def test_the_coarser_of_two_ids_is_taken_where_the_finer_leaves_a_leak():
    table, person = people(50, 8, shuffled=False)
    found = problem(
        table.assign(visit=[f"V{row // 2}" for row in range(400)], case=[f"C{n}" for n in person])
    )
    assert agreement(found, person) == 1
    assert not {"visit", "case"} & set(found.data.frame)


def test_a_category_that_copies_share_stays_an_input_and_groups_nothing():
    table, person = people(200, 3, spread=0.02)
    found = problem(table.assign(shop=[f"S{number % 15}" for number in person], age=20 + person % 50))
    assert agreement(found, person) > 0.9
    assert {"shop", "age"} <= set(found.data.frame)


def test_rows_with_no_id_are_not_one_group():
    table, person = people(200, 2, spread=0.3)
    found = problem(table.assign(patient=[None if number < 20 else f"K{number}" for number in person]))
    assert np.bincount(found.splits.units).max() == 2


def test_copies_with_other_values_in_some_cells():
    table, person = people(200, 2, spread=0, width=10)
    random = np.random.default_rng(1)
    table.iloc[:, :3] = random.normal(size=(400, 3)).round(3)
    assert agreement(problem(table), person) > 0.9


def test_neighbours_with_exactly_one_amount():
    table, person = people(300, 3, spread=0.15, width=3)
    found = problem(table.assign(y=np.random.default_rng(1).normal(size=300).round(4)[person]))
    assert agreement(found, person) > 0.8


def test_edited_texts():
    random = np.random.default_rng(0)
    words = ["".join(random.choice([*"abcdefghiklmnoprstu"], 6)) for _ in range(300)]
    texts = [random.choice(words, 14).tolist() for _ in range(200)]
    edited = [[*text[1:7], "very", *text[8:], "thanks!"] for text in texts]
    table = pd.DataFrame(
        {"body": [*map(" ".join, texts + edited)], "y": [*random.choice(["a", "b"], 200)] * 2}
    )
    assert agreement(problem(table, text="body"), np.arange(400) % 200) > 0.95


@pytest.mark.parametrize("brought", ["file", "column"])
def test_near_copies_among_vectors(inline, tmp_path, brought):
    table, _ = people(150, 3, spread=0.05, width=48)
    vectors = table.drop(columns="y").to_numpy(np.float32)
    np.save(tmp_path / "v.npy", vectors)
    spec = f"precomputed[file={tmp_path / 'v.npy'}]" if brought == "file" else "precomputed[column=v]"
    table = table[["y"]] if brought == "file" else table[["y"]].assign(v=list(vectors))
    assert slbench.run(spec, table, **QUICK).results[0].verdict == "no-signal"
    assert slbench.run(spec, table, group="none", **QUICK).results[0].verdict == "nonlinear-wins"


@pytest.mark.parametrize("target", ["class", "amount"])
def test_a_random_target_has_no_signal_unless_groups_are_switched_off(inline, target):
    table, person = people(target=target)
    table["MRN"] = [f"K{number}" for number in person]
    assert slbench.run("raw", table, **QUICK).results[0].verdict == "no-signal"
    assert slbench.run("raw", table, drop="MRN", **QUICK).results[0].verdict == "no-signal"
    assert slbench.run("raw", table, drop="MRN", group="none", **QUICK).results[0].verdict == "nonlinear-wins"


def test_a_saved_model_needs_no_id(inline):
    table, person = people()
    report = slbench.run("raw", table.assign(speaker=np.where(person == 0, -999, person)), **QUICK)
    assert len(report.model().predict(table.drop(columns="y"))) == len(table)


def test_a_column_may_be_named_none():
    table, person = people(spread=2)
    assert agreement(problem(table.assign(none=person), group="none"), person) == 1


def test_groups_are_found_beyond_those_given():
    table, person = people(200, 2, spread=0.02)
    found = problem(table.assign(batch=np.maximum(np.arange(400), 5)), group="batch")
    assert pd.Series(found.splits.folds).groupby(person).nunique().mean() < 1.05


def test_under_a_cap_the_rows_that_are_used_are_grouped():
    table, person = people(300, 4, spread=0.05)
    found = problem(table, rows=600)
    assert len(found.data) == 600
    assert agreement(found, person) > 0.9
    assert look(found).count("Using a sample of 600 rows") == 1


def test_too_few_groups_in_a_class_stop_the_run():
    table, person = people(12, 20)
    with pytest.raises(InputError, match=r'"MRN" .* class "rare" has only 3 such groups.*--group none'):
        problem(table.assign(MRN=[f"K{n}" for n in person], y=np.where(person < 3, "rare", "usual")))


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(60, 800), st.integers(1, 12), st.booleans(), st.booleans())
def test_independent_rows_get_no_groups(seed, rows, width, classes, in_order):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width))
    y = np.sin(2 * x[:, 0]) + x[:, -1] * x[:, 0] + random.normal(0, 0.2, rows)
    table = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=y > np.median(y) if classes else y, n=random.poisson(20, rows))
    )
    table = table.sort_values("y") if in_order else table
    assert problem(table.assign(id=[f"R{row:04}" for row in range(rows)])).data.groups is None


@pytest.mark.parametrize("spelling", ["store_{}".format, lambda number: "town " + chr(97 + number) * 3])
@pytest.mark.parametrize("levels", [12, 25])
def test_a_category_with_a_strong_effect_is_no_leak(spelling, levels):
    random = np.random.default_rng(0)
    place, x = random.integers(levels, size=600), random.normal(size=(600, 4))
    y = 3 * random.normal(size=levels)[place] + x[:, 0] + random.normal(0, 0.5, 600)
    found = problem(pd.DataFrame(x).add_prefix("x").assign(place=[*map(spelling, place)], y=y))
    assert found.data.groups is None
    assert "place" in found.data.frame


def test_drift_gets_a_note_and_no_groups():
    random = np.random.default_rng(0)
    walk = random.normal(size=(1000, 6)).cumsum(axis=0)
    table = (
        pd.DataFrame(walk[:, 1:]).add_prefix("x").assign(y=walk[:, 0], id=[f"T-{n:04}" for n in range(1000)])
    )
    found = problem(table)
    assert found.data.groups is None
    assert "near in the file are alike" in look(found)
    assert "near in the file" not in look(problem(table.sample(frac=1, random_state=0)))


def test_the_gain_is_that_of_a_regression_on_the_mates_target():
    table, person = people(1000, 2, spread=0.01, target="amount")
    data, units = problem(table, group="none").data, np.arange(2000)
    space = measured(data.frame)
    search = Neighbourhood(Outcomes(data), "table", space, units, nearest(space, units))
    ranks = table.y.rank().to_numpy()
    y = (ranks - ranks.mean()) / ranks.std()
    vote, mate = y[search.neighbours.rows[:, 1 : VOTERS + 1]].mean(axis=1), y[search.neighbours.rows[:, 0]]
    left = np.linalg.lstsq((mate - vote)[:, None], y - vote)[1][0]
    grouping = Grouping("value", person)
    assert search.leak(grouping).gain == pytest.approx(np.mean((y - vote) ** 2) - left / 2000, rel=0.06)
    assert search.cohesion(grouping) == 1
    assert search.cohesion(Grouping("value", np.argsort(np.argsort(y)) // 200)) == pytest.approx(0, abs=0.02)


@pytest.fixture
def real(shared_data, monkeypatch):
    monkeypatch.setenv("SLBENCH_DATA", str(shared_data))
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "real_sets.py")["TABLES"]


@pytest.mark.parametrize(
    "name", ["phoneme", "spambase", "optdigits", "kr-vs-kp", "cal-housing", "miami-housing", "bank-marketing"]
)
@pytest.mark.parametrize("rows", [2000, None])
def test_real_tables_with_close_neighbours_get_no_groups(real, name, rows):
    table, options = real[name]()
    assert problem(table, rows=rows, **options).data.groups is None


def test_each_mouse_stays_in_one_fold(real, inline):
    table, options = real["mice-protein"]()
    assert agreement(problem(table, **options), table.MouseID.str.split("_").str[0].to_numpy(object)) == 1
    [result] = slbench.run("raw", table, heads="logistic,knn", progress=False, **options).results
    assert result.cell.heads["logistic"].mean == pytest.approx(0.64, abs=0.06)


def noise(rows=600, width=2):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(rows, width))).add_prefix("x")


@pytest.mark.parametrize(
    "rule", [lambda age: age > 50, lambda age: abs(age - 50) < 15, lambda age: 2.0 * age + 0.5]
)
@pytest.mark.parametrize("rows", [300, 1000])
def test_a_whole_number_that_decides_the_target_is_no_id(rule, rows):
    age = np.random.default_rng(0).integers(18, 80, rows)
    found = problem(noise(rows).assign(age=age, y=rule(age)))
    assert found.data.groups is None


def test_an_id_that_tells_the_target_groups_rows_that_are_not_alike():
    table, person = people(spread=100)
    assert agreement(problem(table.assign(case=[f"K{number}" for number in person])), person) == 1


@pytest.mark.parametrize("seed", range(3))
def test_copies_that_are_parts_of_clusters_are_joined(seed):
    table, person = people(60, 10, spread=0.2, width=5, seed=seed)
    units = problem(table).splits.units
    assert pd.crosstab(person, units).max(axis=1).sum() > 0.95 * 600
    assert units.max() > 40


@pytest.mark.parametrize("drop", [None, "who"])
def test_people_who_go_by_name(drop):
    table, person = people(15, 40, spread=0.7, width=8, seed=1)
    table = table.assign(who=[chr(97 + number) + "son" for number in person], y=person % 2 == 0)
    assert agreement(problem(table, drop=drop), person) == 1


@pytest.mark.parametrize("in_order", [False, True])
def test_a_category_is_not_made_an_id_by_the_columns_that_describe_it(in_order):
    random, table = np.random.default_rng(0), noise()
    shop = np.sort(random.integers(12, size=600)) if in_order else random.integers(12, size=600)
    size, age, effect = random.normal(size=(3, 12))[:, shop]
    y = table.x0 + 8 * effect + random.normal(size=600)
    assert (
        problem(table.assign(shop=[f"shop_{n}" for n in shop], size=size, age=age, y=y)).data.groups is None
    )


@pytest.mark.parametrize("bits", [3, 4, 5])
def test_the_corners_of_xor_are_no_groups(bits):
    corners = np.random.default_rng(0).integers(2, size=(600, bits))
    assert problem((0.1 * noise(width=bits) + corners).assign(y=corners.sum(axis=1) % 2)).data.groups is None


def test_ids_too_long_for_a_float_and_an_unnamed_index():
    table, person = people(60, 10, spread=0.7, width=8)
    assert agreement(problem(table.assign(case_id=person + 10**17)), person) == 1
    assert agreement(problem(table.set_axis([f"P{number}" for number in person])), person) == 1


def test_an_empty_group_column_is_named():
    with pytest.raises(InputError, match='group column "id" is empty'):
        problem(people()[0].assign(id=np.nan), group="id")


def test_a_category_that_decides_the_class_makes_no_copies():
    table = pd.DataFrame({"x": np.arange(60) % 7 + 0.5, "code": [*"pqrs"] * 15, "y": ["a", "b"] * 30})
    assert problem(table.assign(x=table.x + np.arange(60) / 1000)).data.groups is None


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2020", periods=400, freq="D"),
        pd.date_range("2020", periods=400, tz="Asia/Tokyo"),
        pd.to_timedelta(np.arange(400) // 4, "s"),
        pd.array([None, True, False, True] * 100, "boolean"),
        pd.array([None, *np.arange(399) // 4], "Int64"),
        pd.cut(np.arange(400), 40),
        [{"a": row} for row in range(400)],
        [None, *np.eye(399)],
    ],
)
def test_a_dropped_column_may_be_of_any_type(column):
    table, person = people(spread=0.02)
    assert agreement(problem(table.assign(other=column), drop="other"), person) > 0.95
