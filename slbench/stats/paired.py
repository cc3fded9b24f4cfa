"""Comparing two cells on the same folds."""

from collections.abc import Sequence

import numpy as np

from slbench.errors import InputError
from slbench.stats.bootstrap import interval, replicates, scored_rows
from slbench.stats.metrics import mean_score
from slbench.stats.predictions import Predictions


def difference(
    a: Predictions, a_heads: Sequence[str], b: Predictions, b_heads: Sequence[str], metric: str
) -> tuple[float, tuple[float, float]]:
    """The best of `a_heads` on a minus the best of `b_heads` on b, and its 95% interval.

    Every draw retakes both maxima.
    """
    if not all(map(np.array_equal, (a.target, a.folds, a.units), (b.target, b.folds, b.units))):
        raise InputError("These results differ in their rows or folds, so they cannot be compared in pairs.")
    estimate = _best(a, a_heads, metric) - _best(b, b_heads, metric)
    draws = replicates(a, metric, a_heads).max(axis=1) - replicates(b, metric, b_heads).max(axis=1)
    return estimate, interval(estimate, draws, scored_rows(a))


def _best(predictions: Predictions, heads: Sequence[str], metric: str) -> float:
    return max(mean_score(predictions, metric, head) for head in heads)
