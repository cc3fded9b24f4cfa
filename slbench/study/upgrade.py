"""Reading a model that slbench 0.2.0 saved, and writing it in today's format.

Such a pickle names classes that have moved. A plugin package says where its own went in a module `PACKAGE.stored`,
whose dict `MOVED` goes from a stored (module, name) to the class or function that reads it now.
"""

import io
import pickle
import pkgutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import cloudpickle

from slbench.engine.outputs import Scaler
from slbench.errors import InputError, one_line
from slbench.files import replacing
from slbench.plugin.code import Script
from slbench.plugin.loading import Target
from slbench.plugin.nodes import Input, Scaled, Stage, Step
from slbench.plugin.resolving import ResolvedHead
from slbench.study import model


def upgrade_model(path: Path, out: Path | None = None) -> Path | None:
    """Returns the file that was written, or None if the model is current. Only `out` may replace a file."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    reader = _Reader(path.read_bytes())
    try:
        found = reader.load()
        upgraded = _dumps(found) if reader.met_model else None
    except _AlreadyCurrent:
        return None
    except Exception as error:
        if reader.met_model:
            raise InputError(f"Can't upgrade {path}: {one_line(error)}") from error
        upgraded = None
    if upgraded is None:
        raise InputError(f"{path} is not a model that slbench saved.")
    if out is None:
        out = path.with_stem(f"{path.stem}.upgraded")
        if out.exists():
            raise InputError(f"{out} already exists. To replace it, name it with --out.")
    try:
        with replacing(out) as draft:
            draft.write_bytes(upgraded)
    except (OSError, ValueError) as error:
        raise InputError(f"Can't write {out}: it must be a file in a folder that is writable.") from error
    return out


class _AlreadyCurrent(Exception):
    pass


class _Reader(pickle.Unpickler):
    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self.met_model = False

    def find_class(self, module: str, name: str) -> Any:
        if module == model.__name__:
            raise _AlreadyCurrent
        self.met_model |= module == "slbench.api.model"
        if moved := _MOVED.get((module, name)) or _moved_in_plugin(module, name):
            return moved
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            return type(f"{module}.{name}", (_Missing,), {})


def _moved_in_plugin(module: str, name: str) -> Any:
    stored = f"{module.partition('.')[0]}.stored"
    try:
        return getattr(import_module(stored), "MOVED", {}).get((module, name))
    except ModuleNotFoundError as error:
        if error.name in (stored, stored.partition(".")[0]):
            return None
        raise


class _Missing:
    """Stands for a name that is gone, which is an error only if it is used: the upgrade drops cost functions."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        raise InputError(f"it needs {cls.__name__}. Install the package that has it.")


def _dumps(value: Any) -> bytes:
    class Writer(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, type) and issubclass(obj, _Missing):
                obj()  # raises its error
            return super().reducer_override(obj)

    file = io.BytesIO()
    Writer(file).dump(value)
    return file.getvalue()


# Each of these is unpickled in place of one of 0.2.0's classes, and turns into today's.


class _OldFeatures:
    def __setstate__(self, old: dict[str, Any]) -> None:
        columns = vars(old["schema"]).copy()
        text = columns.pop("text")
        schema = columns | {
            "inputs": {"texts": tuple(text)} if text else {},
            "styles": {name: vars(style) for name, style in columns["styles"].items()},
            "reading": 1,
            "encoding": None,
            "no_header": False,
            "screens": {},
        }
        new: dict[str, Any] = {"tree": model.plain_tree(old["tree"]), "schema": schema}
        if "fitted_" in old:
            new["fitted_"] = _flattened(old["fitted_"])
        _become(self, model.Featurizer, old | new)


class _OldClassifier:
    def __setstate__(self, old: dict[str, Any]) -> None:
        _become(self, model.Classifier, old | {"head": model.plain_head(old["head"]), "calibration": None})


class _OldRegressor:
    def __setstate__(self, old: dict[str, Any]) -> None:
        _become(self, model.Regressor, old | {"head": model.plain_head(old["head"])})


class _OldTarget:
    def __setstate__(self, old: dict[str, Any]) -> None:
        source = old["source"]
        if isinstance(source, bytes):  # an object that the user passed, which may hold a plugin's
            source = _dumps(_Reader(source).load())
        elif isinstance(source, str):
            source = _import_string(source)
        _become(self, Target, old | {"source": source})


def _become(instance: Any, kind: type, state: dict[str, Any]) -> None:
    instance.__class__ = kind
    vars(instance).update(state)


def _flattened(fitted: SimpleNamespace) -> list[Any]:
    below = [state for source in fitted.sources for state in _flattened(source)]
    return [*below, vars(fitted.state) if isinstance(fitted.state, Scaler) else fitted.state]


def _import_string(source: str) -> str:
    """Where a component's class is now, so that the model can be fitted again."""
    module, _, name = source.partition(":")
    if moved := _moved_in_plugin(module, name):
        try:
            pkgutil.resolve_name(source)
        except (ImportError, AttributeError):
            return f"{moved.__module__}:{moved.__qualname__}"
    return source


_MOVED: dict[tuple[str, str], type] = {
    ("slbench.api.model", "Features"): _OldFeatures,
    ("slbench.api.model", "Classifier"): _OldClassifier,
    ("slbench.api.model", "Regressor"): _OldRegressor,
    ("slbench.data.conform", "Schema"): SimpleNamespace,
    ("slbench.data.model", "Style"): SimpleNamespace,
    ("slbench.engine.scaling", "Scaler"): Scaler,
    ("slbench.engine.whole", "Fitted"): SimpleNamespace,
    ("slbench.plugin.heads", "ResolvedHead"): ResolvedHead,
    ("slbench.plugin.nodes", "Input"): Input,
    ("slbench.plugin.nodes", "Scaled"): Scaled,
    ("slbench.plugin.nodes", "Stage"): Stage,
    ("slbench.plugin.nodes", "Step"): Step,
    ("slbench.plugin.script", "Script"): Script,
    ("slbench.plugin.target", "Target"): _OldTarget,
}
