"""Compare entries dataset by dataset, with paired differences from a baseline."""

from argparse import ArgumentParser, Namespace

from slbench.cli.board_options import add_board, add_format


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("entries", nargs="+", metavar="ENTRY", help="a spec, a kept run, or a bundle's path")
    parser.add_argument("--baseline", metavar="ENTRY", help="what differences are from (default: the first)")
    parser.add_argument("--side", choices=("linear", "nonlinear"), default="linear", help="whose best score")
    parser.add_argument("--suite", help="look in this suite only")
    add_board(parser)
    add_format(parser)


def main(args: Namespace) -> int:
    from slbench.board.board import Board
    from slbench.board.comparison import compare, line_ups
    from slbench.board.entries import find_entries
    from slbench.report.comparison import comparison_records, comparison_tables
    from slbench.report.output import print_tables

    board = Board.existing(args.board)
    names = [args.baseline or args.entries[0], *args.entries]
    tables = []
    for entries in line_ups([find_entries(name, board, args.suite) for name in names]):
        comparison = compare(list(dict.fromkeys(entries)), args.side)
        for_programs = args.format in ("csv", "json")
        tables += [comparison_records(comparison)] if for_programs else comparison_tables(comparison)
    print_tables(tables, args.format)
    return 0
