"""Printing tables: results to stdout in any format, notes to stderr."""

import sys
from collections.abc import Sequence

from slbench.report.exports import export
from slbench.report.table import Table, printable


def print_tables(tables: Sequence[Table], format: str = "table") -> None:
    if format == "table":
        from slbench.report.terminal import draw

        draw(tables)
    else:
        sys.stdout.write(export(tables, format))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)
