"""Turning what a user names or passes into declarations and targets."""

import hashlib
import inspect
import io
import json
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from cloudpickle import list_registry_pickle_by_value

from slbench.cache import Cache, make_key, single_use
from slbench.errors import InputError, one_line
from slbench.plugin.code import file_hash, library_versions, local_files, module_hash
from slbench.plugin.discovery import OWN_DISTRIBUTION, Catalogue, installed
from slbench.plugin.target import Target, parameters


@dataclass(frozen=True)
class Outline:
    """What the planner needs to know of a target, without importing it on every run."""

    defaults: dict[str, Any]
    methods: frozenset[str]

    def takes(self, parameter: str) -> bool:
        return parameter in self.defaults


class Library:
    """The components that one run can use."""

    def __init__(self, cache: Cache, catalogue: Catalogue | None = None) -> None:
        self.cache = cache
        self.catalogue = catalogue or installed()
        self.token = single_use()
        self._hashes: dict[str, str | None] = {}
        self._loaded: dict[str, Any] = {}

    def unpackaged(self, name: str) -> Any:
        """The class or object that `file.py:Name` or `module:Name` names."""
        if name not in self._loaded:
            place, _, attribute = name.rpartition(":")
            try:
                if place.endswith(".py"):
                    self._loaded[name] = getattr(self._import_file(Path(place).expanduser()), attribute)
                else:
                    _add_to_path(Path.cwd())
                    self._loaded[name] = pkgutil.resolve_name(name)
            except (Exception, SystemExit) as error:
                raise InputError(f"Can't load {name}: {one_line(error)}") from error
        return self._loaded[name]

    def target(self, source: Any, distribution: str = OWN_DISTRIBUTION) -> Target:
        """`source` is an import string, a class or an object; `distribution` is the one that declares it."""
        if isinstance(source, str):
            modules, content = {source.partition(":")[0]}, source
        else:
            source, modules = _pickle(source)
            content = hashlib.sha256(source).hexdigest()
        hashes = [self._hash(module) for module in sorted(modules)]
        known = sorted(set(filter(None, hashes)))
        code = None if None in hashes else known[0] if len(known) == 1 else make_key(known)[:16]
        libraries = {} if distribution == OWN_DISTRIBUTION else library_versions(distribution)
        identity = make_key(content, code or self.token, library_versions(), libraries)
        by_value = list_registry_pickle_by_value()
        imported = {
            module.partition(".")[0]: self._hash(module) for module in modules if module not in by_value
        }
        needed = {package: found for package, found in imported.items() if found and found != package}
        return Target(source, code, identity, tuple(libraries.items()), tuple(needed.items()))

    def fingerprint(self, value: Any) -> Any:
        """A parameter's value as JSON, for a cache key."""
        try:
            return json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            return self.target(value).identity

    def outline(self, target: Target) -> Outline:
        def look() -> Outline:
            loaded = target.load()
            defaults = {name: as_json(value) for name, value in parameters(loaded).items()}
            optional = ("provenance", "review", "diagnostics")
            return Outline(defaults, frozenset(name for name in optional if hasattr(loaded, name)))

        return self.remembered(make_key("outline", target.identity), look)

    def remembered(self, key: str, compute: Callable[[], Any]) -> Any:
        if (value := self.cache.get(key)) is None:
            value = self.cache[key] = compute()
        return value

    def _hash(self, module: str) -> str | None:
        package = module.partition(".")[0]
        if package not in self._hashes:
            self._hashes[package] = module_hash(package)
        return self._hashes[package]

    def _import_file(self, path: Path) -> Any:
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        path = path.resolve()
        _add_to_path(path.parent)
        code = file_hash(path)
        # The name holds the hash, so that a notebook sees an edit and no installed module is shadowed.
        name = f"{path.stem.replace('.', '_')}_{code}"
        self._hashes[name] = code
        if name not in sys.modules:
            local = local_files(path)
            for stale in _modules_from(local):
                del sys.modules[stale]
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
            # By value, so that a cluster's workers and a saved model need no copy of the files.
            for loaded in _modules_from(local):
                cloudpickle.register_pickle_by_value(sys.modules[loaded])
        return sys.modules[name]


def as_json(value: Any, longest: int = 50) -> Any:
    """A parameter's value for people to read: JSON where it can be, else the name of its type."""

    def plain(other: Any) -> Any:
        return (
            other.tolist()
            if hasattr(other, "tolist") and getattr(other, "size", 0) <= longest
            else _label(other)
        )

    try:
        return json.loads(json.dumps(value, default=plain), parse_constant=str)
    except (TypeError, ValueError):
        return _label(value)


def _label(value: Any) -> str:
    return getattr(value, "__name__", type(value).__name__)


def _modules_from(files: set[Path]) -> list[str]:
    names = set(map(str, files))
    return [
        name
        for name, module in list(sys.modules.items())
        if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in names
    ]


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _pickle(value: Any) -> tuple[bytes, set[str]]:
    """The value's pickle, and the modules of all classes and functions in it."""
    modules: set[str] = set()

    class Recorder(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if inspect.isclass(obj) or inspect.isfunction(obj):
                modules.add(obj.__module__ or "__main__")
            return super().reducer_override(obj)

    file = io.BytesIO()
    try:
        Recorder(file).dump(value)
    except Exception as error:
        raise InputError(f"{_label(value)} can't be sent to a worker process: {one_line(error)}") from error
    return file.getvalue(), modules - {"cloudpickle.cloudpickle"}
