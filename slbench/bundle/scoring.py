"""Scores from predictions: the one place, for a run and for its verification alike."""

from collections.abc import Mapping
from typing import NamedTuple

from slbench.bundle.schema import HeadResult
from slbench.registry import Rules
from slbench.stats.metrics import Predictions, fold_scores
from slbench.stats.summary import Sides, Summary, summarise

DRAW_TYPE = "<f4"


class Scored(NamedTuple):
    """`draws` has each side's best score in every bootstrap draw, as the database holds them."""

    heads: dict[str, HeadResult]
    summary: Summary
    draws: dict[str, bytes | None]


def score_cell(
    predictions: Predictions, heads: Mapping[str, HeadResult], metric: str, rules: Rules
) -> Scored:
    """The heads with their `mean` and `folds`, and the cell's summary.

    Extra heads are scored but take no side. A side with a failed head has no best score, so there is no Δ.
    """
    summary, by_fold, draws = summarise(predictions, metric, _sides(heads), rules)
    scored = {}
    for name, head in heads.items():
        folds = [] if head.error else by_fold.get(name) or fold_scores(predictions, metric, name)
        mean = sum(folds) / len(folds) if folds else None
        scored[name] = head.model_copy(update={"mean": mean, "folds": folds})
    # R² has no floor, and float32 has one.
    packed = {side: best.clip(-1e30, None).astype(DRAW_TYPE).tobytes() for side, best in draws.items()}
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
