"""`(X, y)` from Python as a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.plugin.components import Roles
from slbench.tables import limits


def is_texts(rows: Any) -> bool:
    """Whether a sequence holds a string for each row, judged by the first that is not missing."""
    filled = (row for row in rows if not (pd.api.types.is_scalar(row) and pd.isna(row)))
    return isinstance(next(filled, None), str)


def from_arrays(X: Any, y: Any, roles: Roles) -> tuple[pd.DataFrame, Roles]:
    """X and y are matched by position."""
    if hasattr(X, "toarray"):
        limits.check_shape(*X.shape)
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        try:
            if is_texts(X):
                X, roles = pd.DataFrame({"text": list(X)}), replace(roles, inputs={"text": ("text",)})
            elif np.ndim(X) in (1, 2):
                X = pd.DataFrame(X).add_prefix("x")
            else:
                raise ValueError(f"it has {np.ndim(X)} dimensions")
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be rows by columns, or a list of texts: {error}.") from None
    y = y.squeeze(axis=1) if np.ndim(y) == 2 and np.shape(y)[1] == 1 and hasattr(y, "squeeze") else y
    if np.shape(y) != (len(X),):
        raise InputError(
            f"y has the shape {np.shape(y)}; it must have one value for each of X's {len(X)} rows."
        )
    name = "target"
    while name in X.columns:
        name += "_"
    return X.assign(**{name: pd.Series(y).array}), replace(roles, target=name)
