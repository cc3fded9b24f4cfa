"""Cells that hold vectors: lists of numbers, or such lists written out."""

import re
from numbers import Real

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables.cells import MISSING, sample, strings, without
from slbench.wording import shown

_WRAPPING = r"np\.(?:float|u?int)[0-9]+\(|\)"  # a list of NumPy's numbers is written [np.float32(0.1), …]
_WRITTEN = rf"\s*\[(?:[-+0-9.,eE\s]|(?i:nan|inf|infinity)|{_WRAPPING})*\]\s*"


def _is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray) and all(isinstance(x, Real) for x in cell[:1])


def parse_vectors(column: pd.Series) -> pd.Series | None:
    """A float32 array for each filled cell, or None if the column holds anything else."""
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    some = sample(column, 20)
    if all(map(_is_vector, some)) and any(map(len, some)):
        cells = column.astype(object)
    elif len(some) and (written := strings(some)).str.fullmatch(_WRITTEN).mean() > 0.5:
        if written.str.contains("...", regex=False).any():
            raise InputError(
                f'The vectors in column "{shown(column.name)}" were cut short with "..." when it was saved. '
                "Save the table as Parquet, or leave the column out with --drop."
            )
        cells = without(strings(column), MISSING)
    else:
        return None
    vectors = np.full(len(cells), None)
    for position, (cell, filled) in enumerate(zip(cells, cells.notna(), strict=True)):
        if filled:
            vectors[position] = _vector(cell, column.name)
    return pd.Series(vectors, index=column.index)


def _vector(cell: object, name: object) -> np.ndarray:
    numbers = cell
    if isinstance(cell, str):
        bare = re.sub(_WRAPPING, "", cell) if "np." in cell else cell
        numbers = bare.strip().strip("[]").replace(",", " ").split()
    try:
        with np.errstate(over="ignore"):
            return np.asarray(numbers, dtype=np.float32)
    except (ValueError, TypeError):
        raise InputError(
            f'Column "{shown(name)}" holds vectors, but also "{shown(cell)}". '
            "Correct that cell, or leave the column out with --drop."
        ) from None
