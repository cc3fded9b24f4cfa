"""Rankings of heads as tables."""

from collections.abc import Callable

from slbench.board.heads import HeadRanking, HeadStanding
from slbench.report.leaderboard import place
from slbench.report.table import Bounded, Column, Table, counted

SORTS: dict[str, Callable[[HeadStanding], float | str]] = {
    "score": lambda s: -s.score,
    "wins": lambda s: -s.wins,
    "cost": lambda s: s.seconds,
    "head": lambda s: s.head,
}

_COLUMNS = (
    *(Column(key, data_only=True) for key in ("suite", "task", "cells", "rank", "tied")),
    Column("#", display_only=True),
    Column("head"),
    Column("kind", display_only=True),
    Column("kind", data_only=True),
    Column("extra", data_only=True),
    Column("score"),
    Column("behind", "behind first"),
    Column("wins", number=".0%", drop=1),
    Column("seconds", "cost (s)", number=",.1f", drop=2),
)


def head_table(ranking: HeadRanking, sort: str = "score") -> Table:
    rows = [
        (
            *(ranking.suite, ranking.task, ranking.cells, s.rank, s.tied, place(s.rank, s.tied)),
            *(s.head, s.kind + ", extra" * s.extra, s.kind, s.extra, s.score),
            None if s is ranking.standings[0] else Bounded(s.behind, s.behind_low, s.behind_high),
            *(s.wins, s.seconds),
        )
        for s in sorted(ranking.standings, key=SORTS[sort])
    ]
    cells = f"{counted(ranking.entries, 'entry', 'entries')}, {counted(ranking.datasets, 'dataset')}"
    title = f"{ranking.suite}, {ranking.task}: heads on the same {counted(ranking.cells, 'cell')} ({cells})"
    return Table(_COLUMNS, rows, title, ["Means over the cells. 95% intervals; = can't be told apart."])
