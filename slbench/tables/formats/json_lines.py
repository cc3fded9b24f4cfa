"""JSON Lines, or one JSON array of records."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import limits
from slbench.tables.cells import PADDING, numbers_as_floats, with_spark_vectors
from slbench.tables.formats import ReadOptions
from slbench.tables.formats.decoding import Text, decode
from slbench.tables.origin import Origin


def read_json_lines(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A row for each record. Nested objects give columns named like `user.age`."""
    text = decode(path, options)
    numbers: list[int] = []
    columns: dict[str, list[Any]] = {}
    for row, (number, record) in enumerate(_records(text)):
        if not isinstance(record, dict):
            raise InputError(f'Record {number:,} is not an object. Write each row like {{"name": "value"}}.')
        numbers.append(number)
        for name, cell in _flat(record).items():
            if (cells := columns.get(name)) is None or row % 1000 == 0:
                cells = columns.setdefault(name, [])
                limits.check_shape(row + 1, len(columns))
                limits.check_growth(8 * (row + 1) * len(columns), options.room)
            if len(cells) < row:
                cells.extend([None] * (row - len(cells)))
            cells.append(cell)
    table = pd.DataFrame({name: _typed(cells, len(numbers)) for name, cells in columns.items()}, copy=False)
    if options.version >= 2:
        table = with_spark_vectors(table, options)
    return Origin(tuple(text.notes), ".", np.array(numbers, dtype=int)).attach(table)


def _records(text: Text) -> Iterator[tuple[int, Any]]:
    lines = (line.strip(PADDING) for line in text.lines())
    numbered = (
        (n, line) for n, line in enumerate(lines, 1) if line and not line.startswith(("//", "#", "```"))
    )
    number = 0
    try:
        first = next(numbered, None)
        if first and first[1].startswith("["):
            yield from enumerate(json.loads(text.utf8), 1)
        elif first:
            for number, line in chain([first], numbered):
                yield number, json.loads(line.rstrip(","))
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {number or error.lineno:,} is not valid JSON ({error.msg}, at character {error.colno}). "
            "Write one complete object on each line."
        ) from None


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for name, cell in record.items():
        if isinstance(cell, dict):
            flat |= {f"{name}.{key}": value for key, value in _flat(cell).items()}
        else:
            flat[name] = cell
    return flat


def _typed(cells: list[Any], rows: int) -> pd.Series:
    return numbers_as_floats(pd.Series(cells + [None] * (rows - len(cells)), dtype=object))
