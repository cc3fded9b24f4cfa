"""Hashes of code and versions of libraries, found without importing them."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

# Reading all of these would take longer than a cached run. Their versions are in every key.
_KNOWN_BY_VERSION = {"numpy", "pandas", "scipy", "sklearn", "torch", "xgboost"}
# Of slbench's own requirements, those that can change a number.
_NUMERICAL = (
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "sentence-transformers",
    "tokenizers",
    "torch",
    "transformers",
    "xgboost",
)


def module_hash(module: str) -> str | None:
    """A hash of the import package that holds `module`, or None where it has no source."""
    package = module.partition(".")[0]
    if package in _KNOWN_BY_VERSION or package in sys.stdlib_module_names:
        return package
    try:
        found = None if package == "__main__" else find_spec(package)
    except ValueError:  # a module that was made at run time
        return None
    if found and found.submodule_search_locations:
        roots = map(Path, found.submodule_search_locations)
        return _hash({path.relative_to(root): path for root in roots for path in _package_files(root)})
    return file_hash(Path(found.origin)) if found and found.has_location and found.origin else None


def file_hash(path: Path) -> str:
    """A hash of a lone file of code and of the neighbours that it imports."""
    return _hash({file.relative_to(path.parent): file for file in local_files(path)})


def local_files(path: Path) -> set[Path]:
    """The file, and the modules and packages beside it that it imports, directly or not."""
    found: set[Path] = set()
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file in found:
            continue
        found.add(file)
        for name in _imports(file):
            if (module := path.parent / f"{name}.py").is_file():
                waiting.append(module)
            elif (package := path.parent / name).is_dir():
                waiting += package.rglob("*.py")
    return found


@cache
def library_versions(distribution: str | None = None) -> dict[str, str]:
    """The installed versions of the numerical libraries, or of a distribution and its requirements."""
    if distribution is None:
        names = list(_NUMERICAL)
    else:
        required = [line for line in metadata.requires(distribution) or () if "extra ==" not in line]
        names = [distribution, *(re.split(r"[^\w.-]", line)[0] for line in required)]
    versions = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = _version(name)
    return versions


def _version(name: str) -> str:
    # `metadata.version` parses a README of thousands of lines for each library; the header comes first.
    distribution = metadata.distribution(name)
    header = re.search(r"^Version: (\S+)", distribution.read_text("METADATA") or "", re.MULTILINE)
    return header[1] if header else distribution.version


def _imports(file: Path) -> Iterator[str]:
    if file.suffix != ".py":
        return
    with suppress(SyntaxError):  # importing it will say so
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


def _package_files(root: Path) -> Iterator[Path]:
    for path in root.iterdir():
        if not path.name.startswith(".") and path.name != "__pycache__":
            yield from _package_files(path) if path.is_dir() else [path]


def _hash(files: dict[Path, Path]) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        # A checkout on Windows may have other line endings, and is the same code.
        content = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n"))
        digest.update(name.as_posix().encode() + content.digest())
    return digest.hexdigest()[:16]
