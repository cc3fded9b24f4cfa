"""Hashes of values, which stay the same whatever file, dtype or pandas version held them."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.data.units import renumber

VECTORS_AT_ONCE = 4096


def data_fingerprint(data: Data) -> str:
    """Of the task, the targets, the inputs with their names, the groups and the order in time."""
    groups = None if data.groups is None else renumber(data.groups)
    time = None if data.time is None else np.unique(data.time, return_inverse=True)[1]
    return _digest(
        [
            *_strings([data.task, *data.classes]),
            _numbers(data.y),
            _digest(_table(data.frame)).encode(),
            _digest(_table(data.vectors)).encode(),
            b"".join(items_fingerprint(data.inputs[name].contents).encode() for name in sorted(data.inputs)),
            b"" if groups is None else _numbers(groups),
            b"" if time is None else _numbers(time),
        ]
    )


def frame_fingerprint(frame: pd.DataFrame) -> str:
    """Of a table of inputs or of vectors. A category and free text differ here, as their features do."""
    is_category = bytes(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes)
    return _digest(chain([_numbers([len(frame)]), is_category], _table(frame)))


def items_fingerprint(contents: Iterable[bytes]) -> str:
    """Of the exact items, in order.

    >>> items_fingerprint([b"ab", b"c"]) == items_fingerprint([b"a", b"bc"])
    False
    """
    return _digest(contents)


def array_fingerprint(array: np.ndarray) -> str:
    """Of the exact bytes, for the cache alone."""
    return _digest([str(array.dtype).encode(), array.tobytes()])


def _digest(parts: Iterable[bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()


def _strings(strings: Iterable[object]) -> Iterator[bytes]:
    return (str(string).encode("utf-8", "surrogatepass") for string in strings)


def _numbers(values: object, dtype: str = "<f8") -> bytes:
    """With one spelling of zero and one of NaN."""
    numbers = np.asarray(values, dtype=dtype)
    return np.where(np.isnan(numbers), np.nan, numbers + 0).astype(dtype, copy=False).tobytes()


def _table(frame: pd.DataFrame) -> Iterator[bytes]:
    for name, column in frame.items():
        yield from _strings([name, _digest(_column(column))])


def _column(column: pd.Series) -> Iterator[bytes]:
    if pd.api.types.is_numeric_dtype(column):
        yield from (b"numbers", _numbers(column.to_numpy(dtype=np.float64, na_value=np.nan)))
    elif pd.api.types.is_datetime64_any_dtype(column):
        yield from (b"dates", column.to_numpy(dtype="datetime64[us]").astype("<M8[us]").tobytes())
    elif any(isinstance(cell, np.ndarray) for cell in column.dropna().iloc[:1]):
        yield from (b"vectors", _numbers([len(column)]))
        for start in range(0, len(column), VECTORS_AT_ONCE):
            yield _numbers(np.hstack(column.iloc[start : start + VECTORS_AT_ONCE].tolist()), "<f4")
    else:
        codes, distinct = pd.factorize(column)
        yield from (b"strings", _numbers(codes), *_strings(distinct.tolist()))
