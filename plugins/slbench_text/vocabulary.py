"""What a model's tokenizer makes of some texts, found without loading the model."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from slbench_text.checkpoint import Checkpoint
from slbench_text.hub import module_folders

SAMPLE = 1000


class Vocabulary:
    def __init__(self, checkpoint: Checkpoint) -> None:
        folder = module_folders(checkpoint.folder)[0]
        self.adds_special = not checkpoint.is_static
        self.has_file = (folder / "tokenizer.json").is_file()
        self.tokenizer: Any
        if self.has_file:
            from tokenizers import Tokenizer

            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()
        else:
            from transformers import AutoTokenizer

            self.tokenizer = AutoTokenizer.from_pretrained(folder)

    def token_counts(self, texts: list[str]) -> np.ndarray:
        """Before any cut."""
        batches = (self._ids(texts[start : start + 256]) for start in range(0, len(texts), 256))
        return np.array([len(ids) for batch in batches for ids in batch])

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of its characters that the average text loses on the way to tokens and back.

        A count of tokens would miss it: a whole sentence of Thai is one unknown token, and its "?!" two known.
        """
        chosen = np.random.default_rng(0).permutation(len(texts))[:SAMPLE]
        some = [texts[at] for at in chosen if _characters(texts[at])]
        if not some:
            return 0.0
        decoded = (self.tokenizer.decode(ids, skip_special_tokens=True) for ids in self._ids(some))
        kept = [_characters(known) / _characters(text) for text, known in zip(some, decoded, strict=True)]
        return float(1 - np.minimum(kept, 1).mean())

    def _ids(self, texts: list[str]) -> list[list[int]]:
        if not self.has_file:
            return self.tokenizer(texts, verbose=False)["input_ids"]
        return [
            text.ids for text in self.tokenizer.encode_batch_fast(texts, add_special_tokens=self.adds_special)
        ]


def _characters(text: str) -> int:
    """Letters, digits and symbols, without the accents and spaces that tokenizers change on purpose."""
    return sum(unicodedata.category(c)[0] in "LNS" for c in unicodedata.normalize("NFKD", text))
