"""Parquet, with what pandas and Hugging Face record in it."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from slbench.tables import limits
from slbench.tables.cells import numbers_as_floats, with_spark_vectors
from slbench.tables.formats import ReadOptions
from slbench.tables.roles import unique_names


def read_parquet(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A saved index that has a name is a column. Nested records give columns named like `user.age`."""
    # pandas registers its periods and intervals with Arrow only when it first converts one.
    if options.version >= 2:
        pa.array(pd.array([], "period[D]"))
    # Nanoseconds end in the year 2262, and later dates would wrap around.
    unit = "us" if options.version >= 2 else None
    with pq.ParquetFile(path, coerce_int96_timestamp_unit=unit) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        limits.check_growth(_size_when_read(path, file.metadata, options.room), options.room)
        table = file.read()
    recorded = table.schema.metadata or {}
    if options.version < 2:
        table = pa.table(list(map(_as_stored, table.columns)), table.schema.names)
    while (flat := table.flatten()).schema.names != table.schema.names:
        table = flat
    table = table.select(
        [at for at, name in enumerate(table.schema.names) if not name.startswith("__index_level_")]
    )
    table = table.rename_columns(unique_names(table.schema.names))
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False, integer_object_nulls=True)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = numbers_as_floats(frame[name])
    if options.version < 2:
        return frame
    _restore_pandas(frame, json.loads(recorded.get(b"pandas", "{}")))
    _empty_unlabelled(frame, json.loads(recorded.get(b"huggingface", "{}")))
    return with_spark_vectors(frame, options)


def _as_stored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Version 1 knows no periods or intervals, even in a process where pandas has registered them."""
    if getattr(column.type, "extension_name", "").startswith("pandas."):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    return column


def _restore_pandas(frame: pd.DataFrame, recorded: dict) -> None:
    """Parquet itself keeps only categories of strings, and no index that is a range."""
    for column in recorded.get("columns", []):
        name = unique_names([column.get("field_name", column["name"])])[0]
        if column["pandas_type"] == "categorical" and name in frame and frame[name].dtype != "category":
            ordered = bool((column["metadata"] or {}).get("ordered"))
            frame[name] = frame[name].astype(pd.CategoricalDtype(ordered=ordered))
    for index in recorded.get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            values = range(index["start"], index["stop"], index["step"])
            name = unique_names([index["name"]])[0]
            # A part of a table may still carry the whole table's range.
            if len(values) == len(frame) and name not in frame:
                frame[name] = values


def _empty_unlabelled(frame: pd.DataFrame, recorded: dict) -> None:
    """A ClassLabel counts its classes from 0, and has −1 for a row without a label."""
    for key, feature in (recorded.get("info", {}).get("features") or {}).items():
        name = unique_names([key])[0]
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in frame:
            frame[name] = frame[name].mask(frame[name] == -1)


def _size_when_read(path: Path, metadata: pq.FileMetaData, room: float) -> int:
    """About how many bytes the values take. A string that repeats is stored once, and read once for each row."""
    size, repeated = 0, set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            size += max(8 * chunk.num_values, chunk.total_uncompressed_size)
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                repeated.add(chunk.path_in_schema)
    if size < room and repeated:
        with pq.ParquetFile(path, read_dictionary=list(repeated)) as file:
            for batch in file.iter_batches(columns=list(repeated)):
                size += sum(map(_string_bytes, batch.columns))
    return size


def _string_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_string_bytes, cells.flatten()))
    return _string_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes
