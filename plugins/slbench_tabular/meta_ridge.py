"""A learned basis: a small network, trained so that Ridge on its output predicts well."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state, check_X_y
from sklearn.utils.validation import check_is_fitted, validate_data

from slbench import InputError
from slbench_tabular.episodes import Course, Episodes, FeatureMap
from slbench_tabular.inputs import require_counts, require_switches, target_matrix

SUPPORT_ROWS = QUERY_ROWS = 128
HELD_OUT_SHARE = 0.15
MOST_CHECKED_ROWS = 1024
TASKS_A_STEP = 16


class MetaRidge(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A feature map trained on episodes: Ridge is solved on support rows and scored on query rows.

    `fit` draws the episodes from one table and `fit_tasks` from a family of tasks.

    Args:
        width: The learned features.
        hidden: The units in each of the two layers below them.
        steps: The most training steps.
        linear: After `fit`, put the standardised inputs in front of the learned features.
        task: "classification", "regression", or "auto" to go by the type of `y`.
    """

    def __init__(
        self,
        width: int = 64,
        *,
        hidden: int = 96,
        steps: int = 800,
        linear: bool = True,
        task: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.width = width
        self.hidden = hidden
        self.steps = steps
        self.linear = linear
        self.task = task
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Some rows join no episode, and training stops when Ridge no longer improves on them.

        A map trained on past that point fits its own rows better than any others, which misleads a head.
        """
        X, y = validate_data(self, X, y, ensure_min_samples=4)
        rng = check_random_state(self.random_state)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(X)
        inputs, (targets, _) = self._inputs(X).astype(np.float32), target_matrix(y, self.task)
        held = int(np.clip(HELD_OUT_SHARE * len(X), 1, MOST_CHECKED_ROWS))
        held_out, taught = np.split(rng.permutation(len(X)), [held])
        support = min(SUPPORT_ROWS, len(taught) // 2)
        sampler = np.random.default_rng(rng.randint(2**31))

        def episode(rows: np.ndarray, support: int) -> Episodes:
            return Episodes(inputs[None, rows], targets[None, rows], support)

        def draw() -> Episodes:
            return episode(
                sampler.choice(taught, min(support + QUERY_ROWS, len(taught)), replace=False), support
            )

        fitted = taught[:MOST_CHECKED_ROWS]
        self._train(Course(draw, self.steps, episode(np.r_[fitted, held_out], len(fitted))), rng)
        # The two blocks get equal total variance.
        self.input_scale_ = np.sqrt(self._learned(X).var(axis=0).sum() / X.shape[1]) if self.linear else None
        return self

    def fit_tasks(self, tasks: Sequence[tuple[Any, Any]], shots: int = 10) -> Self:
        """Learn one basis for a family of regression tasks, each (X, y), to be fitted from `shots` rows."""
        tasks = [check_X_y(X, y, y_numeric=True) for X, y in tasks]
        if len({X.shape[1] for X, _ in tasks}) != 1:
            raise InputError("Give one task or more, all with the same columns.")
        rows = min(shots + QUERY_ROWS, *(len(y) for _, y in tasks))
        if not 0 < shots < rows:
            raise InputError(f"shots must be at least 1 and below every task's number of rows; got {shots}.")
        pooled = validate_data(self, np.vstack([X for X, _ in tasks]))
        self.scaler_ = StandardScaler().set_output(transform="default").fit(pooled)
        spread = np.concatenate([y for _, y in tasks]).std() or 1.0
        tables = [np.c_[self._inputs(X), (y - y.mean()) / spread] for X, y in tasks]
        rng = check_random_state(self.random_state)

        def draw() -> Episodes:
            chosen = (tables[i] for i in rng.randint(len(tables), size=TASKS_A_STEP))
            batch = np.array([table[rng.permutation(len(table))[:rows]] for table in chosen])
            return Episodes(batch[..., :-1], batch[..., -1:], shots)

        self._train(Course(draw, self.steps), rng)
        self.input_scale_ = None
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        if self.input_scale_ is None:
            return self._learned(X)
        return np.hstack([self.input_scale_ * self.scaler_.transform(X), self._learned(X)])

    def adapt(self, X_support: Any, y_support: Any, X_query: Any) -> np.ndarray:
        """Predict a new task's query rows from its support rows, by Ridge with the learned penalty."""
        support = self.transform(X_support)
        return Ridge(self.penalty_ * len(support)).fit(support, y_support).predict(self.transform(X_query))

    def _train(self, course: Course, rng: np.random.RandomState) -> None:
        require_counts(self, width=1, hidden=1, steps=1)
        require_switches(self, "linear")
        sizes = [self.n_features_in_, self.hidden, self.hidden, self.width]
        self.layers_, self.penalty_ = FeatureMap(sizes, rng, self.device).train(course)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Standardised, with tails drawn in so that one far value cannot swamp the network."""
        return 2 * np.arcsinh(self.scaler_.transform(X.astype(float)) / 2)

    def _learned(self, X: np.ndarray) -> np.ndarray:
        z = self._inputs(X)
        for weights, bias in self.layers_:
            z = z @ weights + bias
            z *= expit(z)
        return z

    @property
    def _n_features_out(self) -> int:
        return len(self.layers_[-1][1]) + (0 if self.input_scale_ is None else self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
