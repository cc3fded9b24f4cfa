"""A run's representation and head as a scikit-learn pipeline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from slbench.api.brought import check_savable
from slbench.api.sources import Problem
from slbench.data.conform import Schema, class_values
from slbench.engine.cell import CellRun, HeadRun, Tuned
from slbench.engine.features import gather
from slbench.engine.fitting import class_scores
from slbench.engine.staging import Staging
from slbench.engine.tuning import classify
from slbench.engine.whole import Supply, fit_tree
from slbench.errors import InputError
from slbench.plugin.heads import ResolvedHead
from slbench.plugin.nodes import Input, Node, Scaled, Stage, Stored

_ROWS_AT_ONCE = 2048  # token embeddings are large


def refit(problem: Problem, run: CellRun, head_name: str) -> Pipeline:
    """Each candidate is the one with the best inner score, averaged over the outer folds."""
    plan, data = run.plan, problem.data
    check_savable(problem, plan.representation)
    head, result = next(h for h in plan.heads if h.name == head_name), run.heads[head_name]
    assert isinstance(result, HeadRun)
    best = _overall_best(result.tuned)
    features = Features(plan.representation.trees[_overall_best(run.search)], Schema.of(data), data.task)
    if data.task == "regression":
        y, predictor = data.y, Regressor(head, head.candidates[best], clip=not plan.rows.timed)
    else:
        y, tuned = (
            class_values(data.classes)[data.y],
            [t.offsets[best] for t in result.tuned.trials if t.offsets],
        )
        # Offsets are by class code, and the estimator numbers the classes in their own order.
        offsets = np.mean(tuned, axis=0)[np.argsort(class_values(data.classes))] if tuned else None
        predictor = Classifier(head, head.candidates[best], offsets)
    return Pipeline([("features", features), ("head", predictor)]).fit(_RunRows(plan.staging), y)


def _overall_best(tuned: Tuned) -> int:
    return int(np.mean([trials.means for trials in tuned.trials], axis=0).argmax()) if tuned.trials else 0


@dataclass(frozen=True)
class _RunRows:
    """The run's own rows: already read, and with the output of frozen stages in the cache."""

    staging: Staging

    def __call__(self, node: Node) -> Any:
        if isinstance(node, Input):
            return self.staging.rows_of(node)
        stored = self.staging.lower(node) if isinstance(node, Stage) else None
        if not isinstance(stored, Stored) or not all(key in self.staging.cache for key in stored.chunks):
            return None
        self.staging.write([stored.places] if stored.places else [])
        return gather(self.staging.cache, stored, np.arange(len(self.staging.data))).rows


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
        step = _ROWS_AT_ONCE if self.schema.text else len(table)
        parts = (
            table.iloc[start : start + step].reset_index(drop=True) for start in range(0, len(table), step)
        )
        return np.concatenate([self.fitted_.transform(self._supply(part)) for part in parts])

    def _supply(self, table: Any) -> Supply:
        return lambda node: self.schema.read(table, node.kind) if isinstance(node, Input) else None

    def __repr__(self) -> str:
        return "Features()"


class Classifier(ClassifierMixin, BaseEstimator):
    """`estimator_` is the head itself. It knows the classes by their positions in `classes_`."""

    def __init__(
        self, head: ResolvedHead, candidate: dict[str, Any], offsets: np.ndarray | None = None
    ) -> None:
        self.head = head
        self.candidate = candidate
        self.offsets = offsets

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = self.head.build(self.candidate)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = class_scores(self.estimator_, X, len(self.classes_))
        return self.classes_[classify(scores, self.offsets)]

    @available_if(lambda self: hasattr(self.head.build(), "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(X)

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
        return np.ravel(self.estimator_.predict(X)).astype(float).clip(*self.range_)

    def __repr__(self) -> str:
        return f"Regressor({self.head.name}, {self.candidate})"
