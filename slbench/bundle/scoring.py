"""Scores from predictions: the one place, for a run and for its verification alike."""

from collections.abc import Mapping
from typing import NamedTuple

from slbench.bundle.schema import HeadResult, Summary
from slbench.stats.metrics import Predictions
from slbench.stats.summary import Sides, fold_scores, summarise

DRAW_TYPE = "<f4"


class Scored(NamedTuple):
    """`draws` has each side's best score in every bootstrap draw, as the database holds them."""

    heads: dict[str, HeadResult]
    summary: Summary
    draws: dict[str, bytes | None]


def score_cell(
    predictions: Predictions, heads: Mapping[str, HeadResult], metric: str, margin: float
) -> Scored:
    """The heads with their `mean` and `folds`, and the cell's summary.

    Extra heads are scored but take no side. A side with a failed head has no best score, so there is no Δ.
    """
    gap = summarise(predictions, metric, _sides(heads), margin)
    scored = {}
    for name, head in heads.items():
        folds = [] if head.error else gap.by_fold.get(name) or fold_scores(predictions, metric, name)
        mean = sum(folds) / len(folds) if folds else None
        scored[name] = head.model_copy(update={"mean": mean, "folds": folds})
    # R² has no floor, and float32 has one.
    packed = {side: best.clip(-1e30, None).astype(DRAW_TYPE).tobytes() for side, best in gap.draws.items()}
    summary = Summary(**{name: getattr(gap, name) for name in Summary.model_fields})
    return Scored(scored, summary, {side: packed.get(side) for side in ("linear", "nonlinear")})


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
