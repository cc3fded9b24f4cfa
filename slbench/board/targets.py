"""Which submissions `verify` is asked about, and what can be wrong with a board beside them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from slbench.board.board import Board
from slbench.board.records import LAPSED, read_records
from slbench.bundle.layout import MANIFEST
from slbench.errors import InputError


@dataclass(frozen=True)
class Target:
    """A submission's folder, and the board whose suites it is checked against."""

    folder: Path
    board: Board

    @property
    def is_on_board(self) -> bool:
        return self.folder.parent.parent == self.board.folder / "submissions"


def find_targets(paths: Sequence[Path], default: Board) -> tuple[list[Target], list[Board]]:
    """The submissions at, under or around the paths, and the boards that were named whole."""
    targets: list[Target] = []
    whole = [] if paths else [default]
    for path in paths:
        if not (path.exists() or path.is_symlink()):
            raise InputError(f"There is no {path}.")
        # A link at the end stays as it is, to be refused.
        path = path.parent.resolve() / path.name if path.is_symlink() else path.resolve()
        home = next((p.parent for p in (path, *path.parents[:3]) if p.name == "submissions"), None)
        if (path / "submissions").is_dir() and not home:
            whole.append(Board.at(path))
        elif home and (found := _around(path, Board(home))):
            targets += found
        elif (folder := path.parent if path.name == MANIFEST else path).joinpath(MANIFEST).exists():
            targets.append(Target(folder, default))
        elif not home:
            raise InputError(f"{path} is neither a submission nor a board.")
    targets += [Target(folder, board) for board in whole for folder in board.submissions()]
    return list(dict.fromkeys(targets)), whole


def _around(path: Path, board: Board) -> list[Target]:
    related = (f for f in board.submissions() if f.is_relative_to(path) or path.is_relative_to(f))
    return [Target(folder, board) for folder in related]


def board_problems(board: Board, consistent: Collection[str]) -> dict[Path, str]:
    """Broken suites and records, and references whose content hash is not among the `consistent`."""
    problems = board.suites()[1]
    try:
        records = read_records(board)
    except InputError as error:
        return problems | {board.records: str(error)}
    references = records.references.items() if records else ()
    lapsed = [LAPSED.format(own.entry, suite) for suite, own in references if own.bundle not in consistent]
    return problems | ({board.records: " ".join(lapsed)} if lapsed else {})
