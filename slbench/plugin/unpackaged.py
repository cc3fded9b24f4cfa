"""The declarations that unpackaged code makes: by class attributes, or by being a known kind of estimator."""

import inspect
from collections.abc import Iterator
from typing import Any

from slbench.errors import InputError, one_line
from slbench.plugin.components import Head, Params, Representation

_ATTRIBUTES: dict[str, Any] = {
    "on": str,
    "frozen": bool,
    "supervised": bool,
    "scale": str,
    "candidates": dict | list | tuple,
}
# By the names of scikit-learn's classes, since importing them all would take a second.
_INPUT_OF = {
    "ColumnTransformer": "frame",
    "CountVectorizer": "texts",
    "HashingVectorizer": "texts",
}
_LINEAR_MODELS = {"LinearClassifierMixin", "LinearModel", "_GeneralizedLinearRegressor", "BaseSGD", "_PLS"}
_AFFINE_MAPS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "_BasePCA", "TruncatedSVD"}
_AFFINE_MAPS |= {"SelectorMixin", "BaseRandomProjection", "LinearDiscriminantAnalysis"}


def is_head(loaded: Any) -> bool:
    """A few estimators both transform and predict. They are representations, unless they say `linear`."""
    return hasattr(loaded, "predict") and (hasattr(loaded, "linear") or not hasattr(loaded, "transform"))


def declare_representation(loaded: Any, target: Any, name: str | None = None) -> Representation:
    """`loaded` is a class or an object, and `target` is how workers find it."""
    kind = loaded if inspect.isclass(loaded) else type(loaded)
    if not hasattr(loaded, "transform"):
        raise InputError(f"{name or kind.__name__} has no transform method, so it is not a representation.")
    members = list(_members(loaded))
    first = loaded.steps[0][1] if isinstance(getattr(loaded, "steps", None), list) else loaded
    inferred: dict[str, Any] = {"supervised": any(map(_needs_labels, members))}
    for known in _lineage(first) & _INPUT_OF.keys():
        inferred["on"] = _INPUT_OF[known]
    stated = {
        key: getattr(kind, key) for key, of in _ATTRIBUTES.items() if isinstance(getattr(kind, key, None), of)
    }
    return Representation(name or kind.__name__, target, **inferred | stated)


def declare_head(loaded: Any, target: Any, params: Params) -> Head:
    kind = loaded if inspect.isclass(loaded) else type(loaded)
    if not (hasattr(loaded, "fit") and hasattr(loaded, "predict")):
        raise InputError(f"{kind.__name__} has no fit and predict methods, so it is not a head.")
    try:
        estimator: Any = loaded(**params) if inspect.isclass(loaded) else loaded
        role = estimator.__sklearn_tags__().estimator_type if hasattr(kind, "__sklearn_tags__") else None
    except Exception as error:
        raise InputError(f"Can't load {kind.__name__}: {one_line(error)}") from error
    return Head(
        kind.__name__,
        linear=_is_linear(estimator),
        classifier=None if role == "regressor" else target,
        regressor=None if role == "classifier" else target,
        candidates=getattr(kind, "candidates", ()),
    )


def _lineage(loaded: Any) -> set[str]:
    kind = loaded if inspect.isclass(loaded) else type(loaded)
    return {base.__name__ for base in kind.__mro__ if base.__module__.startswith("sklearn.")}


def _members(loaded: Any) -> Iterator[Any]:
    """An estimator, and those inside it."""
    yield loaded
    if not inspect.isclass(loaded) and hasattr(loaded, "get_params"):
        yield from (value for value in loaded.get_params().values() if hasattr(value, "fit"))


def _needs_labels(member: Any) -> bool:
    if _lineage(member) & {"_BaseFilter", "ClassifierMixin", "RegressorMixin", "SelectFromModel"}:
        return True
    if (
        not inspect.isclass(member)
        and "BaseEstimator" in _lineage(member)
        and member.__sklearn_tags__().target_tags.required
    ):
        return True
    target = inspect.signature(member.fit).parameters.get("y") if hasattr(member, "fit") else None
    # Only scikit-learn's own are judged by their signatures: `def fit(self, X, y)` is a common habit.
    return target is not None and target.default is target.empty and member.__module__.startswith("sklearn.")


def _is_linear(estimator: Any) -> bool:
    if isinstance(stated := getattr(estimator, "linear", None), bool):
        return stated
    lineage = _lineage(estimator)
    if "Pipeline" in lineage:
        *maps, last = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        return all(_lineage(step) & _AFFINE_MAPS for step in maps) and _is_linear(last)
    if lineage & {"BaseSearchCV", "OneVsRestClassifier", "CalibratedClassifierCV"}:
        return _is_linear(estimator.estimator)
    settings = (getattr(estimator, "kernel", None), getattr(estimator, "booster", None))
    return bool(lineage & _LINEAR_MODELS) or "linear" in settings or "gblinear" in settings
