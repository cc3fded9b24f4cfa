"""Show one entry, kept run or bundle in full."""

from argparse import ArgumentParser, Namespace

from slbench.cli.board_options import add_board, add_format
from slbench.errors import unknown


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("entry", metavar="ENTRY", help="a spec, SUITE/SPEC, a kept run, or a bundle's path")
    parser.add_argument("--dataset", metavar="D", help="fold scores, chosen candidates and diagnostics on D")
    parser.add_argument("--suite", help="look in this suite only")
    add_board(parser)
    add_format(parser)


def main(args: Namespace) -> int:
    from slbench.board.board import Board
    from slbench.board.entries import find_entry
    from slbench.report import entry as report
    from slbench.report.output import print_tables

    entry = find_entry(args.entry, Board.existing(args.board), args.suite)
    manifest = entry.manifest()
    cells = [cell for cell in manifest.cells if args.dataset in (None, cell.dataset)]
    if not cells:
        raise unknown("dataset", args.dataset, [cell.dataset for cell in manifest.cells])
    if args.format == "json":
        print(manifest.model_copy(update={"cells": cells}).model_dump_json(indent=2, ensure_ascii=True))
    elif args.format == "csv":
        print_tables([report.folds_table(cells)], "csv")
    else:
        details = report.detail_tables(cells[0]) if len(cells) == 1 else [report.means_table(cells)]
        about = report.about_table(manifest, entry.address, entry.state)
        print_tables([about, report.cells_table(cells), *details], args.format)
    return 0
