import pytest
from sklearn import (
    compose,
    cross_decomposition,
    ensemble,
    feature_selection,
    linear_model,
    preprocessing,
    svm,
)
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import slbench
from slbench.plugin.unpackaged import declare_head, declare_representation


@pytest.mark.parametrize(
    ("estimator", "linear"),
    [
        (linear_model.HuberRegressor(), True),
        (linear_model.SGDRegressor(), True),
        (svm.LinearSVC, True),
        (svm.SVC(kernel="linear"), True),
        (LinearDiscriminantAnalysis(), True),
        (make_pipeline(preprocessing.StandardScaler(), PCA(), linear_model.LogisticRegression()), True),
        (GridSearchCV(linear_model.Ridge(), {}), True),
        (svm.SVC(), False),
        (ensemble.RandomForestClassifier(), False),
        (make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()), False),
    ],
    ids=str,
)
def test_which_side_a_stock_head_is_on(estimator, linear):
    assert declare_head(estimator, estimator, {}).linear is linear


@pytest.mark.parametrize(
    ("transformer", "on", "supervised"),
    [
        (PCA(), "reference", False),
        (feature_selection.VarianceThreshold(), "reference", False),
        (feature_selection.SelectKBest, "reference", True),
        (preprocessing.TargetEncoder, "reference", True),
        (cross_decomposition.PLSRegression(), "reference", True),
        (compose.make_column_transformer((PCA(), ["a"])), "frame", False),
        (make_pipeline(TfidfVectorizer(), feature_selection.SelectPercentile()), "texts", True),
    ],
    ids=str,
)
def test_what_a_stock_transformer_is_given(transformer, on, supervised):
    declared = declare_representation(transformer, transformer)
    assert (declared.on, declared.supervised) == (on, supervised)


def test_stock_kernel_maps_and_selectors_run(inline):
    given = [Nystroem(n_components=80), KernelPCA(kernel="rbf"), "sklearn.feature_selection:SelectKBest[k=2]"]
    assert slbench.run(given, load_iris(return_X_y=True), heads="ridge").complete


def test_an_object_can_not_pose_as_a_plugin_or_be_submitted():
    with pytest.raises(slbench.InputError, match='A plugin has the name "raw"'):
        slbench.run(slbench.Representation("raw", PCA(1)), "wine")
    with pytest.raises(slbench.InputError, match="specs and not objects"):
        slbench.submit(PCA(1), "starter")


@pytest.mark.parametrize(
    "mistake",
    [
        {"summary": None},
        {"candidates": {"degree": 2}},
        {"params": None},
        {"on": None},
        {"width": 64},
        {"cost": lambda rows: 1},
        {"choices": "raw"},
        {"scale": "none"},
    ],
    ids=lambda mistake: next(iter(mistake)),
)
def test_a_mistyped_field_is_named_where_it_is_written(mistake):
    with pytest.raises(slbench.InputError, match=f"mine: {next(iter(mistake))} "):
        slbench.Representation("mine", PCA, **mistake)
