"""What a context is, and the two classes to derive one from."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from slbench import InputError


@dataclass(frozen=True, eq=False)
class Sample:
    """The training rows, their probabilities p, and the labels if any: integer classes or float values."""

    X: np.ndarray
    p: np.ndarray
    y: np.ndarray | None = None
    seed: int = 0

    def pick(self, count: int) -> np.ndarray:
        """The positions of at most `count` random rows, the same ones at every call."""
        return np.random.default_rng(self.seed).permutation(len(self.X))[:count]


def are_classes(y: np.ndarray) -> bool:
    return y.dtype.kind != "f"


def target_columns(y: np.ndarray) -> np.ndarray:
    """Classes as one-hot columns, or values as one column."""
    return (y[:, None] == np.unique(y)).astype(float) if are_classes(y) else y[:, None]


class Context(BaseEstimator):
    """A joint law of the input X and a context variable A, given by a root r of its dual kernel:

        k(x, x′) = Σₐ P(a|x) P(a|x′) / q(a) = 1 + ⟨r(x), r(x′)⟩,   E[r(X)] = 0.

    The constant μ₀ is the 1 in that sum, so the other singular functions are the principal components of r.
    Learners, mixtures and diagnostics need nothing else of a context, which is why they combine freely.
    """

    # Where the values of A are training rows: their positions, and then their marginal `q_`.
    landmarks_: np.ndarray | None = None
    q_: np.ndarray

    @property
    def supervised(self) -> bool:
        """Whether it needs labels."""
        return False

    @property
    def reproduces(self) -> bool:
        """Whether `root` gives the training rows what `fit_root` gave them."""
        return True

    def marginal(self, X: np.ndarray) -> np.ndarray | None:
        """The probabilities of these training rows, or None where they are equal."""
        return None

    def fit_root(self, sample: Sample) -> np.ndarray:
        """Learn from the sample, and return r(x) for each of its rows."""
        raise NotImplementedError

    def root(self, X: np.ndarray) -> np.ndarray:
        """r(x) for any rows, each by itself."""
        raise NotImplementedError


class Conditional(Context):
    """A context with finitely many values, given by P(a|x). Its root is r(x)ₐ = (P(a|x) − q(a)) / √q(a).

    The same rule serves training rows and new ones, which is Nyström's extension.
    """

    def prepare(self, sample: Sample) -> None:
        """Learn whatever `conditional` needs."""

    def conditional(self, X: np.ndarray) -> np.ndarray:
        """P(a|x): a row for each x, that sums to 1, and a column for each a."""
        raise NotImplementedError

    def fit_root(self, sample: Sample) -> np.ndarray:
        self.prepare(sample)
        table = self.conditional(sample.X)
        if not (table.min() >= 0 and np.allclose(table.sum(axis=1), 1, atol=1e-4)):
            raise InputError(f"{type(self).__name__}.conditional must return rows of probabilities.")
        self.q_ = sample.p @ table
        return self._root(table)

    def root(self, X: np.ndarray) -> np.ndarray:
        return self._root(self.conditional(X))

    def _root(self, table: np.ndarray) -> np.ndarray:
        root = table - self.q_
        # A value that the training rows never reach has no singular function, and is left out.
        root *= np.where(self.q_ > 1e-12, self.q_, np.inf) ** -0.5
        return root
