"""Entries side by side on the same cells, each paired with the first, which is the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import stdev

from slbench.board.entries import Entry
from slbench.board.ranked import estimate
from slbench.board.rows import cell_conditions, protocol_in_effect
from slbench.bundle.schema import Cell
from slbench.errors import InputError
from slbench.stats.ranking import Estimate, mean


@dataclass(frozen=True)
class Compared:
    """One entry on one dataset, or with no dataset over all of them. `difference` is from the baseline."""

    score: float
    sd: float
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """`figures` holds, by dataset and then under None for their mean, a figure for each of `names`.

    `entries` and `states` say what each name stands for.
    """

    suite: str | None
    side: str
    names: Sequence[str]
    metrics: dict[str, str]
    figures: dict[str | None, list[Compared]]
    left_out: Sequence[str]
    entries: Sequence[Entry]
    states: Sequence[str]


def line_ups(meanings: Sequence[Sequence[Entry]]) -> list[list[Entry]]:
    """The sets to compare, given what each name could mean.

    One for each suite that has them all on the board; else the newest runs under equal conditions, which also
    go before public entries alone; else each name's first meaning.
    """
    matched = _alike(meanings, lambda entry: entry.conditions)
    on_board = [entries for entries in matched if all(entry.run for entry in entries)]
    runs = [entries for entries in matched if entries not in on_board]
    # Where a suite's data changed between them, an older run must not stand in for an entry.
    on_board = on_board or _alike([[e for e in entries if e.run] for entries in meanings], lambda e: e.suite)
    if runs and all(entry.public for entries in on_board for entry in entries):
        return runs[:1]
    return on_board or [[entries[0] for entries in meanings]]


def _alike(meanings: Sequence[Sequence[Entry]], key: Callable[[Entry], object]) -> list[list[Entry]]:
    """For each value of `key` that all the names have, each name's first meaning with it."""
    matched = []
    for value in dict.fromkeys(map(key, meanings[0])):
        alike = [[entry for entry in entries if key(entry) == value] for entries in meanings]
        if all(alike):
            matched.append([entries[0] for entries in alike])
    return matched


def compare(entries: Sequence[Entry], side: str = "linear") -> Comparison:
    """Each entry's best head of one side, on the datasets that all have under the same conditions."""
    manifests = [entry.manifest() for entry in entries]
    if len(protocols := sorted(set(map(protocol_in_effect, manifests)))) > 1:
        raise InputError(f"These results follow different protocols ({'; '.join(protocols)}). Rerun on one.")
    draws = [entry.draws() for entry in entries]
    scored = [
        {cell_conditions(cell): cell for cell in manifest.cells if own.get(cell.dataset, {}).get(side)}
        for manifest, own in zip(manifests, draws, strict=True)
    ]
    shared = [conditions for conditions in scored[0] if all(conditions in cells for cells in scored)]
    if not shared:
        raise InputError(
            f"These results have no complete {side} score on the same data, folds and metric. "
            "Run them together, or choose with --suite."
        )

    cells = [[own[conditions] for conditions in shared] for own in scored]
    folds = [[_folds(cell, side) for cell in own] for own in cells]
    estimates = [
        [estimate(getattr(cell.summary, side), drawn[cell.dataset][side], cell.rows) for cell in own]
        for own, drawn in zip(cells, draws, strict=True)
    ]
    metrics = {cell.dataset: cell.metric for cell in cells[0]}
    figures: dict[str | None, list[Compared]] = {
        dataset: _paired([own[at] for own in estimates], [own[at] for own in folds])
        for at, dataset in enumerate(metrics)
    }
    if len(metrics) > 1:
        by_fold = [[sum(fold) / len(fold) for fold in zip(*own, strict=True)] for own in folds]
        figures[None] = _paired([mean(own) for own in estimates], by_fold)

    specs = [entry.representation for entry in entries]
    names = [e.address if specs.count(e.representation) > 1 else e.representation for e in entries]
    left_out = sorted({cell.dataset for manifest in manifests for cell in manifest.cells} - metrics.keys())
    suite = entries[0].suite if len({entry.suite for entry in entries}) == 1 else None
    states = [
        e.state if m.status == "complete" else m.status for e, m in zip(entries, manifests, strict=True)
    ]
    return Comparison(suite, side, names, metrics, figures, left_out, entries, states)


def _folds(cell: Cell, side: str) -> list[float]:
    head = cell.heads.get(getattr(cell.summary, f"{side}_head"))
    if head is None or len(head.folds) < 2 or getattr(cell.summary, side) is None:
        raise InputError(
            f"A bundle lacks its {side} scores on {cell.dataset}. Check it with `slbench verify`."
        )
    return head.folds


def _paired(estimates: list[Estimate], folds: list[list[float]]) -> list[Compared]:
    differences = [own - estimates[0] for own in estimates]
    return [
        Compared(own.value, stdev(scores), difference.value, *difference.interval())
        for own, scores, difference in zip(estimates, folds, differences, strict=True)
    ]
