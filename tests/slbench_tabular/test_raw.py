import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from slbench import InputError
from slbench_tabular.raw import Raw

rng = np.random.default_rng(0)
MOOD = rng.integers(0, 2, 400)
FILLER = [f"word{n}" for n in range(50)]
TABLE = pd.DataFrame(
    {
        "kind": pd.Categorical(rng.choice(["b", "a", "c", None], 400)),
        "size": np.where(rng.random(400) < 0.1, np.nan, rng.lognormal(size=400)),
        "flag": pd.Categorical(["no"] * 399 + ["unseen"]),
        "count": rng.integers(0, 9, 400).astype(float),
        "shop": pd.Categorical([f"s{n}" for n in rng.integers(0, 300, 400)]),
        "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, 400), "D")).where(MOOD > 0),
        "note": [" ".join([*rng.choice(FILLER, 4), ["Awful!", "great"][mood]]) for mood in MOOD],
    }
)


def encoded(train, test=None):
    raw = Raw().fit(train)
    return pd.DataFrame(raw.transform(train if test is None else test), columns=raw.get_feature_names_out())


def test_ordinary_tables_equal_scikit_learn():
    table = TABLE.iloc[:, :4]
    numbers = (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number"))
    theirs = make_column_transformer(
        numbers, remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    raw = Raw().fit(table[:300])
    np.testing.assert_array_equal(
        raw.transform(table), theirs.fit(table[:300]).transform(table).astype(np.float32)
    )


def test_nothing_is_learned_from_other_rows():
    raw = pickle.loads(pickle.dumps(Raw().fit(TABLE[:300])))
    together = raw.transform(TABLE)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(raw.transform(TABLE[350:351]), together[350:351])
    alone = TABLE[:300].apply(lambda c: c.cat.remove_unused_categories() if c.dtype == "category" else c)
    np.testing.assert_array_equal(Raw().fit(alone).transform(TABLE), together)


def test_many_categories_are_bounded():
    shops = pd.DataFrame({"shop": pd.Categorical([*(f"s{n % 500}" for n in range(1000)), "s7", "once"])})
    out = encoded(shops, pd.DataFrame({"shop": ["s7", "once", "never"]}))
    assert out.shape == (3, 102)
    assert out.loc[0, ["shop=s7", "shop is rare", "shop log count"]].tolist() == pytest.approx(
        [1, 0, np.log(3)]
    )
    assert out.loc[1].equals(out.loc[2])


def test_dates():
    days = pd.Series(pd.date_range("2023-01-01", periods=731))
    out = encoded(days.to_frame("d"))
    assert out["d days"].tolist() == list(range(-365, 366))
    assert out["d is Mon"].tolist() == (days.dt.day_name() == "Monday").tolist()
    assert out["d day of month"].tolist() == days.dt.day.tolist()
    np.testing.assert_allclose(
        out["d sin year"], np.sin(2 * np.pi * (days.dt.day_of_year - 1) / 365.25), atol=1e-6
    )
    assert "d sin day" not in out


@pytest.mark.parametrize(
    "notes", [TABLE["note"], TABLE["note"].str.replace(" great", "好").str.replace(" Awful", "差")]
)
def test_free_text_keeps_its_signal(notes):
    out = encoded(notes[:300].to_frame(), notes.to_frame())
    assert out.shape[1] == 33
    assert RidgeClassifier().fit(out[:300], MOOD[:300]).score(out[300:], MOOD[300:]) > 0.95


@pytest.mark.parametrize(("origin", "step"), [(1.7e9, 1), (-1e12, 1), (0, 1e60), (0, 1e-60)])
def test_numbers_that_float32_cannot_hold_keep_their_differences(origin, step):
    out = Raw().fit_transform(origin + step * np.arange(100.0)[:, None])[:, 0].astype(float)
    np.testing.assert_allclose((out - out[0]) / (out[-1] - out[0]), np.arange(100) / 99, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", [1, 1e-60])
def test_a_new_value_beyond_float32_stays_finite_and_on_its_side(step):
    out = Raw().fit(step * np.arange(100.0)[:, None]).transform([[-1e300], [1e300]])
    assert out.tolist() == [[np.finfo(np.float32).min], [np.finfo(np.float32).max]]


def test_infinity_is_refused_in_training_rows_and_in_new_ones():
    spoiled = TABLE.assign(size=np.inf)
    with pytest.raises(InputError, match="infinite"):
        Raw().fit(spoiled)
    with pytest.raises(InputError, match="infinite"):
        Raw().fit(TABLE[["size"]]).transform(spoiled)


def test_columns_that_are_empty_in_training():
    empty = TABLE.where(np.zeros(TABLE.shape, bool))
    assert np.isfinite(Raw().fit(empty).transform(TABLE)).all()
    assert np.isfinite(Raw().fit(TABLE).transform(empty)).all()
    assert Raw().fit(empty[["size"]]).transform(TABLE).tolist() == [[0]] * 400
    with pytest.raises(InputError, match="no input columns"):
        Raw().fit(TABLE[[]])


def test_new_rows_may_come_as_plain_strings_in_any_order():
    raw = Raw().fit(TABLE)
    plain = TABLE.astype({"kind": "str", "day": "str"}).assign(id=1).iloc[:, ::-1]
    np.testing.assert_array_equal(raw.transform(plain), raw.transform(TABLE))


@pytest.mark.filterwarnings("ignore")
def test_is_a_scikit_learn_transformer():
    results = check_estimator(Raw(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
