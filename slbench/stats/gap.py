"""Δ = best nonlinear head − best linear head, with its interval and verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slbench.stats.bootstrap import any_positive, interval, resampled_scores, scored_rows
from slbench.stats.metrics import METRICS, scored_output, scores_by_fold
from slbench.stats.predictions import Predictions
from slbench.stats.verdict import Verdict, decide, rows_to_settle


@dataclass(frozen=True)
class Sides:
    """The heads that enter Δ. `inner` gives each one's best mean inner score by outer fold, if known."""

    linear: Sequence[str]
    nonlinear: Sequence[str]
    inner: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Gap:
    """A cell's answer.

    Attributes:
        constant: The constant predictor's score.
        error_share: Δ / (1 − linear), where the linear head makes any error.
        delta_selected: Δ with each side's head picked, fold by fold, on the inner splits.
        rows_to_settle: Roughly how many rows would settle an inconclusive verdict.
        by_fold: The fold scores of the sides' heads.
        draws: For each side that has heads, its best score in every bootstrap draw.
    """

    constant: float
    linear: float | None = None
    linear_head: str | None = None
    nonlinear: float | None = None
    nonlinear_head: str | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None
    error_share: float | None = None
    delta_selected: float | None = None
    verdict: Verdict | None = None
    rows_to_settle: int | None = None
    by_fold: Mapping[str, list[float]] = field(default_factory=dict, compare=False)
    draws: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)


def fold_scores(predictions: Predictions, metric: str, head: str) -> list[float]:
    """A head's score on each tested fold."""
    return scores_by_fold(predictions, metric, scored_output(predictions, metric, head))


def summarise(predictions: Predictions, metric: str, sides: Sides, margin: float) -> Gap:
    """Everything that a cell reports. With either side empty there is no Δ and no verdict."""
    heads = [*sides.linear, *sides.nonlinear]
    by_fold = {head: fold_scores(predictions, metric, head) for head in heads}
    means = {head: float(np.mean(scores)) for head, scores in by_fold.items()}
    constant = _constant_output(predictions, metric)
    outputs = [*(scored_output(predictions, metric, head) for head in heads), constant]
    draws = resampled_scores(predictions, metric, outputs)
    by_side = {"linear": draws[:, : len(sides.linear)], "nonlinear": draws[:, len(sides.linear) : -1]}
    # A tie goes to the first name, so that the order of the heads does not matter.
    linear_head = max(sorted(sides.linear), key=means.__getitem__, default=None)
    nonlinear_head = max(sorted(sides.nonlinear), key=means.__getitem__, default=None)
    gap = Gap(
        constant=float(np.mean(scores_by_fold(predictions, metric, constant))),
        linear=None if linear_head is None else means[linear_head],
        linear_head=linear_head,
        nonlinear=None if nonlinear_head is None else means[nonlinear_head],
        nonlinear_head=nonlinear_head,
        by_fold=by_fold,
        draws={side: own.max(axis=1) for side, own in by_side.items() if own.size},
    )
    if gap.linear is None or gap.nonlinear is None:
        return gap

    rows = scored_rows(predictions)
    delta = gap.nonlinear - gap.linear
    bounds = interval(delta, gap.draws["nonlinear"] - gap.draws["linear"], rows)

    blind, blind_draws = gap.constant, draws[:, -1]
    if METRICS[metric].tunes_offsets:
        blind = _guessing_score(predictions)
        blind_draws = np.full(len(draws), blind)
    leads = np.array([means[head] for head in heads]) - blind
    verdict = decide(bounds, margin, any_positive(leads, draws[:, :-1] - blind_draws[:, None], rows))
    to_settle = rows_to_settle(delta, bounds, margin, len(predictions.target))
    return replace(
        gap,
        delta=delta,
        interval=bounds,
        error_share=delta / (1 - gap.linear) if gap.linear < 1 - 1e-9 else None,
        delta_selected=_delta_selected(by_fold, sides),
        verdict=verdict,
        rows_to_settle=to_settle if verdict == "inconclusive" else None,
    )


def _constant_output(predictions: Predictions, metric: str) -> np.ndarray:
    """For each tested row, the mean or the commonest class of its split's training rows."""
    target, folds = predictions.target, predictions.folds
    if METRICS[metric].needs_scores:
        return np.zeros((len(target), max(int(target.max()) + 1, 2)), dtype=np.float32)
    regression, in_time = METRICS[metric].task == "regression", folds.min() < 0
    output = np.zeros(len(target), dtype=np.float64 if regression else np.int64)
    for rows in predictions.tested_folds:
        fold = folds[rows[0]]
        training = target[folds < fold if in_time else folds != fold]
        output[rows] = training.mean() if regression else np.bincount(training).argmax()
    return output


def _guessing_score(predictions: Predictions) -> float:
    """1/classes: the balanced accuracy or macro F1 of blind guesses, which can beat a constant's."""
    classes = [np.count_nonzero(np.bincount(predictions.target[rows])) for rows in predictions.tested_folds]
    return float(np.mean(1 / np.array(classes)))


def _delta_selected(by_fold: Mapping[str, list[float]], sides: Sides) -> float | None:
    means = []
    for side in (sorted(sides.nonlinear), sorted(sides.linear)):
        outer = np.array([by_fold[head] for head in side])
        if len(side) == 1:
            means.append(outer.mean())
        elif all(len(sides.inner.get(head, ())) == outer.shape[1] for head in side):
            picked = np.argmax([sides.inner[head] for head in side], axis=0)
            means.append(outer[picked, np.arange(outer.shape[1])].mean())
        else:
            return None
    return float(means[0] - means[1]) if sides.inner else None
