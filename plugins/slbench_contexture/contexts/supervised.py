"""Contexts made from labels: k(x, x′) = 1 + ⟨z, z′⟩ for a whitened z, so every non-zero λ is 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import RidgeCV

from slbench_contexture.contexts.base import Context, Sample, are_classes, target_columns
from slbench_contexture.contexts.distance import RBF, Mapped
from slbench_contexture.contexts.maps import Soften
from slbench_contexture.spectrum import whiten, whitening


class Labels(Context):
    """A is the label. For classes, k(x, x′) = 1[y = y′] / q(y); for values, z is the standardised label.

    New rows have no label, so their root is E[z | x], estimated by Ridge on an RBF context's root. Learners
    that need it give the training rows that estimate too, so no feature is a copy of the label.
    """

    @property
    def supervised(self) -> bool:
        return True

    @property
    def reproduces(self) -> bool:
        return False

    def fit_root(self, sample: Sample) -> np.ndarray:
        assert sample.y is not None
        white = whiten(target_columns(sample.y), sample.p)
        root = white if white.size else np.zeros((len(white), 1))
        self.dictionary_ = Mapped(Soften(), RBF(landmarks=256))
        self.ridge_ = RidgeCV(np.logspace(-6, 3, 10)).fit(self.dictionary_.fit_root(sample), root)
        return root

    def root(self, X: np.ndarray) -> np.ndarray:
        return self.ridge_.predict(self.dictionary_.root(X)).reshape(len(X), -1)


@dataclass(eq=False)
class BoostingRounds(TransformerMixin, BaseEstimator):
    """Each XGBoost round's own prediction: a column for each round, times the classes if over two."""

    rounds: int = 100
    depth: int = 5
    rate: float = 0.1

    def fit(self, X: np.ndarray, y: np.ndarray) -> "BoostingRounds":
        import xgboost

        kind = xgboost.XGBClassifier if are_classes(y) else xgboost.XGBRegressor
        model = kind(n_estimators=self.rounds, max_depth=self.depth, learning_rate=self.rate, n_jobs=1)
        # XGBoost refuses classes with gaps, and adds in float32, which a large mean would swamp.
        y = np.unique(y, return_inverse=True)[1] if are_classes(y) else (y - y.mean()) / (y.std() or 1)
        self.booster_ = model.fit(X, y).get_booster()
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)
        margins = [
            self.booster_.inplace_predict(X, iteration_range=(index, index + 1), predict_type="margin")
            for index in range(self.rounds)
        ]
        return np.column_stack(margins)


@dataclass(eq=False)
class Teacher(Context):
    """z is the output of a scikit-learn transformer fitted on the labels: by default, XGBoost's rounds.

    Whitening keeps at most `limit` directions, and none whose deviation is under `threshold` of the largest.
    """

    model: Any = None
    threshold: float = 1e-3
    limit: int = 512

    @property
    def supervised(self) -> bool:
        return True

    def fit_root(self, sample: Sample) -> np.ndarray:
        assert sample.y is not None
        self.model_ = (BoostingRounds() if self.model is None else clone(self.model)).fit(sample.X, sample.y)
        outputs = self.model_.transform(sample.X).astype(float)
        self.mean_ = sample.p @ outputs
        outputs -= self.mean_  # in place: with many classes there are thousands of columns
        white = whitening(outputs, sample.p, self.threshold**2)[:, : self.limit]
        self.whitening_ = white if white.size else np.zeros((len(white), 1))
        return outputs @ self.whitening_

    def root(self, X: np.ndarray) -> np.ndarray:
        return (self.model_.transform(X) - self.mean_) @ self.whitening_
