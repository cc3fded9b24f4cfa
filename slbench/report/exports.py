"""Tables as CSV, JSON, Markdown and booktabs LaTeX."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from slbench.report.latex import latex_number, latex_text, tabular
from slbench.report.table import Bounded, Spread, Table, printable


def export(tables: Sequence[Table], format: str) -> str:
    """The tables as one document. In CSV and JSON their rows make one list."""
    if format in ("markdown", "latex"):
        return "\n".join(map(_markdown if format == "markdown" else _latex, tables))
    rows = [row for table in tables for row in records(table)]
    if format == "json":
        return json.dumps(rows, indent=2) + "\n"
    return _csv(rows, [key for table in tables for key in _fields(table)])


def records(table: Table) -> list[dict[str, Any]]:
    """The rows as flat mappings, all with the same keys."""
    fields = _fields(table)
    return [{key: _part(row[at], part) for key, (at, part) in fields.items()} for row in table.rows]


def _fields(table: Table) -> dict[str, tuple[int, str]]:
    fields: dict[str, tuple[int, str]] = {}
    for at, column in enumerate(table.columns):
        if not column.display_only:
            compound = (row[at] for row in table.rows)
            parts = next((v._fields for v in compound if isinstance(v, Spread | Bounded)), ("value",))
            fields |= {column.key if p == "value" else f"{column.key}_{p}": (at, p) for p in parts}
    return fields


def _part(value: Any, part: str) -> Any:
    value = getattr(value, part, value if part == "value" else None)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _csv(rows: list[dict[str, Any]], keys: list[str]) -> str:
    keys = list(dict.fromkeys(keys))
    text = io.StringIO()
    lines: list[list[Any]] = [keys, *([row.get(key) for key in keys] for row in rows)] if keys else []
    csv.writer(text, lineterminator="\n").writerows(map(no_formula, line) for line in lines)
    return text.getvalue()


def no_formula(value: Any) -> Any:
    """A spreadsheet runs a cell that starts with one of =+-@, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(tuple("=+-@")) else text


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("s3m|pca[n=8] <b>"))
    s3m\|pca\[n=8\] &lt;b&gt;
    """
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$#]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _cells(table: Table, escape: Callable[[str], str], numeric: Callable[[str], str], bold: str) -> list:
    """The headings, then the rows, escaped."""
    shown = table.displayed()
    lines = [[escape(table.columns[at].heading) for at in shown]]
    for row, values in enumerate(table.rows):
        texts = {
            at: (escape if isinstance(values[at], str) else numeric)(table.text(row, at)) for at in shown
        }
        lines.append([bold % text if (row, at) in table.bold else text for at, text in texts.items()])
    return lines


def _markdown(table: Table) -> str:
    headings, *rows = _cells(table, markdown_text, str, "**%s**")
    rule = ["--:" if table.is_numeric(at) else ":--" for at in table.displayed()]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *rows))
    title = [f"## {markdown_text(table.title)}"] if table.title else []
    return "\n\n".join([*title, grid, *map(markdown_text, table.notes)]) + "\n"


def _latex(table: Table) -> str:
    cells = _cells(table, latex_text, latex_number, r"\textbf{%s}")
    alignment = "".join("r" if table.is_numeric(at) else "l" for at in table.displayed())
    return tabular(cells, alignment, [table.title, *table.notes])
