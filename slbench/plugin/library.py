"""Turning what a user names or passes into declarations and targets."""

import functools
import hashlib
import inspect
import io
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from slbench.cache import Cache, make_key, single_use
from slbench.errors import DiskError, InputError, one_line
from slbench.plugin.code import Script, is_known, library_versions, package_hash, reach
from slbench.plugin.discovery import OWN_DISTRIBUTION, Catalogue, installed
from slbench.plugin.target import Target, parameters

_last_hashes: dict[str, str | None] = {}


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
        self._hash = functools.cache(_current_hash)
        self._reach = functools.cache(reach)

    def unpackaged(self, name: str) -> tuple[Any, str | Script]:
        """The class or object that `file.py:Name` or `module:Name` names, and how a worker finds it."""
        place, _, attribute = name.rpartition(":")
        if not place.endswith(".py") and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            source = Script.read(Path(place).expanduser(), attribute) if place.endswith(".py") else name
            return self.target(source).load(), source
        except (Exception, SystemExit) as error:
            raise InputError(f"Can't load {name}: {one_line(error)}") from error

    def target(self, source: Any, distribution: str | None = None) -> Target:
        """`source` is an import string, a script, a class or an object. `distribution` declares it, if any."""
        content: Any
        own: set[str] = set()
        if isinstance(source, Script):
            content, packages, own = [source.code, source.attribute], set(), {source.code}
        elif isinstance(source, str):
            content, packages = source, {source.partition(":")[0].partition(".")[0]}
        else:
            source, packages = _pickle(source)
            content = hashlib.sha256(source).hexdigest()
        libraries: dict[str, str] = {}
        if distribution != OWN_DISTRIBUTION:
            imports = source.other_imports() if isinstance(source, Script) else packages
            editable, versions = self._reach(frozenset(imports))
            packages, libraries = (
                packages | editable,
                versions | (library_versions(distribution) if distribution else {}),
            )
        hashes = {package: self._hash(package) for package in sorted(packages) if not is_known(package)}
        codes = sorted(filter(None, {*own, *hashes.values()}))
        code = None if None in hashes.values() else codes[0] if len(codes) == 1 else make_key(codes)[:16]
        identity = make_key(content, code or self.token, library_versions(), libraries)
        needed = tuple((package, found) for package, found in hashes.items() if found)
        return Target(source, code, identity, tuple(libraries.items()), needed)

    def fingerprint(self, value: Any) -> Any:
        """A parameter's value as JSON, for a cache key."""
        try:
            return json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError):
            return self.target(value).identity

    def outline(self, target: Target) -> Outline:
        """Kept for a plugin's classes, so that the next run need not import them."""
        key = make_key("outline", target.identity)
        if (outline := self.cache.get(key)) is None:
            # A module that is already loaded may be older than its file.
            fresh = isinstance(target.source, str) and target.source.partition(":")[0] not in sys.modules
            loaded = target.load()
            defaults = {name: as_json(value) for name, value in parameters(loaded).items()}
            optional = ("provenance", "review", "diagnostics")
            outline = Outline(defaults, frozenset(name for name in optional if hasattr(loaded, name)))
            if fresh:
                self.cache[key] = outline
        return outline


def _current_hash(package: str) -> str | None:
    """A package's hash. If it was edited since the last run in this process, its old modules are dropped."""
    code = package_hash(package)
    if _last_hashes.setdefault(package, code) != code:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
        _last_hashes[package] = code
    return code


def blaming(name: str, call: Callable[[], Any]) -> Any:
    """Run a plugin's code, and turn what it raises into one line that names it."""
    try:
        return call()
    except (InputError, DiskError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Can't load {name}: {one_line(error)}") from error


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


def _pickle(value: Any) -> tuple[bytes, set[str]]:
    """The value's pickle, and the packages of all classes and functions in it."""
    packages: set[str] = set()

    class Recorder(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if inspect.isclass(obj) or inspect.isfunction(obj):
                packages.add((obj.__module__ or "__main__").partition(".")[0])
            return super().reducer_override(obj)

    file = io.BytesIO()
    try:
        Recorder(file).dump(value)
    except Exception as error:
        raise InputError(f"{_label(value)} can't be sent to a worker process: {one_line(error)}") from error
    return file.getvalue(), packages - {"cloudpickle"}
