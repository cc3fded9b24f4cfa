"""Cells that hold vectors: lists of numbers, or such lists written out."""

from numbers import Real

import numpy as np
import pandas as pd

from slbench.data.cells import MISSING, sample, strings, without
from slbench.data.wording import shown
from slbench.errors import InputError

_WRITTEN = r"\s*\[(?:[-+0-9.,eE\s]|(?i:nan|inf|infinity))*\]\s*"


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
    numbers = cell.strip().strip("[]").replace(",", " ").split() if isinstance(cell, str) else cell
    try:
        with np.errstate(over="ignore"):
            return np.asarray(numbers, dtype=np.float32)
    except (ValueError, TypeError):
        raise InputError(
            f'Column "{shown(name)}" holds vectors, but also "{shown(cell)}". '
            "Correct that cell, or leave the column out with --drop."
        ) from None
