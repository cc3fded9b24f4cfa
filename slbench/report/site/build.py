"""A board as a static site."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slbench.board.board import Board
from slbench.board.entries import read_manifests
from slbench.board.heads import rank_heads
from slbench.board.standings import Leaderboard, Problem, Standing, read_leaderboard
from slbench.bundle.schema import Cell, Manifest
from slbench.registry import Rules
from slbench.report.entry import about_table, cells_table, fold_count, replay_command
from slbench.report.exports import export
from slbench.report.heads import head_table
from slbench.report.leaderboard import ranking_table
from slbench.report.site import assets, plots
from slbench.report.site.details import details
from slbench.report.site.folder import write_folder
from slbench.report.site.render import render
from slbench.report.site.views import Section, View, read_sections

DOWNLOADS = {"CSV": "csv", "JSON": "json", "Markdown": "md", "LaTeX": "tex"}

_COMPARISONS = (
    *(plots.linear_against_nonlinear, plots.score_against_cost),
    *(plots.gaps, plots.heads, plots.win_rates),
)


@contextmanager
def _uncollected() -> Iterator[None]:
    """A large board's manifests are millions of live objects, which the cycle collector would walk many times."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_uncollected()
def write_site(board: Board, out: Path) -> Leaderboard:
    """Write the site, and return what it shows."""
    found = read_leaderboard(board)
    sections = read_sections(board, found.rankings)
    manifests = read_manifests(board, [run for section in sections for run in section.whole.standings])
    # A published page should not name the builder's own folders.
    problems = [replace(p, reason=p.reason.replace(f"{board.folder}{os.sep}", "")) for p in found.problems]
    write_folder(out, _Site(board, sections, manifests, problems).files())
    return found


@dataclass(frozen=True)
class _Site:
    board: Board
    sections: Sequence[Section]
    manifests: Mapping[str, Manifest]
    problems: Sequence[Problem]

    def files(self) -> dict[str, str]:
        files = assets.site_files()
        if not self.sections:
            return files | self._page("index.html", "empty.html", section=None)
        for section in self.sections:
            cells = {run: self._cells(section, run) for run in section.whole.standings}
            for view in (section.whole, *section.by_dataset.values()):
                paths = [f"{view.path}.html", *["index.html"] * (view is self.sections[0].whole)]
                files |= self._ranking_pages(paths, section, view, cells) | _downloads(view)
            for standing in section.whole.ranking.standings:
                files |= self._entry_page(section, standing, cells[standing.run])
        return files

    def _cells(self, section: Section, run: str) -> list[Cell]:
        """In the suite's order, and with the board's verdicts."""
        own = {cell.dataset: cell for cell in self.manifests[run].cells}
        return [plots.judged(own[d], view.standings[run].verdict) for d, view in section.by_dataset.items()]

    def _ranking_pages(
        self, paths: Sequence[str], section: Section, view: View, cells: Mapping[str, list[Cell]]
    ) -> dict[str, str]:
        """The same page at each path."""
        ranking = view.ranking
        values = {
            "view": view,
            # Credits are a bundle's own words, so they come from the maintainer's choice where there is one.
            "cells": cells[(ranking.reference or ranking.standings[0]).run],
            "across": _across(ranking.standings),
            "head_tables": [head_table(heads) for heads in rank_heads(self.board, ranking)],
            "downloads": DOWNLOADS,
        }
        pages: dict[str, str] = {}
        for path in paths:
            subjects = [
                plots.Subject(
                    standing.representation,
                    [cell for cell in cells[standing.run] if cell.dataset in ranking.metrics],
                    standing.supervised,
                    _root(path) + section.entry_path(standing),
                )
                for standing in ranking.standings
            ]
            drawn = [plot for comparison in _COMPARISONS for plot in comparison(subjects)]
            pages |= self._page(path, "ranking.html", section, plots=drawn, **values)
        return pages

    def _entry_page(self, section: Section, standing: Standing, cells: list[Cell]) -> dict[str, str]:
        manifest = self.manifests[standing.run]
        return self._page(
            section.entry_path(standing),
            "entry.html",
            section=section,
            standing=standing,
            manifest=manifest,
            about=[row for row in about_table(manifest, "", "").rows if row[0] != "replay"],
            replay=replay_command(manifest),
            overview=cells_table(cells),
            plots=list(plots.gaps([plots.Subject(standing.representation, cells)])),
            details=[details(cell) for cell in cells],
        )

    def _page(self, path: str, template: str, section: Section | None, **values: Any) -> dict[str, str]:
        shared: dict[str, Any] = {"sections": self.sections, "section": section, "problems": self.problems}
        if section is None:
            shared |= {"folds": Rules.folds}
        else:  # its entries share a protocol, so any one of them gives the margin and the folds
            cells = self.manifests[section.whole.ranking.standings[0].run].cells
            shared |= {"folds": fold_count(cells), "margin": cells[0].margin}
        return {path: render(template, root=_root(path), policy=assets.policy(), **shared, **values)}


def _root(path: str) -> str:
    return "../" * path.count("/")


def _downloads(view: View) -> dict[str, str]:
    table = ranking_table(view.ranking)
    return {f"{view.path}.{suffix}": export([table], name.lower()) for name, suffix in DOWNLOADS.items()}


def _across(standings: Sequence[Standing]) -> Callable[[float], str]:
    """Where a shortfall lies on a strip that holds zero and every interval."""
    ends = [0.0, *(end or 0.0 for s in standings for end in (s.shortfall_low, s.shortfall_high))]
    low, span = min(ends), max(ends) - min(ends) or 1.0
    return lambda value: f"{4 + 92 * (value - low) / span:.1f}%"
