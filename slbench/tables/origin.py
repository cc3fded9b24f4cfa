"""What reading a file found out, kept with its table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slbench.tables.cells import strings

_KEY = "slbench"
FOLDER_KEY = "slbench folder"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table's rows came from.

    Attributes:
        notes: Lines for the data summary.
        mark: The file's decimal mark, or None where nothing tells.
        rows: The number by which a user finds each row: a spreadsheet's for CSV and Excel files, and the line
            for JSON Lines. Other files, and data frames, count from 1.
        written: The cells, a line each, of columns whose numbers may be codes such as 1.1 and 1.10.
        folder: Where paths in its cells start from.
    """

    notes: tuple[str, ...]
    mark: str | None
    rows: np.ndarray
    written: Mapping[str, str] = field(default_factory=dict)
    folder: Path = Path()

    def as_written(self, column: pd.Series) -> pd.Series:
        """A column, indexed by position in the table, as strings if its numbers may be codes."""
        if (lines := self.written.get(str(column.name))) is None:
            return column
        return pd.Series(lines.split("\n"), dtype="str", name=column.name).loc[column.index]

    def take(self, table: pd.DataFrame, rows: np.ndarray, note: str) -> pd.DataFrame:
        """The table's rows at these positions, still with their numbers in the file, and a note on why."""
        part = table.iloc[rows]
        if isinstance(table.index, pd.RangeIndex) and table.index.name is None:
            part = part.reset_index(drop=True)
        for at in np.flatnonzero(part.dtypes == "category"):
            part.isetitem(at, part.iloc[:, at].cat.remove_unused_categories())
        written = {
            name: "\n".join(np.array(lines.split("\n"), object)[rows]) for name, lines in self.written.items()
        }
        return Origin((*self.notes, note), self.mark, self.rows[rows], written).attach(part)

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        # pandas copies attrs at every step and saves them as JSON, so the rows are kept as one short string.
        skipped = np.setdiff1d(np.arange(1, self.rows.max(initial=0)), self.rows, assume_unique=True)
        table.attrs[_KEY] = {
            "notes": list(self.notes),
            "mark": self.mark,
            "skipped": " ".join(map(str, skipped)),
            "written": dict(self.written),
        }
        return table

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Origin":
        kept = table.attrs.get(_KEY, {"notes": [], "mark": ".", "skipped": "", "written": {}})
        skipped = np.array(kept["skipped"].split(), dtype=np.int64)
        rows = np.setdiff1d(np.arange(1, len(table) + len(skipped) + 1), skipped, assume_unique=True)
        folder = Path(table.attrs.get(FOLDER_KEY, ""))
        return cls(tuple(kept["notes"]), kept["mark"], rows[: len(table)], kept["written"], folder)


def lines_of(cells: pd.Series) -> str:
    """A column as `Origin.written` holds it. Arrow joins it without making a Python string of each cell."""
    values = pa.chunked_array(pa.array(cells.fillna(""), pa.large_string())).combine_chunks()
    whole = pa.LargeListArray.from_arrays([0, len(values)], values)
    return pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_py()


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of several files in order, still with their codes as written."""
    if len(tables) == 1:
        return tables[0]
    whole, written = pd.concat(tables, ignore_index=True), {}
    origins = [Origin.of(table) for table in tables]
    for name in {name for origin in origins for name in origin.written}.intersection(*tables):
        parts = [
            strings(origin.as_written(table[name])) for origin, table in zip(origins, tables, strict=True)
        ]
        cells = pd.concat(parts, ignore_index=True)
        if whole[name].dtype.kind == "f":
            written[name] = lines_of(cells)
        else:  # another file has words in this column
            whole[name] = cells.where(whole[name].notna())
    return replace(Origin.of(whole), written=written).attach(whole)
