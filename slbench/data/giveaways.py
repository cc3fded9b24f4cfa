"""Columns that alone give away the target."""

import numpy as np
import pandas as pd

from slbench.data.dataset import Data

_SAMPLE = 2000
NEARLY_ALL = {"classification": 0.95, "regression": 0.99}


def giveaways(data: Data) -> list[str]:
    """The inputs by which each row's target can be read off its neighbour's.

    With the rows sorted by a column, the share of the target that it explains is
    1 − mean d(yᵢ, yᵢ₊₁) / mean d(yᵢ, yⱼ), where d is 0 or 1 for classes and the squared difference of ranks
    for regression. No row predicts itself, so a column of distinct values explains nothing by being distinct.
    """
    rows = _sample(data)
    classify = data.task == "classification"
    y, by_chance = compared(data.y[rows], classify)
    found = []
    for name, column in data.frame.iloc[rows].items():
        ordered = column.dtype.kind in "fM"
        keys = column.to_numpy() if ordered else pd.factorize(column)[0]
        order = np.argsort(keys, kind="stable")
        steps = np.diff(y[order])
        if not ordered:
            steps = steps[np.diff(keys[order]) == 0]
        if len(steps) < len(y) / 2 or not by_chance:
            continue
        # Along a number, k classes that are perfectly apart still change k − 1 times.
        borders = len(data.classes) - 1 if ordered else 0
        distance = np.count_nonzero(steps) - borders if classify else np.sum(steps**2)
        if 1 - distance / len(steps) / by_chance >= NEARLY_ALL[data.task]:
            found.append(str(name))
    return found


def compared(target: np.ndarray, classify: bool) -> tuple[np.ndarray, float]:
    """Classes or ranks, and the mean distance between two rows at random."""
    y = target if classify else pd.Series(target).rank().to_numpy()
    return y, float(1 - np.sum((np.bincount(y) / len(y)) ** 2) if classify else 2 * y.var())


def _sample(data: Data) -> np.ndarray:
    """Shuffled, so that ties do not follow the file's order, and with rare classes in full."""
    rows = np.random.default_rng(0).permutation(len(data))
    if data.task == "regression":
        return rows[:_SAMPLE]
    shuffled = pd.Series(data.y[rows])
    chosen = rows[shuffled.groupby(shuffled).cumcount() < max(10, _SAMPLE // len(data.classes))]
    return np.random.default_rng(0).permutation(chosen)
