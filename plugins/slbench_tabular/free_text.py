"""How `raw` turns a column of free text into a few numbers."""

import string

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

TOPICS = 32
MOST_WORDS = 5000
MOST_ROWS_TO_LEARN_FROM = 10_000
# A letter of a script without spaces, with its vowel signs and tone marks.
_UNSPACED_LETTER = r"[\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Hiragana}\p{Katakana}\p{Han}ー]\p{M}*"
_PUNCTUATION = string.punctuation + "।॥،؛؟۔"


class FreeText:
    """log(1 + length), and the TF-IDF vector along the first 32 singular vectors of the training texts.

    This is latent semantic analysis (Deerwester et al., 1990), weighted by (1 + log tf) · log(1 + n / df).
    Words are split in Arrow, since this runs over every row for each split of the data.
    """

    # New encoders set it. One saved by 0.2.0 stays False, and so splits words as it did when it was fitted.
    has_pairs = False

    def __init__(self, column: pd.Series) -> None:
        self.has_pairs = True
        some = np.random.default_rng(0).permutation(len(column))[:MOST_ROWS_TO_LEARN_FROM]
        texts = _texts(column.iloc[some])
        rows, words = _words(texts)
        found_in = (
            pd.DataFrame({"row": rows, "word": words.to_pandas()}).drop_duplicates()["word"].value_counts()
        )
        found_in = found_in[(found_in > 1) & (found_in.index != "")].sort_index().nlargest(MOST_WORDS)
        self.vocabulary = pa.array(found_in.index, pa.large_string())
        self.idf = np.log1p(len(texts) / found_in.to_numpy(float))
        self.topics = np.zeros((len(found_in), 0))
        if len(found_in):
            _, strengths, topics = randomized_svd(self._tfidf(texts), TOPICS, n_iter=3, random_state=0)
            self.topics = np.ascontiguousarray(topics[strengths > 1e-6 * strengths[0]].T)
        self.names = [" log length", *(f" topic {number + 1}" for number in range(self.topics.shape[1]))]

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        for start in range(0, len(column), MOST_ROWS_TO_LEARN_FROM):
            rows = slice(start, start + MOST_ROWS_TO_LEARN_FROM)
            texts = _texts(column.iloc[rows])
            out[rows, 0] = np.log1p(pc.utf8_length(texts).to_numpy())
            if self.topics.size:
                out[rows, 1:] = self._tfidf(texts) @ self.topics

    def _tfidf(self, texts: pa.Array) -> sparse.csr_array:
        rows, words = _words(texts) if self.has_pairs else _words_without_pairs(texts)
        places = pc.index_in(words, self.vocabulary).fill_null(-1).to_numpy()
        known = places >= 0
        shape = (len(texts), len(self.vocabulary))
        counts = sparse.csr_array((np.ones(known.sum()), (rows[known], places[known])), shape)
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts, copy=False)


def _texts(column: pd.Series) -> pa.Array:
    return pa.chunked_array([pa.array(column.astype("str").fillna(""), pa.large_string())]).combine_chunks()


def _words(texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Every word, and its row. In scripts without spaces, each letter is a word, and so is each pair."""
    rows, words = _split(texts, _UNSPACED_LETTER, _PUNCTUATION)
    is_letter = pc.match_substring_regex(words, f"^{_UNSPACED_LETTER}").to_numpy(zero_copy_only=False)
    first = np.flatnonzero(is_letter[:-1] & is_letter[1:] & (rows[:-1] == rows[1:]))
    pairs = pc.binary_join_element_wise(words.take(first), words.take(first + 1), pa.scalar("", words.type))
    return np.concatenate([rows, rows[first]]), pa.concat_arrays([words, pairs])


def _words_without_pairs(texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    return _split(texts, "[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]", string.punctuation)


def _split(texts: pa.Array, letter: str, punctuation: str) -> tuple[np.ndarray, pa.Array]:
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), f"({letter})", r" \1 ")
    words = pc.utf8_split_whitespace(spaced)
    return pc.list_parent_indices(words).to_numpy(), pc.utf8_trim(words.flatten(), punctuation)
