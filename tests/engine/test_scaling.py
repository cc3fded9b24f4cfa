import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from slbench.engine.outputs import Scaler


def block(seed, columns):
    random = np.random.RandomState(seed)
    return random.normal(size=(40, columns)) * 10.0 ** random.uniform(-3, 3, columns) + random.normal(
        size=columns
    )


@given(st.integers(0, 999), st.integers(1, 6))
def test_the_column_rule_is_the_standard_scaler(seed, columns):
    X, new = block(seed, columns), block(seed, columns)[::-1] * 1.5
    expected = StandardScaler().fit(X).transform(new)
    np.testing.assert_allclose(Scaler.fit([X], ["columns"]).transform([new]), expected, rtol=1e-5, atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 6))
def test_blocks_get_equal_variance_and_a_global_one_keeps_its_proportions(seed, left, right):
    blocks = [block(seed, left), block(seed + 1, right)]
    variances = Scaler.fit(blocks, ["global", "columns"]).transform(blocks).var(axis=0, dtype=float)
    np.testing.assert_allclose(
        [variances[:left].sum(), variances[left:].sum()], (left + right) / 2, rtol=1e-4
    )
    own = blocks[0].var(axis=0)
    np.testing.assert_allclose(variances[:left] / variances[0], own / own[0], rtol=1e-4)


def test_rounding_in_a_constant_column_is_not_blown_up():
    X = np.column_stack([np.full(30, 0.1), np.arange(30.0)])
    assert abs(Scaler.fit([X], ["columns"]).transform([X])[:, 0]).max() < 1e-12


def test_a_wild_new_value_stays_finite():
    X = block(0, 2)
    assert np.isfinite(Scaler.fit([X], ["columns"]).transform([X * 1e200]) ** 2).all()
