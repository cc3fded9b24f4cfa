"""Scores from predictions: the one place, for a run and for its verification alike."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from slbench.results.schema import Cell, HeadResult, Summary
from slbench.stats.bootstrap import replicates
from slbench.stats.gap import Sides, fold_scores, summarise
from slbench.stats.predictions import Predictions

DRAW_TYPE = "<f4"


def score_cell(
    predictions: Predictions, heads: Mapping[str, HeadResult], metric: str, margin: float
) -> tuple[dict[str, HeadResult], Summary]:
    """The heads with their `mean` and `folds`, and the cell's summary.

    Extra heads are scored but take no side. A side with a failed head has no best score, so there is no Δ.
    """
    scored = {}
    for name, head in heads.items():
        folds = [] if head.error else fold_scores(predictions, metric, name)
        mean = sum(folds) / len(folds) if folds else None
        scored[name] = head.model_copy(update={"mean": mean, "folds": folds})
    return scored, Summary(**asdict(summarise(predictions, metric, _sides(heads), margin)))


def packed_draws(predictions: Predictions, cell: Cell) -> dict[str, bytes | None]:
    """For each side, its best score in every bootstrap draw, as the database holds them."""

    def pack(heads: Sequence[str]) -> bytes | None:
        if not heads:
            return None
        # R² has no floor, and float32 has one.
        best = replicates(predictions, cell.metric, heads).max(axis=1).clip(-1e30, None)
        return best.astype(DRAW_TYPE).tobytes()

    sides = _sides(cell.heads)
    return {"linear": pack(sides.linear), "nonlinear": pack(sides.nonlinear)}


def _sides(heads: Mapping[str, HeadResult]) -> Sides:
    def side(kind: str) -> list[str]:
        names = [name for name, head in heads.items() if head.kind == kind and not head.extra]
        return [] if any(heads[name].error for name in names) else names

    inner = {
        name: [max(scores) for scores in head.search.inner]
        for name, head in heads.items()
        if head.search and head.search.inner and all(head.search.inner)
    }
    return Sides(side("linear"), side("nonlinear"), inner)
