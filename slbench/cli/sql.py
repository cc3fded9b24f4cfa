"""Query runs and boards with read-only SQL."""

from argparse import ArgumentParser, Namespace
from decimal import Decimal
from typing import Any

from slbench.cli.board_options import add_board, add_format

TOP = 200


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help='one DuckDB query; "SHOW TABLES" lists what there is')
    add_board(parser)
    add_format(parser)


def main(args: Namespace) -> int:
    from slbench.board.board import Board
    from slbench.board.query import query
    from slbench.report.output import print_tables
    from slbench.report.table import Column, Table

    limit = TOP + 1 if args.format == "table" else None
    names, rows = query(args.query, Board.existing(args.board), limit)
    kept = rows[:TOP] if limit else rows
    notes = [f"The first {TOP} rows. --format csv gives all."] * (len(kept) < len(rows))
    # A join repeats names, and an export needs a key for each column.
    keys = [f"{name}:{at}" if name in names[:at] else name for at, name in enumerate(names)]
    columns = [Column(key, number=".6g") for key in keys]
    print_tables([Table(columns, [[*map(_plain, row)] for row in kept], notes=notes)], args.format)
    return 0


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, bytes):
        return f"{len(value):,} bytes"
    return value if value is None or isinstance(value, str | int | float) else str(value)
