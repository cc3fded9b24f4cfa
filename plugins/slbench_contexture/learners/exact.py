"""The contexture itself, by one eigendecomposition."""

from typing import Any

import numpy as np

from slbench_contexture.contexts import Sample
from slbench_contexture.learners.base import Learner
from slbench_contexture.spectrum import principal


class Exact(Learner):
    """With E[r rᵀ] = VΛVᵀ for the context's root r, μᵢ(x) = ⟨r(x), vᵢ⟩ / √λᵢ, on new rows too.

    For n rows and m landmarks it takes O(nm² + m³) time and O(nm) memory. `spectrum_` holds every λᵢ.

    >>> from slbench_contexture.contexts import Table
    >>> table = Table([[36, 2, 1, 1], [2, 14, 2, 2], [2, 4, 7, 7]])
    >>> Exact(table).fit(table.states).eigenvalues_
    array([0.64, 0.25])
    """

    supervised_name = "contexture-supervised"

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        root = self._fit(X, y)
        reusable = self.context_.reproduces and len(root) == len(X)
        return root @ self.projection_ if reusable else self.transform(X)

    def _learn(self, sample: Sample, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.spectrum_, axes = principal(root, sample.p)
        return self.spectrum_, axes / np.sqrt(self.spectrum_)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self.context_.root(X)

    def _approximation(self, sample: Sample) -> np.ndarray | None:
        return None if self.context_.reproduces else self.transform(sample.X)
