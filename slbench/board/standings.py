"""A board's rankings, as plain values for tables and for the site."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Literal

from slbench.board import store
from slbench.board.board import Board, Place
from slbench.board.database import Connection, Row, literal, select
from slbench.errors import InputError, unknown

Kind = Literal["label-free", "supervised"]


@dataclass(frozen=True)
class Standing:
    """One entry in one ranking. Scores are means over the ranking's datasets.

    Attributes:
        entry: Its name on the board.
        run: Its key in the database.
        rank: Shared, and then `tied`, by entries that can't be told apart.
        shortfall: The reference's best score with any head − `linear`. None without a reference.
        closed: The share of the reference's Δ that this entry's linear head closes, where that Δ is clear.
        lossy: Its best head is clearly over a margin below the reference's.
        verdict: In the ranking of one dataset only.
        width: The median number of features.
        seconds: The representation's own, in all, on one core of the submitter's machine.
        head_seconds: The same for the protocol's heads.
        reference: `recorded` by the maintainer, or `implied` by the suite on a board without records.
        state: `consistent`, or `reproduced` within `tolerance`.
        origin: `board`, or `public` for the snapshot.
    """

    entry: str
    run: str
    representation: str
    rank: int
    tied: bool
    linear: float
    nonlinear: float | None
    shortfall: float | None
    shortfall_low: float | None
    shortfall_high: float | None
    delta: float | None
    delta_low: float | None
    delta_high: float | None
    closed: float | None
    lossy: bool
    verdict: str | None
    supervised: bool
    encoder: str | None
    width: int | None
    seconds: float
    head_seconds: float
    reference: str | None
    state: str
    tolerance: float | None
    author: str | None
    origin: str


@dataclass(frozen=True)
class Ranking:
    """The entries of a suite that share their `conditions`: data, folds, metrics and protocol version."""

    suite: str
    protocol: str
    conditions: str
    metrics: dict[str, str]  # by dataset, in the suite's order
    synthetic: Sequence[str]
    dataset: str | None  # None for the whole suite
    kind: Kind | None
    reference: Standing | None
    standings: Sequence[Standing]


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class Leaderboard:
    rankings: Sequence[Ranking]
    problems: Sequence[Problem]


def read_leaderboard(
    board: Place = None, suite: str | None = None, dataset: str | None = None, kind: Kind | None = None
) -> Leaderboard:
    """Each suite's ranking, or one suite's; over all its datasets, or on one; of all entries, or one kind."""
    board = Board.at(board)
    found = store.read(board, lambda connection: _read(connection, store.key(board), dataset, kind))
    if suite is None:
        return found
    rankings = [ranking for ranking in found.rankings if names_suite(suite, ranking.suite)]
    if not rankings:
        check_suite(board, suite, dataset)
    return Leaderboard(rankings, found.problems)


def names_suite(name: str, label: str) -> bool:
    """
    >>> names_suite("text", "text@2"), names_suite("text@1", "text@2")
    (True, False)
    """
    return name in (label, label.rpartition("@")[0])


def check_suite(board: Board, name: str, dataset: str | None = None) -> None:
    """Refuse a name that is none of the board's suites, or of that suite's datasets."""
    suites, broken = board.suites()
    named = [suite for suite in suites.values() if names_suite(name, suite.label)]
    if not named:
        error = unknown("suite", name, [s.label if "@" in name else s.name for s in suites.values()])
        causes = (f"suites/{path.name} is left out: {reason}" for path, reason in broken.items())
        raise InputError(" ".join([str(error), *causes]))
    datasets = [member.name for suite in named for member in suite.datasets]
    if dataset is not None and dataset not in datasets:
        raise unknown(f"dataset of {name} named", dataset, datasets)


def _read(connection: Connection, key: str, dataset: str | None, kind: Kind | None) -> Leaderboard:
    on_board = f"board = {literal(key)}"
    source = "(SELECT *, NULL AS verdict FROM leaderboard)" if dataset is None else "dataset_leaderboard"
    scope = "" if dataset is None else f"AND dataset = {literal(dataset)}"
    rows = select(connection, f"FROM {source} WHERE {on_board} {scope} ORDER BY suite, conditions, position")
    groups = [list(group) for _, group in groupby(rows, lambda row: (row["suite"], row["conditions"]))]
    if dataset is not None and not groups:
        known = connection.execute(f"SELECT DISTINCT dataset FROM dataset_leaderboard WHERE {on_board}")
        if names := sorted(name for (name,) in known.fetchall()):
            raise unknown("dataset", dataset, names)
    groups.sort(key=lambda group: (group[0]["suite"], -len(group)))
    problems = connection.execute(f"SELECT path, problem FROM problems WHERE {on_board}").fetchall()
    rankings = [_ranking(connection, group, dataset, kind) for group in groups]
    return Leaderboard([r for r in rankings if r.standings], [Problem(*problem) for problem in problems])


def _ranking(connection: Connection, rows: list[Row], dataset: str | None, kind: Kind | None) -> Ranking:
    first = rows[0]
    cells = select(connection, f"FROM gaps WHERE run = {literal(first['run'])} ORDER BY position")
    cells = [cell for cell in cells if dataset in (None, cell["dataset"])]
    reference = next((_standing(row) for row in rows if row["reference"]), None)
    if kind:
        rows = [
            row | {"rank": row["rank_in_kind"], "tied": row["tied_in_kind"]}
            for row in rows
            if row["supervised"] == (kind == "supervised")
        ]
    return Ranking(
        first["suite"],
        first["protocol"],
        first["conditions"],
        {cell["dataset"]: cell["metric"] for cell in cells},
        [cell["dataset"] for cell in cells if cell["synthetic"]],
        dataset,
        kind,
        reference,
        [_standing(row) for row in rows],
    )


_FIELDS = [field.name for field in fields(Standing)]


def _standing(row: Row) -> Standing:
    return Standing(*(row[name] for name in _FIELDS))
