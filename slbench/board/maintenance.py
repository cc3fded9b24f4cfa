"""What only a board's maintainer does: record references and reproductions, and build the snapshot."""

from datetime import UTC, datetime

from slbench.board import store
from slbench.board.board import Board
from slbench.board.database import literal, select
from slbench.board.entries import read_manifests
from slbench.board.records import Records, Reference, Reproduction, read_records, write_records
from slbench.board.snapshot import PublicEntry, snapshot_text
from slbench.bundle.verification import Verification
from slbench.errors import InputError
from slbench.plugin.spec import spelled


def record_reference(board: Board, checked: Verification) -> None:
    records = _records(board)
    records.references[_suite(checked)] = Reference(entry=checked.folder.name, bundle=checked.hash)
    write_records(board, records)


def record_reproduction(board: Board, checked: Verification, tolerance: float, largest: float) -> None:
    """Record a rerun whose scores differ by at most `largest`. Past the tolerance, it undoes a record."""
    records, name = _records(board), f"{_suite(checked)}/{checked.folder.name}"
    if largest <= tolerance:
        records.reproduced[name] = Reproduction(
            bundle=checked.hash,
            tolerance=tolerance,
            largest_difference=largest,
            date=datetime.now(UTC).date(),
        )
    elif records.reproduced.pop(name, None) is None:
        return
    write_records(board, records)


def record_missing_references(board: Board) -> list[str]:
    """Where a suite has no recorded reference, record the entry of its reference spec. Returns those."""
    records = read_records(board) or Records()
    missing = _unrecorded(board, records)
    if missing:
        write_records(board, records.model_copy(update={"references": records.references | missing}))
    return sorted(missing)


def snapshot(board: Board) -> str:
    """The board's ranked entries and its records, as the text of a snapshot."""
    entries = _ranked(board)
    manifests = read_manifests(board, [entry["run"] for entry in entries])
    query = f"SELECT draws.* FROM draws JOIN runs USING (run) WHERE board = {literal(store.key(board))}"
    draws: dict[str, dict] = {run: {} for run in manifests}
    for row in store.read(board, lambda connection: select(connection, f"{query} ORDER BY dataset")):
        draws.setdefault(row.pop("run"), {})[row.pop("dataset")] = row
    public = [PublicEntry(e["entry"], e["bundle"], manifests[e["run"]], draws[e["run"]]) for e in entries]
    return snapshot_text(read_records(board) or Records(), public)


def _records(board: Board) -> Records:
    """A board's first records keep the references that were implied until then."""
    return read_records(board) or Records(references=_unrecorded(board, Records()))


def _unrecorded(board: Board, records: Records) -> dict[str, Reference]:
    suites, entries = board.suites()[0], _ranked(board)
    settled = {*records.references, *(e["suite"] for e in entries if e["reference"] == "recorded")}
    return {
        entry["suite"]: Reference(entry=entry["entry"], bundle=entry["bundle"])
        for entry in entries
        if entry["origin"] != store.PUBLIC
        and entry["suite"] not in settled
        and entry["representation"] == spelled(suites[entry["suite"]].reference)
    }


def _ranked(board: Board) -> list[dict]:
    query = f"""
        SELECT runs.*, reference FROM runs JOIN standings USING (run)
        WHERE runs.board = {literal(store.key(board))} AND dataset IS NULL ORDER BY suite, entry"""
    return store.read(board, lambda connection: select(connection, query))


def _suite(checked: Verification) -> str:
    if not (checked.manifest and checked.manifest.suite):
        raise InputError(f"{checked.folder} is not consistent, so nothing can be recorded for it.")
    return checked.manifest.suite
