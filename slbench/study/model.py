"""A run's representation and head as a scikit-learn pipeline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from slbench.data.new_rows import Schema, class_values
from slbench.engine.cell import CellRun, HeadRun, Tuned, classify
from slbench.engine.features import Supply, fit_tree, gather
from slbench.engine.heads import class_scores, within
from slbench.engine.plan import CellPlan
from slbench.engine.staging import Staging
from slbench.errors import InputError
from slbench.plugin.nodes import Input, Node, Scaled, Stage, Stored
from slbench.plugin.resolving import ResolvedHead
from slbench.stats.metrics import METRICS
from slbench.stats.probabilities import Calibration, calibrate, decision_offsets
from slbench.study.plan import check_savable

_ROWS_AT_ONCE = 2048  # token embeddings are large


def refit(run: CellRun, head_name: str) -> Pipeline:
    """Each candidate is the one with the best inner score, averaged over the outer folds."""
    plan, data = run.plan, run.plan.data
    check_savable(plan.problem, plan.representation)
    head, result = next(h for h in plan.heads if h.name == head_name), run.heads[head_name]
    assert isinstance(result, HeadRun)
    candidate = head.candidates[_overall_best(result.tuned)]
    tree, rows = plan.representation.trees[_overall_best(run.search)], _RunRows(plan.staging)
    if data.task == "regression":
        y, predictor = data.y, Regressor(head, candidate, clip=not plan.splits.extrapolates)
    else:
        y = class_values(data.classes)[data.y]
        predictor = _calibrated(Classifier(head, candidate), tree, plan, y)
    return Pipeline([("features", Features(tree, Schema.of(data), data.task)), ("head", predictor)]).fit(
        rows, y
    )


def _overall_best(tuned: Tuned) -> int:
    return int(np.mean([trials.means for trials in tuned.trials], axis=0).argmax()) if tuned.trials else 0


def _calibrated(plain: "Classifier", tree: Scaled, plan: CellPlan, y: np.ndarray) -> "Classifier":
    """The classifier with a calibration and a threshold, both learned on the run's own folds.

    The run's scores would not do: each fold chose its own candidate, and candidates differ in scale.
    """
    classes, codes = np.unique(y, return_inverse=True)
    scores = np.full((len(y), len(classes)), np.nan)
    for outer in plan.splits.outer:
        train, held_out = plan.splits.training(outer.split), plan.splits.held_out(outer.split)
        fitted, features = fit_tree(tree, _RunRows(plan.staging, train), codes[train])
        plain.fit(features, codes[train])
        new = fitted.transform(_RunRows(plan.staging, held_out))
        scores[np.ix_(held_out, plain.classes_)] = class_scores(plain.estimator_, new, len(plain.classes_))
    tested = ~np.isnan(scores).all(axis=1)
    codes, scores = codes[tested], scores[tested]
    calibration, offsets = calibrate(codes, scores, hasattr(plain.estimator_, "predict_proba")), None
    metric = "balanced-accuracy" if METRICS[plan.metric].needs_scores else plan.metric
    if METRICS[metric].tunes_offsets:
        offsets = decision_offsets(metric, codes, calibration.logits(scores))
    return Classifier(plain.head, plain.candidate, offsets, calibration)


@dataclass(frozen=True, eq=False)
class _RunRows:
    """The run's own rows, or some of them: already read, and with the output of frozen stages in the cache."""

    staging: Staging
    positions: np.ndarray | None = None

    def __call__(self, node: Node) -> Any:
        positions = np.arange(len(self.staging.data)) if self.positions is None else self.positions
        if isinstance(node, Input):
            return Staging(self.staging.data.take(positions), self.staging.cache).rows_of(node)
        stored = self.staging.lower(node) if isinstance(node, Stage) else None
        if not isinstance(stored, Stored) or not all(key in self.staging.cache for key in stored.chunks):
            return None
        self.staging.write([stored.places] if stored.places else [])
        return gather(self.staging.cache, stored, positions).rows


class Features(TransformerMixin, BaseEstimator):
    """From a table, a file's path, a matrix or texts to the features that the head sees."""

    def __init__(self, tree: Scaled, schema: Schema, task: str) -> None:
        self.tree = tree
        self.schema = schema
        self.task = task

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        target = np.asarray(y, float) if self.task == "regression" else np.unique(y, return_inverse=True)[1]
        supply = X if isinstance(X, _RunRows) else self._supply(self.schema.table(X))
        self.fitted_, features = fit_tree(self.tree, supply, target)
        return features

    def transform(self, X: Any) -> np.ndarray:
        table = self.schema.table(X)
        if not len(table):
            raise InputError("There are no rows to predict.")
        step = _ROWS_AT_ONCE if self.schema.inputs else len(table)
        parts = (
            table.iloc[start : start + step].reset_index(drop=True) for start in range(0, len(table), step)
        )
        return np.concatenate([self.fitted_.transform(self._supply(part)) for part in parts])

    def _supply(self, table: Any) -> Supply:
        return lambda node: self.schema.read(table, node.kind) if isinstance(node, Input) else None

    def __repr__(self) -> str:
        return "Features()"


class Classifier(ClassifierMixin, BaseEstimator):
    """`estimator_` is the head itself. It knows the classes by their positions in `classes_`.

    Attributes:
        offsets: Added to the classes' calibrated logits before the largest is taken. Without them, the head's
            own decision stands.
        calibration: From the head's scores to probabilities. A model saved by 0.2.0 has none, and its offsets
            are added to the head's scores.
    """

    calibration: Calibration | None = None

    def __init__(
        self,
        head: ResolvedHead,
        candidate: dict[str, Any],
        offsets: np.ndarray | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        self.head = head
        self.candidate = candidate
        self.offsets = offsets
        self.calibration = calibration

    @property
    def threshold(self) -> float | None:
        """Of two classes, the second is predicted above this probability. None where no threshold was tuned."""
        if self.calibration is None or self.offsets is None or len(self.offsets) != 2:
            return None
        return float(expit(self.offsets[0] - self.offsets[1]))

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = self.head.build(self.candidate)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = class_scores(self.estimator_, X, len(self.classes_))
        if self.calibration is None or self.offsets is None:
            return self.classes_[classify(scores, self.offsets)]
        return self.classes_[(self.calibration.logits(scores) + self.offsets).argmax(axis=1)]

    @available_if(lambda self: self.calibration is not None or hasattr(self.head.build(), "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = class_scores(self.estimator_, X, len(self.classes_))
        return scores if self.calibration is None else self.calibration.probabilities(scores)

    @available_if(lambda self: hasattr(self.head.build(), "decision_function"))
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.decision_function(X)

    def __repr__(self) -> str:
        return f"Classifier({self.head.name}, {self.candidate})"


class Regressor(RegressorMixin, BaseEstimator):
    """`estimator_` is the head itself. With `clip`, predictions keep to the training targets' range."""

    def __init__(self, head: ResolvedHead, candidate: dict[str, Any], clip: bool = True) -> None:
        self.head = head
        self.candidate = candidate
        self.clip = clip

    def fit(self, X: np.ndarray, y: Any) -> Self:
        target = np.asarray(y, float)
        self.range_ = (target.min(), target.max()) if self.clip else (-np.inf, np.inf)
        self.estimator_ = self.head.build(self.candidate)
        self.estimator_.fit(X, target)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return within(np.ravel(self.estimator_.predict(X)), self.range_)

    def __repr__(self) -> str:
        return f"Regressor({self.head.name}, {self.candidate})"
