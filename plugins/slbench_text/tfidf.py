"""A baseline that needs no encoder."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np

import slbench
from slbench_text.stage import Stage, require_count
from slbench_text.svd import MOST_COMPONENTS, truncated_svd

MOST_WORDS = 50_000
# Thai and Lao, Burmese, Khmer, Japanese kana, and Chinese characters.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"


def words(text: str) -> list[str]:
    """Runs of letters and digits with their marks. In scripts without spaces: each letter, and each pair.

    >>> words("it's किला"), words("好电影")
    (['it', 's', 'किला'], ['好', '电', '影', '好电', '电影'])
    """
    if text.isascii():
        return re.findall(r"\w+", text)
    spaced, run, letter = _patterns()
    found = spaced.findall(text)
    for letters in map(letter.findall, run.findall(text)):
        found += [*letters, *map("".join, pairwise(letters))]
    return found


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    r"""Python's \w leaves out marks, such as Hindi's vowel signs, and the joiners within Persian words."""
    marks = "".join(c for c in map(chr, range(0x20000)) if unicodedata.category(c)[0] == "M")
    after = f"[{marks}\u200c\u200d]*"
    letter = rf"(?=\w)[{UNSPACED}]{after}"
    return re.compile(rf"(?:[^\W{UNSPACED}]+{after})+"), re.compile(f"(?:{letter})+"), re.compile(letter)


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
            tokenizer=words, token_pattern=None, sublinear_tf=True, max_features=MOST_WORDS, dtype=np.float32
        )
        try:
            weights = self.words_.fit_transform(X)
        except ValueError as error:
            raise slbench.InputError("tfidf found no words in the texts. Check the text column.") from error
        features, self.directions_ = truncated_svd(weights, self.svd, self.random_state)
        return features

    def transform(self, X: Sequence[str]) -> np.ndarray:
        return self.words_.transform(X) @ self.directions_
