"""A file, or `(X, y)` from Python, as a table."""

import math
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.errors import InputError, one_line
from slbench.plugin.components import Roles
from slbench.tables import READING, limits
from slbench.tables.formats import ReadOptions
from slbench.tables.formats.decoding import COMPRESSIONS
from slbench.tables.origin import FOLDER_KEY
from slbench.wording import shown

# Each reader is imported on use, with its library.
_READERS = {
    "parquet:read_parquet": (".parquet", ".pq"),
    "json_lines:read_json_lines": (".jsonl", ".ndjson", ".json"),
    "workbook:read_workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "weka:read_arff": (".arff",),
}
_NOT_TABLES = (
    ".zip",
    ".xz",
    ".tar",
    ".npy",
    ".npz",
    ".pkl",
    ".pickle",
    ".feather",
    ".pdf",
    ".docx",
    ".numbers",
)


def read_table(
    path: Path,
    *,
    version: int = READING,
    encoding: str | None = None,
    no_header: bool = False,
    plain: bool = False,
    as_text: bool = False,
) -> pd.DataFrame:
    """One row for each data row of a CSV, TSV, Parquet, JSON Lines, Excel or ARFF file.

    Args:
        version: Of the rules. Stored suites keep theirs.
        encoding: Of a text format. Without it the bytes must tell.
        no_header: The first row of a CSV file or workbook is data, and its columns are 1, 2, …
        plain: Every row below the first is data. No titles, units or footnotes are looked for.
        as_text: The cells of a CSV file or workbook stay strings, so that none depends on another.
    """
    path = Path(path)
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    reader = next(
        (name for name, suffixes in _READERS.items() if suffix in suffixes), "delimited:read_delimited"
    )
    module, function = reader.split(":")
    read = getattr(import_module(f"slbench.tables.formats.{module}"), function)
    try:
        if not path.is_file():
            raise InputError(
                "It is a folder. Name a file in it." if path.is_dir() else "There is no such file."
            )
        if suffix in _NOT_TABLES:
            raise InputError("Save the table as CSV, TSV, Parquet, JSON Lines, xlsx or ARFF.")
        if not (size := path.stat().st_size):
            raise InputError("It is empty.")
        limits.check_bytes(size, limits.MAX_BYTES)
        room = limits.room_for(size) if version >= 2 else math.inf
        table = read(path, ReadOptions(version, encoding, no_header, plain, as_text, room))
        if table.empty:
            raise InputError("It has no rows of data.")
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f'Cannot read "{shown(path.name, 60)}". {shown(one_line(error), 400)}') from error
    table.attrs[FOLDER_KEY] = str(path.parent)
    return table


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
