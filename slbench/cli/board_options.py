"""Options that the commands over results share."""

from argparse import ArgumentParser

from slbench.report.table import FORMATS


def add_board(parser: ArgumentParser) -> None:
    parser.add_argument("--board", metavar="DIR", help="the board's folder (default: ./leaderboard)")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="how to print (default: table)")
