"""The declarations that unpackaged code makes: by class attributes, or by being a known kind of estimator."""

import inspect
from typing import Any

from slbench.errors import InputError
from slbench.plugin.components import Head, Params, Representation, settings
from slbench.plugin.library import blaming
from slbench.plugin.stock import class_of, input_of, is_linear, needs_labels

_ATTRIBUTES: dict[str, Any] = {
    "on": str,
    "frozen": bool,
    "supervised": bool,
    "scale": str,
    "candidates": dict | list | tuple,
}


class Undeclared(Head):
    """A head that counts as nonlinear only because nothing says which it is."""


def is_head(loaded: Any) -> bool:
    """A few estimators both transform and predict. They are representations, unless they say `linear`."""
    return hasattr(loaded, "predict") and (hasattr(loaded, "linear") or not hasattr(loaded, "transform"))


def declare_representation(loaded: Any, target: Any, name: str | None = None) -> Representation:
    """`loaded` is a class or an object, and `target` is how workers find it."""
    kind = class_of(loaded)
    if not hasattr(loaded, "transform"):
        raise InputError(f"{name or kind.__name__} has no transform method, so it is not a representation.")
    inferred: dict[str, Any] = {"on": input_of(loaded), "supervised": needs_labels(loaded)}
    stated = {
        key: getattr(kind, key) for key, of in _ATTRIBUTES.items() if isinstance(getattr(kind, key, None), of)
    }
    return Representation(name or kind.__name__, target, **inferred | stated)


def declare_head(loaded: Any, target: Any, params: Params) -> Head:
    kind = class_of(loaded)
    if not (hasattr(loaded, "fit") and hasattr(loaded, "predict")):
        raise InputError(f"{kind.__name__} has no fit and predict methods, so it is not a head.")
    estimator = blaming(kind.__name__, lambda: loaded(**params) if inspect.isclass(loaded) else loaded)
    tagged = hasattr(kind, "__sklearn_tags__")
    role = blaming(kind.__name__, lambda: estimator.__sklearn_tags__().estimator_type) if tagged else None
    assumed = Undeclared(
        kind.__name__,
        linear=False,
        classifier=None if role == "regressor" else target,
        regressor=None if role == "classifier" else target,
        candidates=getattr(kind, "candidates", ()),
    )
    tried = [{**candidate, **params} for candidate in settings(assumed.candidates)]
    linear = blaming(kind.__name__, lambda: is_linear(estimator, tried))
    return assumed if linear is None else Head(**vars(assumed) | {"linear": linear})
