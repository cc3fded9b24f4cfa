"""Predictions made from arrays."""

import numpy as np

from slbench.stats.metrics import Predictions


def made_predictions(target, heads, folds=None, units=None, scores=None):
    """By default rows are dealt to the folds in turn, and each is its own unit."""
    rows = np.arange(len(target))
    folds = (rows % 5 if folds is None else np.asarray(folds)).astype(np.int8)
    units = (rows if units is None else np.asarray(units)).astype(np.int32)
    return Predictions(rows, folds, units, np.asarray(target), heads, scores or {})


def with_accuracies(rows, seed=0, **accuracies):
    """Two balanced classes, and heads that are right on exactly these shares of rows, independently."""
    random, target = np.random.RandomState(seed), np.arange(rows) % 2
    heads = {
        head: np.where(random.permutation(rows) < round(accuracy * rows), target, 1 - target)
        for head, accuracy in accuracies.items()
    }
    return made_predictions(target, heads)
