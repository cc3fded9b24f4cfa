"""Run a whole suite, and put the results on a board."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slbench.cli import run_options
from slbench.cli.board_options import add_board
from slbench.report.output import note


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="+", metavar="REP", help="representations; each becomes one entry")
    parser.add_argument("--suite", required=True, metavar="NAME|FILE", help="see slbench list suites")
    add_board(parser)
    run_options.add_extra_heads(parser)
    parser.add_argument("--author", metavar="A", help="default: git's user.name")
    parser.add_argument(
        "--encoder-training", metavar="TEXT", help="any training that the encoder had on the suite's data"
    )
    parser.add_argument("--replace", action="store_true", help="overwrite entries of the same name")
    run_options.add_compute(parser)


def main(args: Namespace) -> int:
    from slbench.api.submit import submit
    from slbench.registry import find_suite
    from slbench.report.leaderboard import print_standing
    from slbench.results.board import Board
    from slbench.results.rules import encoders

    names = ("board", "author", "encoder_training", "replace", "with_heads", *run_options.COMPUTE)
    report = submit(args.specs, args.suite, **run_options.given(args, *names))
    report.show()
    if report.submissions:
        board = Board.at(args.board)
        suite = find_suite(args.suite, board.folder)
        print()
        print_standing(board, suite, report.submissions)
        if not args.encoder_training and any(encoders(bundle.manifest) for bundle in report.bundles):
            note(
                "The encoder's training is recorded as not stated. To state it, add --encoder-training and --replace."
            )
        _next_steps(report.submissions, suite.name, args.board)
    if not report.complete:
        note("What is incomplete was not submitted. Running again repeats only what failed.")
    return 0 if report.complete else 1


def _next_steps(folders: list[Path], suite: str, board: str | None) -> None:
    paths = [
        os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else str(folder) for folder in folders
    ]
    note("")
    for path in paths:
        note(f"Wrote {path}")
    if board is None:
        note("To publish it, open a pull request from your fork of slbench:")
    else:
        note("If the board is kept in git, open a pull request from its checkout:")
    note(f"  git switch -c {shlex.quote(f'{suite}-{folders[0].name}')}")
    note(f"  git add {shlex.join(paths)}")
    note(f'  git commit -m "Submit to {suite}" && git push -u origin HEAD')
    note("  gh pr create --fill")
