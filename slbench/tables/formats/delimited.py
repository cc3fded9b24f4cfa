"""CSV and its relatives."""

import csv
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables.formats import ReadOptions
from slbench.tables.formats.decoding import Text, decode
from slbench.tables.formats.grid import Grid, table_in
from slbench.tables.numbers import is_number

# A tie goes to the first: commas are the likeliest to stand inside cells.
_SEPARATORS = "\t;|,"
_LONGEST_CELL = 10**8


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    text = decode(path, options)
    previous = csv.field_size_limit(_LONGEST_CELL)
    try:
        separator = _separator(text, starts_with_header=options.plain and not options.no_header)
        grid = _grid(text, separator)
    finally:
        csv.field_size_limit(previous)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return table_in(grid, text.notes, options, usual_mark=None if separator == ";" else ".")


def _reader(text: Text, separator: str, **dialect: Any) -> Any:
    return csv.reader(text.lines(), delimiter=separator, skipinitialspace=True, **dialect)


def _separator(text: Text, starts_with_header: bool) -> str:
    header, *rest = [line.strip() for line in islice(text.lines(), 100)] or [""]
    if starts_with_header:
        # A few new rows may be short or full of other separators, so the header comes first.
        splitting = [mark for mark in _SEPARATORS if len(next(filter(any, _reader(text, mark)), [])) > 1]
        if splitting:
            return max(splitting, key=lambda separator: _regularity(text, separator))
        return ";" if is_number(pd.Series(filter(None, rest), dtype="str")).any() else ","
    if "," not in header and any(rest) and is_number(pd.Series(filter(None, rest), dtype="str")).all():
        return ";"  # One column of numbers, whose commas separate nothing.
    regularity = {separator: _regularity(text, separator) for separator in _SEPARATORS}
    return max(regularity, key=regularity.__getitem__) if any(regularity.values()) else ","


def _regularity(text: Text, separator: str) -> float:
    """The share of the first rows that have the commonest number of cells, or 0 if most have one."""
    reader = _reader(text, separator)
    rows = list(islice(reader, 100))
    widths = Counter(len(row) for row in rows if any(row))
    # A wrong separator within quotes makes the closing quote open a cell, which swallows the file.
    swallowed = len(rows) == 1 < reader.line_num and rows[0][-1].endswith("\n")
    if 2 * widths[1] >= widths.total() or swallowed:
        return 0
    return max(count for width, count in widths.items() if width > 1) / widths.total()


def _grid(text: Text, separator: str) -> Grid:
    """Quotes are checked strictly, since a stray one would swallow the rows after it."""
    reader = _reader(text, separator, strict=True)
    quoted = None
    with suppress(csv.Error):
        quoted = Grid(reader)
        # In TSV, a cell of several lines may be whole rows between two stray quotes.
        if separator != "\t" or reader.line_num == len(quoted.widths):
            return quoted
    # Databases escape quotes with backslashes, and many TSV files have no quoting at all.
    escaped: list[dict[str, Any]] = [{"escapechar": "\\"}] if b'\\"' in text.utf8 else []
    for dialect in [*escaped, {"quoting": csv.QUOTE_NONE}]:
        with suppress(csv.Error):
            grid = Grid(_reader(text, separator, strict=True, **dialect))
            used = np.flatnonzero(grid.filled)
            if np.ptp(grid.widths[used]) == 0 and not any(name[:1] == '"' for name in grid.row(used[0])):
                return grid
    if quoted:
        return quoted
    if reader.line_num == 1 and '" "' in text.lines().readline():
        raise InputError("Its cells are separated by spaces. Save it with commas or tabs.")
    raise InputError(
        f"A double quote on or before line {reader.line_num:,} is not closed where its cell ends. "
        'Close it, and write a quote within a cell as "".'
    )
