"""The cosine transform of a text along its tokens (Almarwani et al. 2019), without padding.

For embeddings E of L tokens, mode k is Ê_k = α_k Σ_ℓ E_ℓ cos(π (2ℓ + 1) k / 2L), with α₀ = √(1/L) and
α_k = √(2/L) otherwise: the orthonormal DCT-II. Its energy is e_k = ‖Ê_k‖₂.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import slbench
from slbench_text.ragged import valid_tokens
from slbench_text.stage import Stage, require_count
from slbench_text.svd import MOST_COMPONENTS, truncated_svd

MOST_MODES = 512


@dataclass
class Modes(Stage):
    """A row for each text: Ê₀ … Ê_{k−1} flattened, then ‖E‖ and L, which compaction is measured against."""

    k: int = 8

    def __post_init__(self) -> None:
        require_count("k", self.k, 1, MOST_MODES)

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        from scipy.fft import dct

        texts = valid_tokens(X)
        rows = np.zeros((len(texts), self.k * texts[0].shape[1] + 2 if texts else 2), np.float32)
        for row, tokens in zip(rows, texts, strict=True):
            if len(tokens):
                # A text of L tokens has only L modes. The rest stay zero.
                modes = dct(tokens, norm="ortho", axis=0)[: self.k]
                row[: modes.size] = modes.ravel()
                row[-2:] = np.linalg.norm(tokens), len(tokens)
        return rows


@dataclass
class Energies(Stage):
    """e₀ … e_{k−1}, from the rows that `Modes` gives for the same k."""

    k: int = 8

    def transform(self, X: np.ndarray) -> np.ndarray:
        modes = X[:, :-2].reshape(len(X), self.k, -1)
        return np.sqrt(np.einsum("nkd,nkd->nk", modes, modes))


@dataclass
class Spectral(Stage):
    """The modes' first `svd` principal components (or with `svd=0` the modes), then their energies."""

    k: int = 8
    svd: int = 256
    energies: bool = True
    random_state: int = 42

    def __post_init__(self) -> None:
        require_count("svd", self.svd, 0, MOST_COMPONENTS)
        if self.energies not in (True, False):
            raise slbench.InputError(f"energies must be true or false, not {self.energies!r}.")

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: np.ndarray, y: Any = None) -> np.ndarray:
        features = X[:, :-2]
        if self.svd:
            self.mean_ = features.mean(axis=0, dtype=np.float64).astype(np.float32)
            features, self.directions_ = truncated_svd(features - self.mean_, self.svd, self.random_state)
        return self._with_energies(features, X)

    def transform(self, X: np.ndarray) -> np.ndarray:
        features = (X[:, :-2] - self.mean_) @ self.directions_ if self.svd else X[:, :-2]
        return self._with_energies(features, X)

    def _with_energies(self, features: np.ndarray, X: np.ndarray) -> np.ndarray:
        return np.hstack([features, Energies(self.k).transform(X)] if self.energies else [features])

    def diagnostics(self, X: np.ndarray, y: Any = None) -> dict[str, Any]:
        """Compaction: the mean over texts of e_k² / ‖E‖², beside white noise's, which is 1/L for k < L."""
        X = X[X[:, -2] > 0]
        norm, length = X[:, -2:-1].astype(float), X[:, -1:].astype(float)
        frequencies = np.arange(self.k)
        shares = {
            "measured": np.mean((Energies(self.k).transform(X) / norm) ** 2, axis=0),
            "white noise": np.mean(np.where(frequencies < length, 1 / length, 0), axis=0),
        }
        return {
            "energy_by_frequency": {
                name: {"x": frequencies.tolist(), "y": share.tolist()} for name, share in shares.items()
            },
            "energy_kept": {name: float(share.sum()) for name, share in shares.items()},
            "mean_tokens": float(length.mean()),
        }
