from typing import ClassVar

import pytest
from sklearn import (
    calibration,
    compose,
    cross_decomposition,
    ensemble,
    feature_selection,
    linear_model,
    model_selection,
    multiclass,
    preprocessing,
    svm,
)
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline

import slbench
from slbench.cache import Cache
from slbench.plugin.loading import Library
from slbench.plugin.resolving import Setting, resolve_head
from slbench.plugin.unpackaged import Undeclared, declare_head, declare_representation
from support.components import LeastSquares, Quadratic


class Silent(LeastSquares):
    linear = None


class Tuned(linear_model.Ridge):
    candidates: ClassVar = {"alpha": [1, 10]}


class Squaring(linear_model.Ridge):
    def predict(self, X):
        return super().predict(X**2)


class EitherKernel(svm.SVR):
    candidates: ClassVar = {"kernel": ["linear", "rbf"]}


LOGISTIC, LINEAR_KERNEL = linear_model.LogisticRegression(), svm.SVR(kernel="linear")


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
        (LOGISTIC, True),
        (Tuned, True),
        (calibration.CalibratedClassifierCV(), True),
        (linear_model.RANSACRegressor(), True),
        (compose.TransformedTargetRegressor(linear_model.Ridge()), True),
        (feature_selection.RFECV(LOGISTIC), True),
        (multiclass.OneVsOneClassifier(LOGISTIC), True),
        (model_selection.TunedThresholdClassifierCV(LOGISTIC), True),
        (GridSearchCV(svm.SVC(), {"kernel": ["linear"], "C": [1, 2]}), True),
        (GridSearchCV(LINEAR_KERNEL, [{"C": [1]}, {"kernel": ["rbf"]}]), False),
        (RandomizedSearchCV(make_pipeline(LOGISTIC), {"logisticregression": [LOGISTIC, svm.SVC()]}), False),
        (EitherKernel(kernel="linear"), False),
        (calibration.CalibratedClassifierCV(ensemble.RandomForestClassifier()), False),
        (svm.SVC(), False),
        (ensemble.RandomForestClassifier(), False),
        (make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()), None),
        (ensemble.BaggingClassifier(LOGISTIC), None),
        (make_pipeline(PCA(), Silent()), None),
        (Squaring(), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_which_side_a_stock_head_is_on(estimator, linear):
    """None: it counts as nonlinear for want of a declaration."""
    declared = declare_head(estimator, estimator, {})
    assert (declared.linear, isinstance(declared, Undeclared)) == (bool(linear), linear is None)


def test_a_parameter_in_a_spec_decides_the_side():
    assert not declare_head(LINEAR_KERNEL, LINEAR_KERNEL, {"kernel": "rbf"}).linear
    assert declare_head(EitherKernel, EitherKernel, {"kernel": "linear"}).linear
    assert declare_head(LINEAR_KERNEL, LINEAR_KERNEL, {"unlisted": 1}).linear
    assert LINEAR_KERNEL.kernel == "linear"


def test_only_a_head_of_unknown_side_is_remarked_on():
    given = (Silent, LeastSquares, Quadratic, LOGISTIC, svm.SVC(), "xgboost:XGBClassifier", "knn")
    heads = [resolve_head(head, Library(Cache()), Setting("classification", "raw", 8)) for head in given]
    [remark] = [remark for head in heads for remark in head.remarks]
    assert remark.startswith("Silent does not say whether it is linear, so it counts as nonlinear.")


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
    ids=lambda value: type(value).__name__,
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
