"""Brings the database up to date with a survey. Bundles are read and verified between brief connections."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from slbench.board import rows
from slbench.board.board import Board
from slbench.board.database import Connection, Row, connect, insert, literal, storable
from slbench.board.parallel import spread
from slbench.board.ranked import Vouched, rank_board, read_contenders
from slbench.board.records import Records, read_records
from slbench.board.snapshot import PublicEntry, read_snapshot
from slbench.board.store import PUBLIC, Survey, key
from slbench.bundle.files import read_manifest
from slbench.bundle.layout import digest, slug
from slbench.bundle.verification import verify
from slbench.errors import InputError, one_line
from slbench.registry import Suite

BATCH = 50
_REASONS_SHOWN = 3

Loaded = tuple[Row, list[tuple[str, Row]]]


def load(survey: Survey) -> None:
    board = storable(key(survey.board))
    if survey.board:
        loaders, vouched, problems = _plan_board(survey.board, survey.bundles)
    else:
        loaders = {digest(str(path), stamp): partial(_run, path) for path, stamp in survey.bundles.items()}
        vouched, problems = None, {}
    loaders = {digest(board, identity)[:16]: loader for identity, loader in loaders.items()}

    with connect() as connection:
        new = sorted(loaders.keys() - _known(connection, board))
    with closing(spread([loaders[run] for run in new])) as loaded:
        for start in range(0, len(new), BATCH):
            if survey.board and len(new) > BATCH:
                print(f"Verifying submissions: {start} of {len(new)}", file=sys.stderr)
            _write(board, {run: next(loaded) for run in new[start : start + BATCH]})

    standings: list[Row] = []
    if vouched:
        with connect() as connection:
            if loaders.keys() - _known(connection, board):
                return  # another process saw other files, so the caller will survey again
            contenders = [c for c in read_contenders(connection, board) if c.run in loaders]
        standings, lapsed = rank_board(contenders, vouched)
        problems |= {f"records.json: {suite}": reason for suite, reason in lapsed.items()}

    with connect(write=True) as connection:
        if loaders.keys() - _known(connection, board):
            return
        forget(connection, board, keep=loaders)
        insert(connection, "standings", [row | {"board": board} for row in standings])
        found = [{"board": board, "path": storable(p), "problem": storable(r)} for p, r in problems.items()]
        insert(connection, "board_problems", found)
        _stamp(connection, board, survey.stamp)


def forget(connection: Connection, board: str, keep: Collection[str]) -> None:
    """Drop a board's rankings, and its runs but for `keep`."""
    if gone := ", ".join(map(literal, _known(connection, board).difference(keep))):
        for table in ("runs", *rows.TABLES):
            connection.execute(f"DELETE FROM {table} WHERE run IN ({gone})")
    for table in ("standings", "board_problems"):
        connection.execute(f"DELETE FROM {table} WHERE board = {literal(board)}")


def _plan_board(
    board: Board, bundles: Mapping[Path, str]
) -> tuple[dict[str, Callable[[], Loaded]], Vouched, dict[str, str]]:
    suites, bad_suites = board.suites()
    problems = {f"suites/{path.name}": reason for path, reason in bad_suites.items()}
    try:
        records = read_records(board)
    except InputError as error:
        records, problems[board.records.name] = Records(), str(error)
    public_records, public = read_snapshot(board.snapshot) if board.snapshot else (Records(), [])

    # A submission is verified again when its suite changes.
    by_folder = {slug(label): suite for label, suite in suites.items()}
    loaders: dict[str, Callable[[], Loaded]] = {
        digest(str(path), stamp, by_folder.get(path.parent.name)): partial(_submission, path, board, suites)
        for path, stamp in bundles.items()
    }
    loaders |= {digest(entry.bundle): partial(_public, entry) for entry in public}
    return loaders, Vouched.by(records, public_records, suites), problems


def _run(folder: Path) -> Loaded:
    def read() -> Loaded:
        manifest = read_manifest(folder)
        return rows.describe(manifest), list(rows.details(manifest, {}))

    return _alone(read, {"origin": "run", "path": storable(folder), "entry": storable(folder.name)})


def _submission(folder: Path, board: Board, suites: Mapping[str, Suite]) -> Loaded:
    def read() -> Loaded:
        checked = verify(folder, suites)
        if not checked.manifest:
            more = len(checked.reasons) - _REASONS_SHOWN
            raise InputError(" ".join([*checked.reasons[:_REASONS_SHOWN], *[f"({more} more)"] * (more > 0)]))
        row = {"bundle": checked.hash} | rows.describe(checked.manifest)
        return row, list(rows.details(checked.manifest, checked.draws))

    path = folder.relative_to(board.folder).as_posix()
    return _alone(read, {"origin": "board", "path": storable(path), "entry": storable(folder.name)})


def _alone(read: Callable[[], Loaded], place: Row) -> Loaded:
    """Whatever goes wrong with a bundle becomes its problem, and not the board's."""
    try:
        row, details = read()
    except Exception as error:
        return place | {"problem": storable(one_line(error))}, []
    return place | row, details


def _public(entry: PublicEntry) -> Loaded:
    row = {"origin": PUBLIC, "entry": entry.entry, "bundle": entry.bundle}
    return row | rows.describe(entry.manifest), list(rows.details(entry.manifest, entry.draws))


def _write(board: str, loaded: Mapping[str, Loaded]) -> None:
    with connect(write=True) as connection:
        tables = defaultdict(list)
        for run in sorted(loaded.keys() - _known(connection, board)):
            row, details = loaded[run]
            for table, detail in [("runs", row | {"board": board}), *details]:
                tables[table].append(detail | {"run": run})
        for table, new in tables.items():
            insert(connection, table, new)
        _stamp(connection, board, "loading")


def _known(connection: Connection, board: str) -> set[str]:
    return {
        run
        for (run,) in connection.execute(f"SELECT run FROM runs WHERE board = {literal(board)}").fetchall()
    }


def _stamp(connection: Connection, board: str, stamp: str) -> None:
    connection.execute(f"DELETE FROM boards WHERE board = {literal(board)}")
    connection.execute(f"INSERT INTO boards VALUES ({literal(board)}, {literal(stamp)})")
