"""A baseline that needs no encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import slbench
from slbench_text.stage import Stage, require_count
from slbench_text.svd import MOST_COMPONENTS, truncated_svd

MOST_WORDS = 50_000


@dataclass
class Tfidf(Stage):
    """Latent semantic analysis: (1 + log tf) × idf for each word, rows of unit norm, and then an SVD."""

    svd: int = 256
    random_state: int = 42

    def __post_init__(self) -> None:
        require_count("svd", self.svd, 1, MOST_COMPONENTS)

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequence[str], y: Any = None) -> np.ndarray:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.words_ = TfidfVectorizer(
            token_pattern=r"\w+", sublinear_tf=True, max_features=MOST_WORDS, dtype=np.float32
        )
        try:
            weights = self.words_.fit_transform(X)
        except ValueError as error:
            raise slbench.InputError("tfidf found no words in the texts. Check the text column.") from error
        features, self.directions_ = truncated_svd(weights, self.svd, self.random_state)
        return features

    def transform(self, X: Sequence[str]) -> np.ndarray:
        return self.words_.transform(X) @ self.directions_
