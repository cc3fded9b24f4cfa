"""Hashes of code and versions of libraries, found without importing them."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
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


def is_known(package: str) -> bool:
    """Whether every key already covers it."""
    return package in _KNOWN_BY_VERSION or package in sys.stdlib_module_names


def package_hash(package: str) -> str | None:
    """A hash of an import package's own files, or None where it has none."""
    files = _files(_roots(package))
    return hash_files({name: path.read_bytes() for name, path in files.items()}) if files else None


def hash_files(contents: Mapping[Path, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(contents.items()):
        # A checkout on Windows may have other line endings, and is the same code.
        digest.update(name.as_posix().encode() + hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()[:16]


def reach(packages: Iterable[str]) -> tuple[set[str], dict[str, str]]:
    """Follow imports from these packages, as far as installed ones.

    Returns those that may be edited at any time, and the versions of the installed ones' distributions.
    """
    seen, editable = {"slbench"}, set()
    versions: dict[str, str] = {}
    waiting = list(packages)
    while waiting:
        package = waiting.pop()
        if package in seen or is_known(package) or not (roots := _roots(package)):
            continue
        seen.add(package)
        if any(roots[0].parent.glob("*.dist-info")):
            versions |= {name: _version(name) for name in _distributions().get(package, ())}
        else:
            editable.add(package)
            sources = (path.read_bytes() for path in _files(roots).values() if path.suffix == ".py")
            waiting += {name for source in sources for name in imported_packages(source)}
    return editable, versions


def imported_packages(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # importing it will say so
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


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


_distributions = cache(metadata.packages_distributions)


def _roots(package: str) -> list[Path]:
    """A package's folders, or a lone module's file."""
    try:
        found = None if package == "__main__" else find_spec(package)
    except ValueError:  # a module that was made at run time
        return []
    if found and found.submodule_search_locations:
        return list(map(Path, found.submodule_search_locations))
    return [Path(found.origin)] if found and found.has_location and found.origin else []


def _files(roots: list[Path]) -> dict[Path, Path]:
    def under(folder: Path) -> Iterator[Path]:
        for path in folder.iterdir():
            if not path.name.startswith(".") and path.name != "__pycache__":
                yield from under(path) if path.is_dir() else [path]

    lone = {Path(root.name): root for root in roots if root.is_file()}
    return lone | {path.relative_to(root): path for root in roots if root.is_dir() for path in under(root)}
