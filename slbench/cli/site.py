"""Write a board as a static site that works offline."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slbench.cli.board_options import add_board


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write it in")
    add_board(parser)


def main(args: Namespace) -> int:
    from slbench.board.board import Board
    from slbench.report.leaderboard import report_problems
    from slbench.report.output import note
    from slbench.report.site.build import write_site
    from slbench.report.table import counted

    out = args.out.expanduser()
    found = write_site(Board.existing(args.board), out)
    report_problems(found.problems)
    entries = sum(len(ranking.standings) for ranking in found.rankings)
    note(f"Wrote a site of {counted(entries, 'entry', 'entries')}. Open {out / 'index.html'}")
    return 0
