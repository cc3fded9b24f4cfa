"""What the heads share: `fit` is `fit_candidates` with one candidate, so the two cannot drift apart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import slbench

# From new rows to one array for each candidate. It must pickle.
Predictor = Callable[[np.ndarray], list[np.ndarray]]


class Head(BaseEstimator):
    """An estimator whose candidates share work.

    Attributes:
        shared: The parameters in which candidates may differ and still be fitted by one `_fit_together`.
    """

    shared: ClassVar[tuple[str, ...]] = ()

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        """Fit `variants`, which equal `self` but for `shared`. `classes` is 0 for regression."""
        raise NotImplementedError

    def fit_candidates(self, X: Any, y: np.ndarray, candidates: Sequence[Mapping[str, Any]]) -> Predictor:
        """Fit each setting of the parameters. Classes are 0 … k−1."""
        X, y = as_rows(X), np.asarray(y)
        classes = int(y.max()) + 1 if isinstance(self, ClassifierMixin) else 0
        y = y.astype(np.intp if classes else np.float64, copy=False)
        variants = [type(self)(**{**self.get_params(), **candidate}) for candidate in candidates]
        families: dict[str, list[int]] = {}
        for position, variant in enumerate(variants):
            fixed = [value for name, value in variant.get_params().items() if name not in self.shared]
            families.setdefault(repr(fixed if self.shared else position), []).append(position)
        fits = [
            variants[family[0]]._fit_together(X, y, classes, [variants[position] for position in family])
            for family in families.values()
        ]
        return Reordered(fits, [position for family in families.values() for position in family])

    def _output(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.predictor_(validate_data(self, X, dtype=np.float32, reset=False))[0]


@dataclass(frozen=True)
class Reordered:
    """The outputs of several fits, put back in the order of the candidates."""

    fits: list[Predictor]
    positions: list[int]

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        X = as_rows(X)
        outputs = [output for fit in self.fits for output in fit(X)]
        return [outputs[index] for index in np.argsort(self.positions)]


class Regressor(RegressorMixin, Head):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True)
        self.predictor_ = self.fit_candidates(X, y, [{}])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)


class Classifier(ClassifierMixin, Head):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise slbench.InputError("the target has only one class; give rows of at least two")
        self.predictor_ = self.fit_candidates(X, codes, [{}])
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._output(X).argmax(axis=1)
        return self.classes_[best]


class ProbabilityClassifier(Classifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._output(X)


class MarginClassifier(Classifier):
    def decision_function(self, X: Any) -> np.ndarray:
        margins = self._output(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins


def as_rows(X: Any) -> np.ndarray:
    return np.ascontiguousarray(X, dtype=np.float32)


def row_blocks(rows: int, width: int, cells: int = 2**22) -> list[slice]:
    """Slices that cover the rows, so that a working copy of each stays small.

    >>> row_blocks(5, 2, cells=6)
    [slice(0, 3, None), slice(3, 6, None)]
    """
    step = max(1, cells // width)
    return [slice(start, start + step) for start in range(0, rows, step)]


def probabilities(logits: np.ndarray) -> np.ndarray:
    """The softmax of each row. A single column is the log-odds of the second of two classes.

    >>> probabilities(np.log([[3.0]])).round(2)
    array([[0.25, 0.75]])
    """
    logits = logits.astype(np.float64)
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    return softmax(logits, axis=1)


def log_prior(y: np.ndarray, classes: int) -> np.ndarray:
    """The logits whose `probabilities` are the shares of the classes."""
    logs = np.log(np.maximum(np.bincount(y, minlength=classes), 0.5))
    return np.diff(logs) if classes == 2 else logs - logs.mean()


def indicators(y: np.ndarray, classes: int) -> np.ndarray:
    """A column for each class, or for the second alone, of two."""
    return y[:, None] == (np.arange(classes) if classes > 2 else 1)
