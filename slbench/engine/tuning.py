"""Scoring candidates on the inner splits of one outer fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slbench.data.splits import Rows, Split
from slbench.stats.metrics import METRICS, score
from slbench.stats.offsets import offset_scale, tune_offsets


@dataclass(frozen=True, eq=False)
class Trials:
    """Each candidate's mean inner score, and its class offsets where the metric tunes them."""

    means: list[float]
    offsets: list[np.ndarray]

    @property
    def best(self) -> int:
        return int(np.argmax(self.means))


def score_trials(rows: Rows, metric: str, inner: Sequence[tuple[Split, int, np.ndarray]]) -> Trials:
    """`inner` holds each split, the fold that it validates on, and its (candidates, held-out rows) outputs.

    A fit's other held-out fold is the outer fold itself. Its rows are dropped here, before anything is scored.
    """
    targets, outputs = [], []
    for split, fold, predicted in inner:
        held_out = rows.held_out(split)
        validating = (rows.folds[held_out] == fold) & rows.labelled[held_out]
        targets.append(rows.y[held_out[validating]])
        outputs.append(predicted[:, validating])
    means, offsets = [], []
    for by_split in zip(*outputs, strict=True):
        if METRICS[metric].tunes_offsets:
            pooled = offset_scale(np.concatenate(by_split))
            offsets.append(tune_offsets(metric, np.concatenate(targets), pooled))
            by_split = tuple(classify(scores, offsets[-1]) for scores in by_split)
        means.append(float(np.mean([score(metric, *pair) for pair in zip(targets, by_split, strict=True)])))
    return Trials(means, offsets)


def classify(scores: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
    """Each row's class, from its (rows, classes) scores."""
    return (scores if offsets is None else offset_scale(scores) + offsets).argmax(axis=1)


def at_edge(candidates: Sequence[dict[str, Any]], chosen: Sequence[int]) -> list[str]:
    """The numeric parameters with three or more values whose winner was the same extreme in most folds.

    >>> at_edge([{"k": 1}, {"k": 2}, {"k": 3}], [2, 2, 2, 1, 0])
    ['k']
    """
    edges = []
    for name in candidates[0]:
        values: list[Any] = [candidate.get(name) for candidate in candidates]
        if all(type(value) in (int, float) for value in values) and len(set(values)) >= 3:
            winners = [values[index] for index in chosen]
            if 2 * max(winners.count(min(values)), winners.count(max(values))) > len(winners):
                edges.append(name)
    return edges
