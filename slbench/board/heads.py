"""Heads ranked against each other, always on the same cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from slbench.board import store
from slbench.board.board import Board, Place
from slbench.board.database import Row, literal, select
from slbench.board.standings import Ranking
from slbench.registry import FOLDS
from slbench.stats.places import fold_interval, places

# Each distinct set of cells that some head covers is a contest, among the heads that cover all of it.
_CONTESTS = """
WITH scored AS (
    SELECT task, head, kind, extra, run, dataset, mean, folds, heads.seconds
    FROM heads JOIN gaps USING (run, dataset) WHERE {scope} AND mean IS NOT NULL
), covered AS (
    SELECT DISTINCT task, list_sort(list(struct_pack(run, dataset))) AS members
    FROM scored GROUP BY task, head, kind
), contests AS (
    SELECT contest, cells, unnest(members, recursive := true) FROM (
        SELECT row_number() OVER (ORDER BY task, len(members) DESC, members) AS contest,
            len(members) AS cells, members
        FROM covered
    )
), rivals AS (
    FROM contests JOIN scored USING (run, dataset)
    QUALIFY count(*) OVER (PARTITION BY contest, head, kind) = cells
)
SELECT contest, task, cells, head, kind, bool_or(extra) AS extra,
    count(DISTINCT run) AS entries, count(DISTINCT dataset) AS datasets,
    favg(mean) AS score, [{folds}] AS folds, avg(won::INTEGER) AS wins, favg(seconds) AS seconds
FROM (SELECT *, mean = max(mean) OVER (PARTITION BY contest, run, dataset) AS won FROM rivals)
GROUP BY contest, task, cells, head, kind ORDER BY contest, score DESC, head
"""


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
    scope = f"run IN ({', '.join(literal(standing.run) for standing in ranking.standings)})"
    scope += "" if ranking.dataset is None else f" AND dataset = {literal(ranking.dataset)}"
    folds = ", ".join(f"favg(folds[{fold + 1}])" for fold in range(FOLDS))
    query = _CONTESTS.format(scope=scope, folds=folds)
    rows = store.read(Board.at(board), lambda connection: select(connection, query))
    return [_ranking(ranking.suite, [*rivals]) for _, rivals in groupby(rows, lambda row: row["contest"])]


def _ranking(suite: str, rivals: list[Row]) -> HeadRanking:
    first = rivals[0]
    ranks = places(rivals, lambda ahead, behind: fold_interval(ahead["folds"], behind["folds"])[0] > 0)
    standings = []
    for row, place in zip(rivals, ranks, strict=True):
        low, high = fold_interval(first["folds"], row["folds"])
        standings.append(
            HeadStanding(
                **{key: row[key] for key in ("head", "kind", "extra", "score", "wins", "seconds")},
                rank=place.rank,
                tied=place.tied,
                behind=first["score"] - row["score"],
                behind_low=low,
                behind_high=high,
            )
        )
    return HeadRanking(suite, first["task"], first["entries"], first["datasets"], first["cells"], standings)
