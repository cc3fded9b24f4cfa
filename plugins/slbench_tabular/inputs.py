"""Checks on the parameters and targets that the bases of this plugin share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from slbench import InputError

# Left to guess, whole numbers with more distinct values than this are a quantity.
MOST_GUESSED_CLASSES = 30


def require_counts(estimator: Any, **least: int) -> None:
    """Refuse any of the named parameters that is not a whole number from its minimum up."""
    for name, minimum in least.items():
        value = getattr(estimator, name)
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
            raise InputError(f"{name} must be a whole number, {minimum} or more; got {value!r}.")


def require_switches(estimator: Any, *names: str) -> None:
    """Refuse any of the named parameters that is not true or false: a word such as "no" would count as true."""
    for name in names:
        if (value := getattr(estimator, name)) not in (True, False):
            raise InputError(f"{name} must be true or false; got {value!r}.")


def target_matrix(y: Any, task: str) -> tuple[np.ndarray, list[str]]:
    """Targets for least squares, (rows, outputs), centred and with a mean variance of 1, and their names.

    A quantity is one output, and so are two classes. More classes are one output each.

    >>> target_matrix(["no", "yes"], "auto")
    (array([[-1.],
           [ 1.]]), ['yes'])
    """
    if task not in ("auto", "classification", "regression"):
        raise InputError(f'task must be "auto", "classification" or "regression"; got {task!r}.')
    if y is None:
        raise InputError("This basis requires y to be passed, but the target y is None.")
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    values, codes = np.unique(y, return_inverse=True)
    whole = y.dtype.kind in "iu" and len(values) > MOST_GUESSED_CLASSES
    if task == "regression" or (task == "auto" and (y.dtype.kind == "f" or whole)):
        targets, names = y.astype(float)[:, None], ["target"]
    else:
        classes = np.array([1]) if len(values) == 2 else np.arange(len(values))
        targets, names = (codes[:, None] == classes).astype(float), [str(name) for name in values[classes]]
    targets -= targets.mean(axis=0)
    return targets / (np.sqrt(np.mean(targets**2)) or 1.0), names
