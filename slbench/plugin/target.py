"""The class or object behind a component, in a form that a worker can build."""

import copy
import inspect
import pickle
import pkgutil
import random
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from slbench.errors import InputError
from slbench.plugin.code import Script, package_hash
from slbench.plugin.components import Params

SEED = 42
HARNESS_PARAMETERS = ("device", "n_jobs", "random_state", "task")

T = TypeVar("T")
_unedited: set[str] = set()


@dataclass(frozen=True)
class Target:
    """An import string, a script or a pickle, and what decides its behaviour.

    Attributes:
        code: A hash of its code, or None where there is no source.
        identity: What stands for it in cache keys.
        packages: The versions of a third party's distribution and of its requirements.
        imports: The import packages that a worker must have, with the hashes of their code.
    """

    source: str | Script | bytes
    code: str | None
    identity: str
    packages: tuple[tuple[str, str], ...] = ()
    imports: tuple[tuple[str, str], ...] = ()

    def load(self) -> Any:
        if isinstance(self.source, Script):
            return self.source.load()
        return (
            pkgutil.resolve_name(self.source) if isinstance(self.source, str) else pickle.loads(self.source)
        )

    def check_unedited(self) -> None:
        """Before a worker imports it: otherwise the new code's results would be cached as the old code's."""
        if self.identity not in _unedited:
            for package, code in self.imports:
                if package_hash(package) != code:
                    raise InputError(f"{package} was edited during the run. Run again.")
            _unedited.add(self.identity)

    def build(self, params: Params, *, task: str, device: str = "cpu", keep_state: bool = False) -> Any:
        """A new, seeded, single-threaded estimator. An object loses what it has learned, unless `keep_state`."""
        loaded = self.load()
        context = {"device": device, "n_jobs": 1, "random_state": SEED, "task": task}
        _seed_globals()
        if inspect.isclass(loaded) or inspect.isroutine(loaded):
            taken = parameters(loaded)
            estimator = loaded(
                **{name: value for name, value in context.items() if name in taken} | dict(params)
            )
            # Some constructors, such as XGBoost's, show their parameters only through `get_params`.
            return _fill(estimator, context, params)
        if not hasattr(loaded, "get_params"):
            estimator = copy.deepcopy(loaded)
            vars(estimator).update(params)
            return estimator
        from sklearn.base import clone

        estimator = copy.deepcopy(loaded) if keep_state else clone(loaded)
        return _fill(estimator.set_params(**params), context, params)


def parameters(loaded: Any) -> dict[str, Any]:
    """The parameters that a class or an object takes, with their defaults. `**` stands for any other."""
    if not (inspect.isclass(loaded) or inspect.isroutine(loaded)):
        return dict.fromkeys(loaded.get_params() if hasattr(loaded, "get_params") else vars(loaded))
    return {
        "**" if parameter.kind is parameter.VAR_KEYWORD else name: (
            None if parameter.default is parameter.empty else parameter.default
        )
        for name, parameter in inspect.signature(loaded).parameters.items()
        if parameter.kind is not parameter.VAR_POSITIONAL
    }


def _fill(estimator: Any, context: Mapping[str, Any], given: Params) -> Any:
    """Give the harness's values to parameters that are still None, and one thread to all, nested ones included."""
    if not hasattr(estimator, "get_params"):
        return estimator
    unset = {
        name: context[leaf]
        for name, value in estimator.get_params().items()
        if (leaf := name.rpartition("__")[2])
        in (("random_state", "device") if value is None else ("n_jobs",))
        and name not in given
    }
    return estimator.set_params(**unset) if unset else estimator


def seeded(fit: Callable[[], T]) -> T:
    """Build and fit. Code that imports torch only while it runs found it unseeded, and runs again."""
    had_torch = "torch" in sys.modules
    result = fit()
    return fit() if not had_torch and "torch" in sys.modules else result


def _seed_globals() -> None:
    """For code that draws from a global generator, so that a result does not depend on the task before it."""
    random.seed(SEED)
    np.random.seed(SEED)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(SEED)
