"""Token embeddings as they are cached and handed on: one array for each text, with no padding."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

import slbench


class TokenArray(np.ndarray):
    """One text's (valid tokens × width) embeddings. `sentence` is the model's own embedding of that text."""

    sentence: np.ndarray | None = None

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # Only plain arrays are pickled out of band, which is what lets a cache map them into memory.
        return with_sentence, (np.asarray(self), self.sentence)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        """Whatever is computed from tokens is a plain array."""
        return array[()] if return_scalar else np.asarray(array)


def with_sentence(tokens: np.ndarray, sentence: np.ndarray | None) -> TokenArray:
    array = tokens.view(TokenArray)
    array.sentence = sentence
    return array


def valid_tokens(texts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each text's tokens as a plain array. Input that does not say where each text ends is refused."""
    if getattr(texts, "ndim", 1) == 3:
        raise slbench.InputError(
            "A 3-D array of tokens has no valid lengths, so its padding would count as text. "
            "Give a list with one (valid tokens × width) array for each text."
        )
    arrays = [np.asarray(tokens) for tokens in texts]
    if any(array.ndim != 2 for array in arrays):
        raise slbench.InputError("This stage needs one (valid tokens × width) array for each text.")
    return arrays
