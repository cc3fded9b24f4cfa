"""Which version of the reading a suite's datasets get: a stored suite keeps its rows and folds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from slbench.board.board import DEFAULT, Board
from slbench.bundle.bundle import read_manifest
from slbench.bundle.layout import slug
from slbench.bundle.schema import Cell
from slbench.data.fingerprint import frame_fingerprint
from slbench.errors import InputError
from slbench.registry import REGISTRY, Member, Suite
from slbench.tables import READING

if TYPE_CHECKING:
    from slbench.study.sources import Problem

_NAMES_SHOWN = 3


def stored_cells(suite: Suite, board: Board | None) -> list[Cell]:
    """Those of the suite's entries on `board`, or else on the board that holds its file, or the default one."""
    if suite.path.is_relative_to(REGISTRY):  # its pins say it all
        return []
    folder = suite.path.resolve().parent
    holder = Board(folder.parent) if folder.name == "suites" else None
    for place in filter(None, (board, holder) if board else (holder, Board(DEFAULT))):
        cells: list[Cell] = []
        for entry in place.submissions():
            if entry.parent.name == slug(suite.label):
                with suppress(InputError):  # `verify` and `leaderboard` report a broken entry
                    cells += read_manifest(entry).cells
        if cells:
            return cells
    return []


def as_stored(
    read: Callable[[int], "Problem"], member: Member, cells: Sequence[Cell]
) -> tuple["Problem", bool]:
    """The dataset by the newest version that gives what is stored for it, and whether today's gives another.

    Entries count before pins, since they record their version: fingerprints alone can't tell a column of
    categories from one of free text. Where no version gives what is stored, the data has changed, and is new.
    """
    if member.reading is not None:
        return read(member.reading), False
    entries = {
        (cell.reading, fingerprints)
        for cell in cells
        if cell.dataset == member.name
        and member.allows(fingerprints := (cell.data_fingerprint, cell.folds_fingerprint))
    }
    if not entries and not any(member.pins):
        return read(READING), False

    def is_stored(version: int, problem: "Problem") -> bool:
        return (version, problem.fingerprints) in entries if entries else member.allows(problem.fingerprints)

    today: Problem | InputError
    try:
        if is_stored(READING, today := read(READING)):
            return today, False
    except InputError as error:
        today = error
    for version in range(READING - 1, 0, -1):
        with suppress(InputError):
            if is_stored(version, older := read(version)):
                if isinstance(today, InputError) or _conditions(today) != _conditions(older):
                    return older, True
                break
    if isinstance(today, InputError):
        raise today
    return today, False


def _conditions(problem: "Problem") -> tuple[str, ...]:
    return *problem.fingerprints, frame_fingerprint(problem.data.frame), problem.metric


def outdated_note(suite: Suite, members: Sequence[Member]) -> str:
    names = ", ".join(member.name for member in members[:_NAMES_SHOWN])
    if len(members) > _NAMES_SHOWN:
        names += f" and {len(members) - _NAMES_SHOWN} more"
    unpin = " and remove its fingerprints" if any(any(member.pins) for member in members) else ""
    return (
        f"{suite.label} keeps its stored rows and folds, though today's rules would change or refuse {names}. "
        f"To apply them, give a copy of the suite a higher version{unpin}."
    )
