"""ARFF: dense or sparse, with numbers, nominal values, strings and dates."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import arff
import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import limits
from slbench.tables.dates import moments
from slbench.tables.formats import ReadOptions
from slbench.tables.formats.decoding import Text, decode
from slbench.tables.origin import Origin
from slbench.wording import shown

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+("[^"]*"|'(?:\\.|[^'\\])*'|[^\s{]+)\s*(.*)""")
# A quote opens a string only where a value starts.
_BEFORE_COMMENT = re.compile(
    r"""(?:(?<![^\s,{])(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|[^%]|(?<![\s}'"])%)*+"""
)
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"},
    **{"EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z"},
}


def read_arff(path: Path, options: ReadOptions) -> pd.DataFrame:
    text = decode(path, options)
    lines = _Lines(text, comments_in_data=options.version >= 2)
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        rows = text.utf8.count(b"\n") - len(attributes)
        limits.check_shape(rows, len(attributes))
        limits.check_growth(8 * rows * len(attributes), options.room)
        numeric = np.array([kind == "NUMERIC" for _, kind in attributes])
        numbers, others = [], []
        while batch := list(islice(content["data"], 1 + 100_000 // len(attributes))):
            cells = np.array(batch, dtype=object)
            numbers.append(cells[:, numeric].astype(float))
            others.append(cells[:, ~numeric])
    except arff.ArffException as error:
        cause = error.message.replace("%d", str(lines.number), 1)
        raise InputError(f"It is not valid ARFF. {shown(cause, 200)}") from None
    if not numbers:
        return pd.DataFrame()
    number_columns, other_columns = iter(np.concatenate(numbers).T), iter(np.concatenate(others).T)
    columns = {}
    for position, (name, kind) in enumerate(attributes):
        cells = next(number_columns if numeric[position] else other_columns)
        if position in lines.date_formats:
            columns[name] = _dates(cells, lines.date_formats[position], name)
        elif isinstance(kind, list):
            columns[name] = pd.Series(cells, dtype="str").astype("category")
        else:
            columns[name] = pd.Series(cells, dtype="str" if kind == "STRING" else float)
    table = pd.DataFrame(columns)
    return Origin(tuple(text.notes), ".", np.arange(1, len(table) + 1)).attach(table)


class _Lines:
    """The lines, with types as liac-arff needs them: it knows no dates or comments at a line's end, and
    cuts an integer's decimals.
    """

    def __init__(self, text: Text, comments_in_data: bool) -> None:
        self.text = text
        self.comments_in_data = comments_in_data
        self.number = 0
        self.date_formats: dict[int, str] = {}

    def __iter__(self) -> Iterator[str]:
        position, in_data = 0, False
        for line in map(str.strip, self.text.lines()):
            self.number += 1
            if in_data:
                yield _without_comment(line) if self.comments_in_data else line
            elif attribute := _ATTRIBUTE.fullmatch(line):
                yield f"@attribute {attribute[1]} {self._kind(position, _without_comment(attribute[2]))}"
                position += 1
            else:
                in_data = line.lower().startswith("@data")
                yield "@relation table" if line.lower().startswith("@relation") else line

    def _kind(self, position: int, kind: str) -> str:
        if kind.lower().startswith("date"):
            self.date_formats[position] = kind[4:].strip()
        if kind.lower().startswith(("date", "string")):
            return "string"
        return "numeric" if kind.lower().startswith(("integer", "real", "numeric")) else kind


def _without_comment(line: str) -> str:
    """A % within quotes, or within a word such as 5%, starts no comment.

    >>> _without_comment("{5%, 'a % b'} % or {low, high}")
    "{5%, 'a % b'}"
    """
    kept = _BEFORE_COMMENT.match(line) if "%" in line else None
    return kept[0].rstrip() if kept else line


def _dates(cells: np.ndarray, java_format: str, name: str) -> pd.Series:
    if java_format[:1] in ("'", '"'):
        java_format = java_format[1:-1].replace("\\'", "'")
    fields = r"'([^']*)'|([A-Za-z])\2*"
    pattern = re.sub(fields, lambda field: field[1] or _JAVA_FIELDS.get(field[0], field[0]), java_format)
    text = pd.Series(cells, dtype="str")
    dates = moments(pd.to_datetime(text, format=pattern or "ISO8601", errors="coerce", utc=True))
    if len(wrong := text[dates.isna() & text.notna()]):
        expected = shown(java_format) or "2024-01-31"
        raise InputError(f'"{shown(wrong.iloc[0])}" in "{shown(name)}" is not a date like {expected}.')
    return dates
