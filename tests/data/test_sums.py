import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slbench.tables.origin import Origin
from slbench.tables.read import read_table
from slbench.tables.sums import without_sums

NUMBERS = ["visits", "cost", "y"]
seeds = st.integers(0, 10**6)


def sales(seed, rows=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "region": np.sort(rng.choice(["north", "south", "east", "west"], rows)),
            "shop": rng.choice(list("abcdef"), rows),
            "visits": rng.poisson(40, rows).astype(float),
            "cost": rng.lognormal(3, 1, rows).round(2),
            "y": rng.normal(100, 30, rows).round(2),
        }
    )
    return table.set_axis(pd.Index(range(rows), name="row"))


def summary(rows, columns=NUMBERS, how="sum", **labels):
    return pd.DataFrame([dict(rows[columns].agg(how).round(2)) | labels], pd.Index([-1], name="row"))


def regions(table):
    return [rows for _, rows in table.groupby("region")]


def shuffled(*parts):
    return [pd.concat(parts).sample(frac=1, random_state=0)]


FORMS = {
    "at the end": lambda t: [t, summary(t)],
    "at the top": lambda t: [summary(t, region="All"), t],
    "under a label that real rows have": lambda t: [t, summary(t, region="west", shop="a")],
    "of one column": lambda t: [t, summary(t, ["y"])],
    "rounded": lambda t: [t, summary(t).round()],
    "averages": lambda t: [t, summary(t, how="mean")],
    "with other statistics": lambda t: [t, *(summary(t, how=how) for how in ("sum", "mean", "std", "max"))],
    "before a late row": lambda t: [t[:-1], summary(t[:-1]), t[-1:]],
    "averages of each region": lambda t: [
        x for rows in regions(t) for x in (rows, summary(rows, how="mean"))
    ],
    "after each region": lambda t: [x for rows in regions(t) for x in (rows, summary(rows))],
    "of one column in each region": lambda t: [
        x for rows in regions(t) for x in (rows, summary(rows, ["y"]))
    ],
    "as in a pivot table": lambda t: [*(x for rows in regions(t) for x in (summary(rows), rows)), summary(t)],
    "carried forward": lambda t: [x for at in (0, 40, 80) for x in (t[at : at + 40], summary(t[: at + 40]))],
    "of one stretch": lambda t: [t[:70], summary(t[30:70]), t[70:]],
    "shuffled": lambda t: shuffled(t, summary(t)),
    "sorted": lambda t: [pd.concat([t, summary(t, ["y"])]).sort_values("shop", na_position="first")],
    "of regions, shuffled": lambda t: shuffled(
        t, summary(t), *(summary(rows, region=rows["region"].iloc[0], shop="any") for rows in regions(t))
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(4))
def test_sums_go_and_every_other_row_stays(form, seed):
    table = pd.concat(FORMS[form](sales(seed)))
    assert without_sums(table).index.tolist() == [row for row in table.index if row >= 0]


def test_a_long_table():
    table = sales(0, 50_000)
    assert without_sums(pd.concat(FORMS["as in a pivot table"](table))).index.equals(table.index)


def test_sums_are_found_among_written_numbers_and_named_by_their_rows_in_the_file(tmp_path):
    table = pd.concat(FORMS["carried forward"](sales(0)))
    table[NUMBERS] = table[NUMBERS].map(lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "."))
    (tmp_path / "t.csv").write_text("Sales\n" + table.to_csv(index=False, sep=";"), encoding="utf-8")
    origin = Origin.of(without_sums(read_table(tmp_path / "t.csv")))
    assert origin.notes[-1].endswith("rows: 43, 84, 125")
    assert origin.rows.tolist() == [row for row in range(3, 125) if row not in (43, 84)]


def test_a_label_alone_makes_no_total():
    table = sales(0)
    table.loc[119, "region"] = "Total"
    assert without_sums(table) is table


DRAWS = {
    "sparse counts": lambda rng, shape: rng.poisson(0.2, shape),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "heavy counts": lambda rng, shape: rng.pareto(0.8, shape).round(),
    "heavy amounts": lambda rng, shape: rng.lognormal(0, 3, shape).round(2),
    "centred": lambda rng, shape: (x := rng.normal(size=shape)) - x.mean(axis=0),
    "running counts": lambda rng, shape: rng.poisson(2, shape).cumsum(axis=0),
    "one amount in several units": lambda rng, shape: np.outer(
        rng.pareto(1, shape[0]).round(), 1 + np.arange(shape[1])
    ),
}


@pytest.mark.parametrize("kind", DRAWS)
@given(seeds, st.sampled_from([25, 200]), st.sampled_from([1, 2, 6]), st.booleans())
def test_rows_that_fit_by_chance_stay(kind, seed, rows, columns, in_order):
    table = pd.DataFrame(DRAWS[kind](np.random.default_rng(seed), (rows, columns)))
    assert len(without_sums(table.sort_values(0) if in_order else table)) == rows


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"dose": 2.0 ** np.arange(25)}),
        pd.DataFrame([(a, b, a * b) for a in range(1, 9) for b in range(1, 9)]),
        pd.DataFrame([(a, b, c) for a in (10, 30) for b in (1, 2, 3) for c in (5, 7)] * 2 + [(20, 2, 6)] * 3),
        sales(0).loc[np.repeat(range(60), 2)],
        pd.concat([sales(0), summary(sales(0), how="mean", region="west", shop="a").assign(y=12.34)]),
    ],
    ids=["doubling", "a grid", "a design with centre points", "pairs", "gaps filled with means"],
)
def test_regular_tables_keep_their_rows(table):
    assert len(without_sums(table)) == len(table)


def test_real_tables_keep_their_rows(shared_data):
    paths = [*shared_data.glob("tabular/*.arff"), *shared_data.glob("tabular/**/*.csv")]
    tables = {path.name: read_table(path) for path in paths if path.stat().st_size < 10**6}
    assert len(tables) > 20
    assert [name for name, table in tables.items() if without_sums(table) is not table] == []


def test_columns_of_any_type_may_stand_beside_the_numbers():
    table = pd.concat(FORMS["shuffled"](sales(0)))
    others = {"list": [[1, 2]] * 121, "late": ["a"] * 120 + [[1]], "empty": None, "day": pd.Timestamp("2024")}
    table = table.assign(**others).rename(columns={"cost": "y"})
    assert sorted(without_sums(table).index) == list(range(120))
