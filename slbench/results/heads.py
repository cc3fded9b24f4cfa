"""Heads ranked against each other, always on the same cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum

from slbench.results import store
from slbench.results.board import Board, Place
from slbench.results.database import Row, literal, select
from slbench.results.standings import Ranking
from slbench.stats.places import fold_interval, places

CellKey = tuple[str, str]


@dataclass(frozen=True)
class HeadStanding:
    """Means over the cells. `behind` is the first head's score − this one's, with its 95% interval."""

    head: str
    kind: str
    extra: bool
    rank: int
    tied: bool
    score: float
    behind: float
    behind_low: float
    behind_high: float
    wins: float  # the share of cells where no head scores higher
    seconds: float


@dataclass(frozen=True)
class HeadRanking:
    """Every head that has a score on each of these cells."""

    suite: str
    task: str
    entries: int
    datasets: int
    cells: int
    standings: Sequence[HeadStanding]


def rank_heads(board: Place, ranking: Ranking) -> list[HeadRanking]:
    """A table for each task, and one more for each further set of cells that an extra head was run on."""
    runs = ", ".join(literal(standing.run) for standing in ranking.standings)
    scope = "" if ranking.dataset is None else f"AND dataset = {literal(ranking.dataset)}"
    query = f"""
        SELECT task, head, kind, extra, run, dataset, mean, folds, heads.seconds
        FROM heads JOIN gaps USING (run, dataset) WHERE run IN ({runs}) {scope} AND mean IS NOT NULL"""
    by_task: dict[str, dict[tuple, dict[CellKey, Row]]] = defaultdict(lambda: defaultdict(dict))
    for row in store.read(Board.at(board), lambda connection: select(connection, query)):
        by_task[row["task"]][row["head"], row["kind"]][row["run"], row["dataset"]] = row

    tables = []
    for task, heads in sorted(by_task.items()):
        for cells in sorted({tuple(sorted(scored)) for scored in heads.values()}, key=lambda c: (-len(c), c)):
            rivals = [[scored[c] for c in cells] for scored in heads.values() if scored.keys() >= set(cells)]
            entries, datasets = (len(set(names)) for names in zip(*cells, strict=True))
            tables.append(HeadRanking(ranking.suite, task, entries, datasets, len(cells), _rank(rivals)))
    return tables


def _rank(rivals: list[list[Row]]) -> list[HeadStanding]:
    rivals = sorted(rivals, key=lambda rows: (-_mean([row["mean"] for row in rows]), rows[0]["head"]))
    best = [max(row["mean"] for row in cell) for cell in zip(*rivals, strict=True)]
    folds = [[_mean(fold) for fold in zip(*(row["folds"] for row in rows), strict=True)] for rows in rivals]
    ranks = places(folds, lambda ahead, behind: fold_interval(ahead, behind)[0] > 0)
    scores = [_mean([row["mean"] for row in rows]) for rows in rivals]
    return [
        HeadStanding(
            rows[0]["head"],
            rows[0]["kind"],
            rows[0]["extra"],
            *place,
            score,
            scores[0] - score,
            *fold_interval(folds[0], own),
            _mean([row["mean"] >= top for row, top in zip(rows, best, strict=True)]),
            _mean([row["seconds"] for row in rows]),
        )
        for rows, own, place, score in zip(rivals, folds, ranks, scores, strict=True)
    ]


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)
