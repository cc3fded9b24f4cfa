"""Fitting a head's candidates in a worker, whether or not it has a fast path."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from slbench.errors import OutputError
from slbench.plugin.resolving import ResolvedHead
from slbench.plugin.target import seeded

ABSENT_CLASS_SCORE = -1e30


def predict_values(
    head: ResolvedHead, candidates: Sequence[int], X: np.ndarray, y: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """Regression: (candidates, rows) predictions."""
    return _outputs(head, candidates, (X, y, new), lambda model: np.ravel(model.predict(new)), (len(new),))


def within(predicted: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """Values clipped to the training targets' range, so that one far-out row does not decide a score."""
    return predicted.astype(np.float64).clip(*ends)


def predict_classes(
    head: ResolvedHead, candidates: Sequence[int], X: np.ndarray, y: np.ndarray, new: np.ndarray, classes: int
) -> np.ndarray:
    """Classification: (candidates, rows, classes) scores, of which the largest is the predicted class.

    The head sees only the classes of its training rows, numbered without gaps, as XGBoost requires.
    """
    present, codes = np.unique(y, return_inverse=True)
    shape = (len(new), len(present))
    if len(present) == 1:
        scores = np.ones((len(candidates), *shape))
    else:
        scores = _outputs(
            head, candidates, (X, codes, new), lambda m: class_scores(m, new, len(present)), shape
        )
    if len(present) == classes:
        return scores
    widened = np.full((len(candidates), len(new), classes), ABSENT_CLASS_SCORE, scores.dtype)
    widened[:, :, present] = scores
    return widened


def class_scores(model: Any, rows: np.ndarray, classes: int) -> np.ndarray:
    """A fitted classifier's continuous scores, one column for each class."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)
    if hasattr(model, "decision_function"):
        decisions = np.asarray(model.decision_function(rows))
        return np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
    return np.eye(classes)[np.asarray(model.predict(rows), dtype=int)]


def _outputs(
    head: ResolvedHead,
    candidates: Sequence[int],
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    predict: Callable[[Any], np.ndarray],
    shape: tuple[int, ...],
) -> np.ndarray:
    X, y, new = data
    settings = [head.candidates[index] for index in candidates]

    def alone(setting: dict[str, Any]) -> np.ndarray:
        model = head.build(setting)
        model.fit(X.copy(), y.copy())  # copies, so that no candidate can change the next one's data
        return predict(model)

    def every() -> list[np.ndarray]:
        estimator = head.build()
        fast = hasattr(estimator, "fit_candidates")
        return list(estimator.fit_candidates(X, y, settings)(new) if fast else map(alone, settings))

    outputs = seeded(every)
    if len(outputs) != len(settings) or any(np.shape(output) != shape for output in outputs):
        raise OutputError(f"{head.name} must give an array of shape {shape} for each candidate.")
    stacked = np.stack(outputs)
    if not np.isfinite(stacked).all():
        raise OutputError(f"{head.name} predicted NaN or infinite values.")
    return stacked if stacked.dtype.kind == "f" else stacked.astype(float)
