"""On this representation, is a linear head enough?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slbench.errors import InputError
from slbench.plugin.components import Dataset, File, Head, InputKind, Representation
from slbench.plugin.hooks import hookimpl

if TYPE_CHECKING:
    from slbench.conformance.check import check
    from slbench.study.api import run, submit
    from slbench.study.report import Report

__all__ = [
    "Dataset",
    "File",
    "Head",
    "InputError",
    "InputKind",
    "Report",
    "Representation",
    "check",
    "hookimpl",
    "run",
    "submit",
]

# Every plugin imports this package, so the names that need numpy and pandas load on first use.
_LAZY = {"Report": "study.report", "check": "conformance.check", "run": "study.api", "submit": "study.api"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'slbench' has no attribute {name!r}")
    return getattr(import_module(f"slbench.{_LAZY[name]}"), name)
