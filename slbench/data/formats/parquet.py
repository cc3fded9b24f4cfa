"""Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from slbench.data import limits
from slbench.data.cells import numbers_as_floats
from slbench.data.formats import ReadOptions
from slbench.data.names import unique_names


def read_parquet(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A saved index that has a name is a column. Nested records give columns named like `user.age`."""
    with pq.ParquetFile(path) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    while (flat := table.flatten()).schema.names != table.schema.names:
        table = flat
    table = table.select(
        [at for at, name in enumerate(table.schema.names) if not name.startswith("__index_level_")]
    )
    table = table.rename_columns(unique_names(table.schema.names))
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False, integer_object_nulls=True)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = numbers_as_floats(frame[name])
    return frame
