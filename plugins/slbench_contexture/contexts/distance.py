"""Contexts in which A is a landmark near x. Landmarks are random training rows."""

from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.utils import get_tags

from slbench_contexture.checks import counts, within
from slbench_contexture.contexts.base import Conditional, Sample

LANDMARKS = 1024


def squared_distances(X: np.ndarray, points: np.ndarray) -> np.ndarray:
    # About the points' mean, or a large common offset would cancel the digits that matter.
    origin = points.mean(axis=0)
    X, points = X - origin, points - origin
    distances = X @ (-2 * points.T)
    distances += (X**2).sum(axis=1)[:, None]
    distances += (points**2).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


@dataclass(eq=False)
class Nearby(Conditional):
    _: KW_ONLY
    landmarks: int = LANDMARKS

    def distances(self, X: np.ndarray) -> np.ndarray:
        return squared_distances(X, self.points_)

    def prepare(self, sample: Sample) -> None:
        counts(landmarks=self.landmarks)
        self.landmarks_ = sample.pick(self.landmarks)
        self.points_: np.ndarray = sample.X[self.landmarks_]
        self.mean_distance_ = float(self.distances(self.points_[:256]).mean()) or 1.0


@dataclass(eq=False)
class RBF(Nearby):
    """P(a|x) ∝ exp(−γ‖x − a‖²). If `relative`, γ is in units of one over the mean of ‖x − a‖²."""

    gamma: float = 1.0
    relative: bool = True

    def conditional(self, X: np.ndarray) -> np.ndarray:
        within(0, inf, gamma=self.gamma)
        table = self.distances(X)
        # From the nearest landmark, so that a far row does not underflow to 0/0.
        table -= table.min(axis=1, keepdims=True)
        table *= -self.gamma / (self.mean_distance_ if self.relative else 1)
        np.exp(table, out=table)
        table /= table.sum(axis=1, keepdims=True)
        return table


class Laplace(RBF):
    """P(a|x) ∝ exp(−γ‖x − a‖₁). Its singular functions bend along the axes, as a table's targets often do."""

    def distances(self, X: np.ndarray) -> np.ndarray:
        return cdist(X, self.points_, "cityblock")


@dataclass(eq=False)
class KNN(Nearby):
    """Uniform on the nearest landmarks: x itself if it is one, and all that tie with the last."""

    neighbours: int = 30

    def conditional(self, X: np.ndarray) -> np.ndarray:
        counts(neighbours=self.neighbours)
        distances = self.distances(X)
        last = min(self.neighbours, len(self.points_)) - 1
        radius = np.partition(distances, last, axis=1)[:, [last]]
        near = distances <= radius + 1e-9 * (radius + self.mean_distance_)
        return near / near.sum(axis=1, keepdims=True)


@dataclass(eq=False)
class Masked(Conditional):
    """The mean of a context's P(a|x) over random masks, each of which hides a share of the columns."""

    context: Conditional
    hidden: float = 0.2
    masks: int = 16

    @property
    def supervised(self) -> bool:
        return self.context.supervised

    def prepare(self, sample: Sample) -> None:
        counts(masks=self.masks)
        within(0, 1, hidden=self.hidden)
        rng, width = np.random.default_rng(sample.seed), sample.X.shape[1]
        shown = max(1, round(width * (1 - self.hidden)))
        self.parts_ = [(rng.permutation(width)[:shown], clone(self.context)) for _ in range(self.masks)]
        for columns, part in self.parts_:
            part.prepare(replace(sample, X=sample.X[:, columns]))
        self.landmarks_ = self.parts_[0][1].landmarks_

    def conditional(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(sum(part.conditional(X[:, columns]) for columns, part in self.parts_)) / self.masks


@dataclass(eq=False)
class Mapped(Conditional):
    """A context on the output of a scikit-learn transformer, which is how it gets another distance."""

    transformer: Any
    context: Conditional

    @property
    def supervised(self) -> bool:
        return get_tags(self.transformer).target_tags.required or self.context.supervised

    def prepare(self, sample: Sample) -> None:
        self.transformer_, self.context_ = clone(self.transformer), clone(self.context)
        if "random_state" in self.transformer_.get_params(deep=False):
            self.transformer_.set_params(random_state=sample.seed)
        self.context_.prepare(replace(sample, X=self.transformer_.fit_transform(sample.X, sample.y)))
        self.landmarks_ = self.context_.landmarks_

    def conditional(self, X: np.ndarray) -> np.ndarray:
        return self.context_.conditional(self.transformer_.transform(X))
