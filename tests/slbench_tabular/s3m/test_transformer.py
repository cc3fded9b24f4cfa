import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from slbench import InputError
from slbench_tabular import slbench_representations
from slbench_tabular.s3m import S3M


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def people(rng):
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 1200),
            "income": rng.lognormal(10, 2, 1200),
            "region": pd.Categorical(rng.choice(["north", "south", "west"], 1200)),
            "planet": 3.0,
        }
    )
    y = (
        2 * (table.age > 41)
        + np.log(table.income) / 2 * (table.region == "west")
        + 0.1 * rng.normal(size=1200)
    )
    return table, y.to_numpy()


def held_out_r2(basis, X, y):
    """Fitted on the first half, with the penalty that the basis expects."""
    half = len(y) // 2
    features = basis.fit(X[:half], y[:half]).transform(X).astype(float)
    head = Ridge(basis.design_.noise).fit(features[:half], y[:half])
    return head.score(features[half:], y[half:])


def test_passes_scikit_learns_checks():
    check_estimator(S3M(8), on_skip=None)


def test_fits_steps_heavy_tails_and_their_products_with_categories(people):
    assert held_out_r2(S3M(), *people) > 0.99


def test_every_feature_has_its_own_name(people):
    features = S3M(384).set_output(transform="pandas").fit_transform(*people)
    assert features.columns.is_unique
    assert {"age", "cos(income, 2)", "step(age>41.5, 0.01)"} <= set(features.columns)
    assert not any("planet" in name for name in features.columns)


def test_names_say_what_the_features_are(people):
    table, y = people
    features = S3M(0, ranks=0).set_output(transform="pandas").fit_transform(table, y)
    u = (table.age - 18) / 61
    expected = {
        "cos(age, 3)": np.cos(3 * np.pi * u),
        "step(age>41.5, 0.03)": expit((table.age - 41.5) / (0.03 * 61)),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(features[name] / features[name].max(), values, atol=1e-4)


@pytest.mark.parametrize(
    ("switch", "pattern"),
    [
        ({"cosines": False}, r"cos\("),
        ({"steps": False}, r"step\("),
        ({"linear": False}, r"^age$|ramp\("),
        ({"pairs": 0}, r" \* "),
        ({"order": 2}, r" \* .* \* "),
    ],
)
def test_each_part_can_be_switched_off(people, switch, pattern):
    def present(basis):
        return any(re.search(pattern, name) for name in basis.fit(*people).get_feature_names_out())

    assert present(S3M())
    assert not present(S3M(**switch))


def test_finds_a_rule_among_categories_that_no_column_hints_at(rng):
    table = pd.DataFrame(rng.choice(["yes", "no"], (1600, 10)), columns=list("abcdefghij")).astype("category")
    y = ((table.a == table.b) & (table.c == "yes") & (table.d == "no")).to_numpy(float)
    assert held_out_r2(S3M(0), table, y) < 0.5
    assert held_out_r2(S3M(24), table, y) > 0.98


def test_each_class_gets_its_products(rng):
    X = rng.uniform(-1, 1, (1600, 6))
    y = (X[:, 0] * X[:, 1] > 0) + 2 * (X[:, 2] * X[:, 3] > 0)
    features = S3M().fit(X[:800], y[:800]).transform(X)
    scores = Ridge(0.5).fit(features[:800], np.eye(4)[y[:800]]).predict(features[800:])
    assert np.mean(scores.argmax(axis=1) == y[800:]) > 0.8


def test_many_products_cost_little_where_the_truth_is_a_noisy_line(rng):
    X = rng.normal(size=(2000, 10))
    y = X @ rng.normal(size=10) / 3 + rng.normal(size=2000)
    line = r2_score(y[1000:], Ridge().fit(X[:1000], y[:1000]).predict(X[1000:]))
    assert held_out_r2(S3M(384), X, y) > line - 0.02


def test_missing_unseen_and_far_values_stay_finite_and_only_lines_extrapolate(people):
    table, y = people
    table.loc[::7, ["income", "region"]] = None
    basis = S3M().set_output(transform="pandas").fit(table, y)
    odd = pd.DataFrame(
        {"age": [500, 1e30], "income": np.nan, "region": pd.Categorical(["moon", "moon"]), "planet": 4.0}
    )
    features = basis.transform(odd)
    assert np.isfinite(features).all(axis=None)
    assert features.columns[features.iloc[0] != features.iloc[1]].tolist() == ["age"]


def test_the_first_candidate_is_the_standardised_table(rng):
    X = rng.lognormal(size=(100, 600))
    (s3m,) = (found for found in slbench_representations() if found.name == "s3m")
    features = S3M(**s3m.candidates[0]).set_output(transform="pandas").fit_transform(X, X[:, 0])
    features = features[[f"x{j}" for j in range(600)]].to_numpy()
    np.testing.assert_allclose(features / features.std(), scale(X), atol=1e-4)


def test_that_a_number_is_missing_is_a_feature(rng):
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["dose", "weight"])
    table.loc[rng.random(400) < 0.3, "dose"] = np.nan
    basis = S3M(0)
    assert held_out_r2(basis, table, table.dose.isna().to_numpy(float)) > 0.999
    assert "dose is missing" in basis.get_feature_names_out()
    np.testing.assert_array_equal(basis.transform(table[["weight", "dose"]]), basis.transform(table))


