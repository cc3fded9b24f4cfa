"""Checking a head on one task."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from slbench.conformance.findings import Fault, Finding, gathered, rowwise_faults, same, skill_by_leak
from slbench.conformance.samples import ROWS, sample_folds, sample_labels
from slbench.engine.heads import fit_head, head_output, predict_candidates
from slbench.plugin.resolving import ResolvedHead

Predict = Callable[[np.ndarray], np.ndarray]

_TOLERANCE = 2e-3
_FAST_PATH_TOLERANCE = 0.05  # solvers stop at slightly different points


def check_head(head: ResolvedHead, debug: bool = False) -> list[Finding]:
    faults = gathered(_faults(head), head.name, debug)
    return [Finding(f"{head.name} ({head.task})", *fault) for fault in faults]


def _faults(head: ResolvedHead) -> Iterator[Fault]:
    # A ring around a disc: no line separates them, so a nonlinear head shows itself.
    X = np.random.RandomState(0).normal(size=(ROWS, 3)).astype(np.float32)
    y = sample_labels(head.task, X[:, 0] ** 2 + X[:, 1] ** 2 + X[:, 0])
    training, held_out = sample_folds()[0]
    train, labels, new = X[training], y[training], X[held_out]
    classes, every = 0 if head.task == "regression" else 2, range(len(head.candidates))
    outputs = predict_candidates(head, every, train.copy(), labels.copy(), new.copy(), classes)

    def fitted(index: int, rows: np.ndarray, targets: np.ndarray) -> Predict:
        return partial(head_output, fit_head(head, head.candidates[index], rows, targets), classes=classes)

    for index in sorted({0, len(head.candidates) - 1}):
        given, given_labels = train.copy(), labels.copy()
        predict = fitted(index, given, given_labels)
        if not (same(train, given) and same(labels, given_labels)):
            yield "inputs", "it changes the rows or labels that it is fitted on"
        found = list(rowwise_faults(predict, new, _TOLERANCE))
        yield from found
        if found:
            return
        plain = predict(new.copy())
        if not same(plain, fitted(index, train.copy(), labels.copy())(new.copy()), _TOLERANCE):
            yield "repeatable", "two fits on the same rows predict differently"
        elif not _agree(plain, outputs[index]):
            yield "fast path", f"fit_candidates and fit disagree at {head.labels[index]}"
        if head.linear and not _is_linear(predict):
            yield "linear", "it is declared linear, but its predictions are not linear in the features"

    shuffled, hits = sample_labels(head.task), np.zeros(ROWS, bool)
    for training, held_out in sample_folds():
        output = predict_candidates(head, [0], X[training], shuffled[training], X[held_out], classes)[0]
        guesses = output.argmax(axis=1) == 1 if output.ndim == 2 else output > np.median(shuffled)
        hits[held_out] = guesses == (shuffled[held_out] > np.median(shuffled))
    if leak := skill_by_leak(hits):
        yield leak


def _agree(plain: np.ndarray, fast: np.ndarray) -> bool:
    """Classifiers are compared by class, since one path may give probabilities and the other decision values."""
    if plain.ndim == 2:
        return bool(np.mean(plain.argmax(axis=1) != fast.argmax(axis=1)) <= _FAST_PATH_TOLERANCE)
    return same(plain, fast, _FAST_PATH_TOLERANCE)


def _is_linear(predict: Predict) -> bool:
    """A linear value is, midway between two points, their mean. A linear rule's classes are convex."""
    ends = np.random.RandomState(2).normal(scale=1.5, size=(2, 1000, 3)).astype(np.float32)
    left, right, middle = predict(ends[0]), predict(ends[1]), predict(ends.mean(axis=0))
    if middle.ndim == 1:
        return same((left + right) / 2, middle, _TOLERANCE)
    left, right, middle = (scores.argmax(axis=1) for scores in (left, right, middle))
    return not ((left == right) & (middle != left)).any()
