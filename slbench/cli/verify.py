"""The verify command."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from slbench.cli import options
from slbench.errors import InputError
from slbench.report.output import note
from slbench.report.table import printable
from slbench.wording import counted

if TYPE_CHECKING:
    from slbench.board.board import Board
    from slbench.board.entry import Entry
    from slbench.registry import Suite

TOLERANCE = 0.01
_REASONS_SHOWN = 20


def configure_verify(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="submissions or a board (default: the board)"
    )
    options.add_board(parser)
    upkeep = parser.add_argument_group("for the board's maintainer")
    upkeep.add_argument(
        "--rerun", action="store_true", help="run each again, and record those that reproduce"
    )
    upkeep.add_argument(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="X",
        help=f"how far any head's score may move in a rerun (default: {TOLERANCE})",
    )
    upkeep.add_argument("--make-reference", action="store_true", help="record PATH as its suite's reference")


def verify(args: Namespace) -> int:
    """Check that submissions are consistent, and with --rerun that they reproduce."""
    from slbench.board.board import Board, find_submissions
    from slbench.board.entry import Entry, spread, verify_submission
    from slbench.board.records import board_faults, record_reference

    if not 0 <= args.tolerance < 1:
        raise InputError("--tolerance takes a difference in score, from 0 up to 1.")
    found, boards = find_submissions([Path(path) for path in args.paths], Board.existing(args.board))
    if args.make_reference and not (
        args.paths and [board.holds(folder) for folder, board in found] == [True]
    ):
        raise InputError("--make-reference takes the path of one submission on a board.")

    passed: dict[Board, set[tuple[str, str]]] = {}
    failures = 0
    suites = {board: board.suites()[0] for board in {board for _, board in found}}
    checked = spread([partial(verify_submission, folder, suites[board]) for folder, board in found])
    for (folder, board), entry in zip(found, checked, strict=True):
        if not isinstance(entry, Entry):
            _report("FAILED", folder, entry)
            failures += 1
            continue
        passed.setdefault(board, set()).add((entry.suite, entry.hash))
        reasons: list[str] = []
        state = entry.state
        if args.rerun:
            keeper = board if board.holds(folder) else None
            state, reasons = _rerun(entry, suites[board][entry.suite], keeper, args.tolerance)
        _report(state, folder, reasons)
        if reasons:
            failures += 1
        elif args.make_reference:
            record_reference(board, entry)
            note(f"Recorded as the reference in {board.records}.")

    faults = {path: r for board in boards for path, r in board_faults(board, passed.get(board, ())).items()}
    for path, reason in faults.items():
        _report("FAILED", path, [reason])
    note(f"{counted(len(found), 'submission')} checked, {failures} failed.")
    return 1 if failures or faults else 0


def _rerun(entry: "Entry", suite: "Suite", board: "Board | None", tolerance: float) -> tuple[str, list[str]]:
    from slbench.board.comparison import check_rerunnable, largest_difference
    from slbench.board.records import record_reproduction
    from slbench.study.api import run_again

    manifest = entry.manifest
    try:
        check_rerunnable(manifest)
        largest, where = largest_difference(manifest, run_again(manifest, suite))
    except InputError as error:
        return "NOT RERUN", [str(error)]
    if board:
        record_reproduction(board, entry, tolerance, largest)
    if largest > tolerance:
        return "DIFFERS", [f"{where} moved by {largest:.4g}, and the tolerance is {tolerance}."]
    return "reproduced", []


def _report(state: str, path: Path, reasons: list[str]) -> None:

    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    print(f"{state:<11}{printable(str(shown))}", flush=True)
    for reason in reasons[:_REASONS_SHOWN]:
        print(f"  - {printable(reason)}")
    if len(reasons) > _REASONS_SHOWN:
        print(f"  - and {len(reasons) - _REASONS_SHOWN} more")
