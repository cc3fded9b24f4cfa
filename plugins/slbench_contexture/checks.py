"""Parameter checks. Specs bring in any literal or word, so each number is looked at before it is used."""

from math import inf
from numbers import Integral, Real
from typing import Any

from slbench import InputError


def counts(least: int = 1, /, **parameters: Any) -> None:
    """Refuse any that is not a whole number from `least` up."""
    for name, value in parameters.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")


def within(low: float, high: float, **parameters: Any) -> None:
    """Refuse any that is not a finite number from `low` to `high`."""
    for name, value in parameters.items():
        if not isinstance(value, Real) or not low <= float(value) <= high or value == inf:
            span = f"from {low:g} up" if high == inf else f"from {low:g} to {high:g}"
            raise InputError(f"{name} must be a number {span}, not {value!r}.")
