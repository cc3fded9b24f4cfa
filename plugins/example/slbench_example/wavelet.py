"""Pooling token embeddings with Haar wavelets."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag


class Pool:
    """The mean token, then for each of `levels` the difference between the halves of ever shorter spans."""

    def __init__(self, levels: int = 2) -> None:
        self.levels = levels

    def transform(self, texts: Sequence[np.ndarray]) -> np.ndarray:
        parts = 2**self.levels
        haar = [np.ones((1, parts))]
        for level in range(self.levels):
            step = np.repeat([1.0, -1.0], parts >> (level + 1))
            haar.append(block_diag(*[step] * 2**level))
        wavelets = np.vstack(haar)
        # Each token takes the wavelets' values at the middle of its own place in the text.
        return np.stack(
            [
                (wavelets[:, (2 * np.arange(len(t)) + 1) * parts // (2 * len(t))] @ t).ravel() / len(t)
                for t in texts
            ]
        )
