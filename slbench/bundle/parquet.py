"""One cell's predictions as a Parquet file.

The file is encoded (dictionaries, deltas) but never compressed, and a compressed one is refused: its size in
memory then follows from its rows and columns, which are checked before anything is decoded.
"""

from itertools import count, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from slbench.bundle.schema import Cell
from slbench.errors import InputError, one_line
from slbench.stats.predictions import Predictions

_INDEX = ("row", "fold", "unit")
MAX_FOOTER_BYTES = 32 << 20


def write_predictions(predictions: Predictions, path: Path) -> None:
    columns = dict(zip(_INDEX, (predictions.rows, predictions.folds, predictions.units), strict=True))
    columns["target"] = predictions.target
    columns |= {f"prediction:{head}": values for head, values in predictions.heads.items()}
    for head, scores in predictions.scores.items():
        columns |= {f"score:{k}:{head}": values for k, values in enumerate(scores.T)}
    codes = [name for name, values in columns.items() if values.dtype.kind != "f"]
    pq.write_table(
        pa.table({name: _array(values) for name, values in columns.items()}),
        path,
        compression="none",
        use_dictionary=[name for name in codes if name not in ("row", "unit")],
        column_encoding=dict.fromkeys(("row", "unit"), "DELTA_BINARY_PACKED"),
        write_statistics=False,
        store_schema=False,
    )


def _array(values: np.ndarray) -> pa.Array:
    values = np.ascontiguousarray(values, dtype=None if values.dtype.kind == "f" else np.int64)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def read_predictions(path: Path, cell: Cell, max_values: int) -> tuple[Predictions, int]:
    """The predictions, and how many values they hold."""
    try:
        with pq.ParquetFile(path, thrift_string_size_limit=MAX_FOOTER_BYTES) as file:
            _check_footer(file, cell, max_values)
            table = file.read(use_threads=False)
        if table.num_rows != cell.rows or any(column.null_count for column in table.columns):
            raise InputError("it has missing values.")
        columns = {name: np.from_dlpack(table[name].combine_chunks()) for name in table.column_names}
        return _assemble(columns, cell), table.num_rows * table.num_columns
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path.name} ({cell.dataset}): {one_line(error)}") from error


def _check_footer(file: pq.ParquetFile, cell: Cell, max_values: int) -> None:
    footer, schema = file.metadata, file.schema_arrow
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    if {footer.num_rows, sum(group.num_rows for group in groups)} != {cell.rows}:
        raise InputError(f"it does not hold the {cell.rows:,} rows that bundle.json states.")
    if cell.rows * footer.num_columns > max_values:
        raise InputError("it takes the bundle past the limit on values.")
    if not set(schema.types) <= {pa.int64(), pa.float32(), pa.float64()}:
        raise InputError("its columns must be int64, float32 or float64.")
    if len(set(schema.names)) < len(schema):
        raise InputError("it repeats a column.")
    for group in groups:
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.compression != "UNCOMPRESSED":
                raise InputError("it is compressed; slbench writes and reads plain Parquet only.")
            if not 0 <= chunk.num_values == group.num_rows:
                raise InputError("its columns differ in length.")


def _assemble(columns: dict[str, np.ndarray], cell: Cell) -> Predictions:
    def take(name: str, whole: bool) -> np.ndarray:
        if name not in columns:
            raise InputError(f'it has no column "{name}".')
        values = columns.pop(name)
        if (values.dtype.kind == "i") != whole or not np.isfinite(values).all():
            raise InputError(f'column "{name}" must hold {"integers" if whole else "finite floats"}.')
        return values

    classes = cell.task == "classification"
    rows, folds, units = (take(name, True) for name in _INDEX)
    target = take("target", classes)
    heads = {h: take(f"prediction:{h}", classes) for h in cell.heads if f"prediction:{h}" in columns}
    scores = {}
    for head in heads:
        if names := [*takewhile(columns.__contains__, (f"score:{k}:{head}" for k in count()))]:
            scores[head] = np.column_stack([take(name, False) for name in names])
    if columns:
        raise InputError(f'column "{next(iter(columns))}" belongs to no head of the cell.')
    # Scoring sizes arrays by these values.
    if classes and not all(_within(codes, 0, cell.classes) for codes in (target, *heads.values())):
        raise InputError(f"it has class codes outside 0 … {cell.classes - 1}.")
    if not (_within(units, 0, cell.rows) and _within(folds, -100, 100)):
        raise InputError("its folds or units are out of range.")
    return Predictions(rows, folds, units, target, heads, scores)


def _within(values: np.ndarray, low: int, end: int) -> bool:
    return bool(((low <= values) & (values < end)).all())
