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
    from slbench.bundle.verification import Verification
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
    from slbench.board.board import Board
    from slbench.board.maintenance import record_reference
    from slbench.board.parallel import spread
    from slbench.board.targets import board_problems, find_targets
    from slbench.bundle import verification

    if not 0 <= args.tolerance < 1:
        raise InputError("--tolerance takes a difference in score, from 0 up to 1.")
    targets, boards = find_targets([Path(path) for path in args.paths], Board.existing(args.board))
    if args.make_reference and not (args.paths and len(targets) == 1 and targets[0].is_on_board):
        raise InputError("--make-reference takes the path of one submission on a board.")

    passed: dict[Board, set[str]] = {}
    failures = 0
    suites = {board: board.suites()[0] for board in {target.board for target in targets}}
    verifications = spread(
        [partial(verification.verify, target.folder, suites[target.board]) for target in targets]
    )
    for target, checked in zip(targets, verifications, strict=True):
        state, reasons = "consistent" if checked.manifest else "FAILED", checked.reasons
        if checked.manifest:
            passed.setdefault(target.board, set()).add(checked.hash)
            if args.rerun:
                suite = suites[target.board][checked.manifest.suite or ""]
                state, reasons = _rerun(
                    checked, suite, target.board if target.is_on_board else None, args.tolerance
                )
        _report(state, target.folder, reasons)
        failures += bool(reasons)
        if args.make_reference and not reasons:
            record_reference(target.board, checked)
            note(f"Recorded as the reference in {target.board.records}.")

    problems = {
        path: r for board in boards for path, r in board_problems(board, passed.get(board, ())).items()
    }
    for path, reason in problems.items():
        _report("FAILED", path, [reason])
    note(f"{counted(len(targets), 'submission')} checked, {failures} failed.")
    return int(bool(failures or problems))


def _rerun(
    checked: "Verification", suite: "Suite", board: "Board | None", tolerance: float
) -> tuple[str, list[str]]:
    from slbench.board.maintenance import record_reproduction
    from slbench.board.rerun import check_rerunnable, largest_difference
    from slbench.study.api import run_again

    manifest = checked.manifest
    assert manifest
    try:
        check_rerunnable(manifest)
        largest, where = largest_difference(manifest, run_again(manifest, suite))
    except InputError as error:
        return "NOT RERUN", [str(error)]
    if board:
        record_reproduction(board, checked, tolerance, largest)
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
