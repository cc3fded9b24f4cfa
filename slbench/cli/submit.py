"""Run a whole suite, and put the results on a board."""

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
    from slbench.board.board import Board
    from slbench.bundle.verification import encoders
    from slbench.registry import find_suite
    from slbench.report.leaderboard import print_standing
    from slbench.study.api import submit

    names = ("board", "author", "encoder_training", "replace", "with_heads", *run_options.COMPUTE)
    report = submit(args.specs, args.suite, **run_options.given(args, *names))
    report.show()
    if report.submissions:
        board = Board.at(args.board)
        suite = find_suite(args.suite, board.folder)
        print()
        print_standing(board, suite, report.submissions)
        if not args.encoder_training and any(encoders(bundle.manifest) for bundle in report.bundles):
            note("The encoder's training is recorded as not stated; --encoder-training states it.")
        copied = [board.folder / "suites"] if args.suite.endswith(".toml") else []
        _next_steps(report.submissions, copied, suite.name, public=args.board is None)
    if not report.complete:
        note("What is incomplete was not submitted. Running again repeats only what failed.")
    return 0 if report.complete else 1


def _next_steps(folders: list[Path], others: list[Path], suite: str, public: bool) -> None:
    here = Path.cwd()
    paths = [
        str(path.relative_to(here) if path.is_relative_to(here) else path) for path in (*folders, *others)
    ]
    note("")
    for path in paths[: len(folders)]:
        note(f"Wrote {path}")
    where = "from your fork of slbench" if public else "if the board is kept in git"
    note(f"To publish, open a pull request {where}:")
    note(f"  git switch -c {shlex.quote(f'{suite}-{folders[0].name}')}")
    note(f"  git add {shlex.join(paths)}")
    note(f"  git commit -m {shlex.quote(f'Submit to {suite}')}")
    note("  gh pr create --fill")
