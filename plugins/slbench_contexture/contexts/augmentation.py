"""Contexts in which A is a random view of x."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from slbench_contexture.checks import counts, within
from slbench_contexture.contexts.base import Conditional, Sample
from slbench_contexture.contexts.distance import LANDMARKS, RBF


@dataclass(eq=False)
class Augmentation(Conditional):
    """A context given by a random transformation. Derive from it and write `view`.

    SVME and the two contrastive learners train on fresh views. Views have no finite P(a|x), so everything
    else uses a finite stand-in: `draws` fixed views of x, each handed to the landmarks near it by an RBF
    context with γ = `resolution`. That extra step can only lower the singular values.
    """

    _: KW_ONLY
    draws: int = 16
    resolution: float = 8.0
    landmarks: int = LANDMARKS

    def view(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw one transformation from `rng`, and apply that same one to every row."""
        raise NotImplementedError

    def fixed_view(self, X: np.ndarray, draw: int) -> np.ndarray:
        return self.view(X, np.random.default_rng([self.seed_, draw]))

    def prepare(self, sample: Sample) -> None:
        counts(draws=self.draws)
        self.seed_: int = sample.seed
        self.nearby_ = RBF(self.resolution, landmarks=self.landmarks)
        self.nearby_.prepare(sample)
        self.landmarks_ = self.nearby_.landmarks_

    def conditional(self, X: np.ndarray) -> np.ndarray:
        tables = (self.nearby_.conditional(self.fixed_view(X, draw)) for draw in range(self.draws))
        return np.asarray(sum(tables)) / self.draws


@dataclass(eq=False)
class Corruption(Augmentation):
    """Replaces each cell with probability `rate`."""

    rate: float = 0.6

    def replacements(self, rng: np.random.Generator) -> np.ndarray:
        """A random value for each column."""
        raise NotImplementedError

    def view(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        within(0, 1, rate=self.rate)
        return np.where(rng.random(X.shape[1]) < self.rate, self.replacements(rng), X)


class SCARF(Corruption):
    """A cell is replaced by a uniform draw from its column's range, as in Zhai's experiments."""

    def prepare(self, sample: Sample) -> None:
        super().prepare(sample)
        self.low_, self.high_ = sample.X.min(axis=0), sample.X.max(axis=0)

    def replacements(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low_, self.high_)


class CutMix(Corruption):
    """A cell is replaced by its column's value in a random landmark, a new one for each cell."""

    def replacements(self, rng: np.random.Generator) -> np.ndarray:
        donors, width = self.nearby_.points_.shape
        return self.nearby_.points_[rng.integers(donors, size=width), np.arange(width)]
