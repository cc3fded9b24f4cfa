"""A board's rankings as the site lays them out: a folder for each, and a page for each dataset and entry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from slbench.board.board import Board
from slbench.board.standings import Kind, Leaderboard, Ranking, Standing, read_leaderboard
from slbench.board.store import PUBLIC
from slbench.bundle.layout import slug
from slbench.report.leaderboard import is_shadowed

KINDS: tuple[Kind, ...] = ("label-free", "supervised")

Reader = Callable[[str | None, Kind | None], Leaderboard]


@dataclass(frozen=True)
class View:
    """A ranking over the suite or on one dataset. By run: each standing, and the same within its kind."""

    ranking: Ranking
    path: str  # without a suffix
    standings: Mapping[str, Standing]
    in_kind: Mapping[str, Standing]


@dataclass(frozen=True)
class Section:
    """A suite's entries that share their conditions. A suite has several if its data or folds changed."""

    label: str
    summary: str
    folder: str
    whole: View
    by_dataset: Mapping[str, View]

    def entry_path(self, standing: Standing) -> str:
        prefix = f"{PUBLIC}." * is_shadowed(standing)
        return f"{self.folder}/entries/{prefix}{slug(standing.representation)}.html"


def read_sections(board: Board, rankings: Sequence[Ranking]) -> list[Section]:
    """The fullest first."""
    read = cache(lambda dataset, kind: read_leaderboard(board, None, dataset, kind))
    summaries = {label: str(suite.summary) for label, suite in board.suites()[0].items()}
    sections: list[Section] = []
    for ranking in sorted(rankings, key=lambda r: (-len(r.standings) * len(r.metrics), r.suite)):
        label, folder = ranking.suite, slug(ranking.suite)
        if any(section.folder == folder for section in sections):
            label, folder = f"{label} ({ranking.conditions})", f"{folder}.{ranking.conditions}"
        whole = _view(read, ranking, None, f"{folder}/index")
        by_dataset = {d: _view(read, ranking, d, f"{folder}/datasets/{slug(d)}") for d in ranking.metrics}
        sections.append(Section(label, summaries.get(ranking.suite, ""), folder, whole, by_dataset))
    return sections


def _view(read: Reader, whole: Ranking, dataset: str | None, path: str) -> View:
    def narrowed(kind: Kind | None) -> Ranking:
        rankings = read(dataset, kind).rankings
        return next(r for r in rankings if (r.suite, r.conditions) == (whole.suite, whole.conditions))

    ranking = narrowed(None) if dataset else whole
    mixed = len({standing.supervised for standing in whole.standings}) > 1
    apart = [narrowed(kind) for kind in KINDS] if mixed else [ranking]
    return View(ranking, path, _by_run([ranking]), _by_run(apart))


def _by_run(rankings: Sequence[Ranking]) -> dict[str, Standing]:
    return {standing.run: standing for ranking in rankings for standing in ranking.standings}
