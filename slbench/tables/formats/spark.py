"""Spark's vectors, which it saves as records of type, size, indices and values."""

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import limits
from slbench.tables.formats import ReadOptions
from slbench.wording import shown

_FIELDS = ("type", "size", "indices", "values")


def with_spark_vectors(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """The table with one column of vectors in place of each `NAME.type`, `NAME.size` and so on."""
    for name in [key.removesuffix(".values") for key in table.columns if key.endswith(".values")]:
        keys = [key for field in _FIELDS if (key := f"{name}.{field}") in table]
        fields = table[keys].rename(columns=lambda key: key.rpartition(".")[2])
        # JSON has no size or indices for a dense vector, and other libraries write no type.
        is_spark = "type" in fields and fields["type"].dropna().isin([0, 1]).all()
        has_lists = any(map(np.ndim, fields["values"]))
        if name not in table and has_lists and (is_spark or {"size", "indices"} <= set(fields)):
            vectors = _vectors(fields.reindex(columns=_FIELDS), name, options)
            table.insert(table.columns.get_loc(keys[0]), name, vectors)
            table = table.drop(columns=keys)
    return table


def _vectors(fields: pd.DataFrame, name: str, options: ReadOptions) -> np.ndarray:
    width = int(fields["size"].astype(float).fillna(0).max())
    limits.check_cells(len(fields) * width)
    limits.check_growth(4 * len(fields) * width, options.room)
    vectors = np.full(len(fields), None)
    for row, (_, size, indices, values) in enumerate(fields.itertuples(index=False)):
        try:
            if np.ndim(indices):
                vectors[row] = np.zeros(int(size), np.float32)
                vectors[row][np.asarray(indices, int)] = values
            elif np.ndim(values):
                vectors[row] = np.asarray(values, np.float32)
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f'The size, indices and values of "{shown(name)}" do not make a vector in data row {row + 1:,}. '
                "Correct that row."
            ) from None
    return vectors
