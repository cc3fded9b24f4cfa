"""Finding an entry by what a user calls it: on a board, among the kept runs, or by its path."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from slbench.board import store
from slbench.board.board import Board, Place
from slbench.board.database import Connection, Row, literal, select
from slbench.board.rows import describe
from slbench.board.standings import check_suite, names_suite
from slbench.bundle.files import parse_manifest, read_bundle, read_manifest
from slbench.bundle.layout import MANIFEST, slug
from slbench.bundle.schema import Manifest
from slbench.bundle.scoring import score_cell
from slbench.errors import InputError, unknown
from slbench.plugin.spec import spelled
from slbench.registry import rules_of


@dataclass(frozen=True)
class Entry:
    """A bundle that was found. Only a board's have been verified, and only they have a `run`."""

    name: str
    representation: str
    suite: str | None
    conditions: str
    state: str = "not verified"
    folder: Path | None = None
    public: bool = False
    run: str | None = None
    board: Board | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        """A name that finds this entry alone."""
        return f"{self.suite}/{self.name}" if self.run else self.name

    def manifest(self) -> Manifest:
        if self.run:
            return read_manifests(self.board, [self.run])[self.run]
        return read_manifest(self.folder or Path())

    def draws(self) -> dict[str, Row]:
        """By dataset, each side's bootstrap replicates."""
        if self.run:
            query = f"SELECT dataset, linear, nonlinear FROM draws WHERE run = {literal(self.run)}"
            return {row["dataset"]: row for row in store.read(self.board, lambda db: select(db, query))}
        bundle = read_bundle(self.folder or Path())
        rules = rules_of(bundle.manifest.protocol)
        scored = [cell for cell in bundle.manifest.cells if cell.status == "complete"]
        try:
            return {
                c.dataset: score_cell(bundle.predictions[c.dataset], c.heads, c.metric, rules).draws
                for c in scored
            }
        except KeyError as error:
            raise InputError(f"{self.folder} has no predictions to score for {error}.") from error


def read_manifests(board: Place, runs: Sequence[str]) -> dict[str, Manifest]:
    """The manifests of a board's entries, by `Standing.run`. Public ones lack trials and diagnostics."""
    query = f"FROM manifests WHERE run IN ({', '.join(map(literal, ['', *runs]))})"
    rows = store.read(Board.at(board), lambda connection: select(connection, query))
    return {row["run"]: parse_manifest(row["manifest"]) for row in rows}


def find_entries(name: str, board: Board, suite: str | None = None) -> list[Entry]:
    """All that the name could mean: entries of the board, then kept runs from the newest back."""
    folder = Path(name).parent if Path(name).name == MANIFEST else Path(name)
    if _is_bundle(folder):
        about = describe(read_manifest(folder))
        return [Entry(name, about["representation"], about["suite"], about["conditions"], folder=folder)]

    known = [*store.read(board, lambda db: _on_board(db, board)), *store.read(None, _kept)]
    known = [entry for entry in known if suite is None or names_suite(suite, entry.suite or "")]
    prefix, _, rest = name.partition("/")
    spellings = {name, spelled(name), f"{prefix}/{spelled(rest)}"}
    found = [entry for entry in known if spellings & _names(entry)]
    if left_out := _left_out(name, board, suite):
        # No kept run or public entry may pass for it.
        if own := [entry for entry in found if entry.run and not entry.public]:
            return own
        runs = [entry.name for entry in found if not entry.run]
        instead = f" Submit it again with --replace, or name the kept run {runs[0]}." if runs else ""
        raise InputError(f"{left_out['path']} is left out: {left_out['problem']}{instead}")
    if found:
        return found
    if suite is not None:
        check_suite(board, suite)
    if not known:
        raise InputError(f'No entry "{name}": there are no results here yet. Name a board with --board.')
    raise unknown("entry", name, [entry.name if entry.run else entry.representation for entry in known])


def find_entry(name: str, board: Board, suite: str | None = None) -> Entry:
    """The board's own entry of this name, or else the newest run, or else the public entry."""
    found = find_entries(name, board, suite)
    own = [entry for entry in found if entry.run and not entry.public]
    if len(own) != 1 and (runs := [entry for entry in found if not entry.run]):
        return runs[0]
    if len(entries := own or found) > 1:
        raise InputError(
            f'"{name}" is in several suites. Choose from: {", ".join(e.address for e in entries)}.'
        )
    return entries[0]


def _left_out(name: str, board: Board, suite: str | None) -> Row | None:
    """A submission of this name that does not rank, with its `path` and `problem`."""
    query = f"FROM runs WHERE board = {literal(store.key(board))} AND problem IS NOT NULL ORDER BY path"
    prefix, _, rest = name.partition("/")
    labels = {slug(label): label for label in board.suites()[0]}
    for row in store.read(board, lambda db: select(db, query)):
        folder = Path(row["path"]).parent.name
        label = labels.get(folder, folder)
        specs = [name, rest] if names_suite(prefix, label) else [name]
        named = any(row["entry"] in (spec, slug(spelled(spec))) for spec in specs)
        if named and (suite is None or names_suite(suite, label)):
            return row
    return None


def _is_bundle(folder: Path) -> bool:
    try:
        return (folder / MANIFEST).exists()
    except OSError:  # a long spec is no path
        return False


def _names(entry: Entry) -> set[str]:
    own = {entry.name, entry.representation}
    suites = {entry.suite, entry.suite.rpartition("@")[0]} if entry.suite else set()
    return own | {f"{suite}/{name}" for suite in suites for name in own}


def _on_board(connection: Connection, board: Board) -> list[Entry]:
    query = f"""
        SELECT entry AS name, representation, suite, conditions, state, run, origin = 'public' AS public
        FROM leaderboard
        WHERE board = {literal(store.key(board))} ORDER BY suite, origin, position"""
    return [Entry(**row, board=board) for row in select(connection, query)]


def _kept(connection: Connection) -> list[Entry]:
    rows = select(
        connection, "FROM runs WHERE origin = 'run' AND problem IS NULL ORDER BY created DESC, entry"
    )
    return [
        Entry(row["entry"], row["representation"], row["suite"], row["conditions"], folder=Path(row["path"]))
        for row in rows
    ]