def test_a_wide_table_keeps_its_lines_and_expands_the_columns_that_matter(rng):
    X = rng.normal(size=(400, 700))
    names = S3M().fit(X, X[:, 650] ** 2).get_feature_names_out()
    assert len(names) <= 700 + 32 * (8 + 16) + 96
    assert {f"x{j}" for j in range(700)} | {"cos(x650, 2)"} <= set(names)


@pytest.mark.parametrize("constant", ["inputs", "target"])
def test_constants_are_fitted(rng, constant):
    X, y = (np.ones((30, 2)), rng.random(30)) if constant == "inputs" else (rng.random((30, 2)), np.ones(30))
    features = S3M().fit_transform(X, y)
    assert features.size
    assert Ridge().fit(features, y).predict(features) == pytest.approx(y.mean(), abs=1e-5)


def test_units_do_not_matter(rng):
    X = rng.normal(size=(300, 3))
    y = np.sin(2 * X[:, 0]) + (X[:, 1] > 0) + 0.1 * rng.normal(size=300)
    np.testing.assert_allclose(
        S3M(0).fit_transform(X * [1e-9, 1e9, 1] + [0, 0, 1e6], 1e7 * y), S3M(0).fit_transform(X, y), atol=1e-3
    )


def test_diagnostics_recover_the_true_curves(rng):
    table = pd.DataFrame(rng.random((2000, 2)), columns=["wave", "jump"])
    y = np.sin(6 * table.wave) + 4 * (table.jump > 0.6) * table.wave + 0.05 * rng.normal(size=2000)
    found = json.loads(json.dumps(S3M().fit(table, y).diagnostics(table, y), allow_nan=False))
    x, curve = (np.array(found["fitted curves"]["wave"][key]) for key in "xy")
    truth = np.sin(6 * x) + 4 * np.mean(table.jump > 0.6) * x
    np.testing.assert_allclose(
        scale(curve, with_std=False) * y.std(), scale(truth, with_std=False), atol=0.08
    )
    assert any(name.startswith("step(jump>0.6") for name in list(found["largest terms"])[:4])


@pytest.mark.parametrize(
    "bad", [{"pairs": -1}, {"pairs": 10**6}, {"modes": 2.5}, {"steps": "no"}, {"ranks": 2}, {"task": "rank"}]
)
def test_a_bad_parameter_is_named(people, bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} "):
        S3M(**bad).fit(*people)
