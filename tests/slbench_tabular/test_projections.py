import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from slbench import InputError
from slbench_tabular.projections import Discriminant, Principal, RandomProjection

WINE, CULTIVAR = load_wine(return_X_y=True)
WINE = scale(WINE)


@pytest.mark.parametrize("projection", [Principal, RandomProjection, Discriminant])
def test_passes_scikit_learns_checks(projection):
    check_estimator(projection(), on_skip=None)


def test_pca_keeps_the_largest_eigenvalues():
    variances = Principal(3).fit_transform(WINE).var(axis=0)
    assert variances == pytest.approx(np.linalg.eigvalsh(np.cov(WINE.T, bias=True))[:-4:-1])


@pytest.mark.parametrize(
    ("projection", "rows", "width"),
    [(Principal(), 178, 13), (Principal(), 6, 5), (RandomProjection(), 178, 13), (Discriminant(), 178, 2)],
)
def test_n_is_bounded_by_what_the_rows_allow(projection, rows, width):
    assert projection.fit(WINE[:rows], CULTIVAR[:rows]).transform(WINE).shape == (178, width)


def test_a_full_random_projection_keeps_inner_products():
    rotated = RandomProjection().fit_transform(WINE)
    np.testing.assert_allclose(rotated @ rotated.T, WINE @ WINE.T, atol=1e-9)


def test_lda_spans_scikit_learns_directions_given_many_rows():
    rng = np.random.default_rng(0)
    y = rng.choice(4, 5000, p=[0.1, 0.2, 0.3, 0.4])
    X = rng.normal(size=(5000, 6)) @ (np.eye(6) + 0.3) + rng.normal(size=(4, 6))[y]
    theirs = LinearDiscriminantAnalysis(n_components=2).fit(X, y).transform(X)
    assert subspace_angles(Discriminant(2).fit_transform(X, y), theirs).max() < 0.01


def test_lda_generalises_with_more_columns_than_rows():
    rng = np.random.default_rng(0)
    y = np.arange(1100) % 2
    X = rng.normal(size=(1100, 110)) + 0.4 * y[:, None]
    score = Discriminant().fit(X[:100], y[:100]).transform(X[100:])[:, 0]
    assert abs(np.corrcoef(score, y[100:])[0, 1]) > 0.8


@pytest.mark.parametrize(("task", "y"), [("regression", CULTIVAR * 1.0), ("classification", WINE[:, 0])])
def test_lda_refuses_a_quantity(task, y):
    with pytest.raises(InputError, match="needs classes"):
        Discriminant(task=task).fit(WINE, y)


@pytest.mark.parametrize("n", [0, 0.5, "all", True])
def test_a_bad_n_is_refused(n):
    with pytest.raises(InputError, match="n must be a whole number"):
        Principal(n).fit(WINE)
