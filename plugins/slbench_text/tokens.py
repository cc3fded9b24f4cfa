"""The one pass of the encoder that every other stage builds on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol

import numpy as np

import slbench
from slbench_text.checkpoint import Checkpoint, locate
from slbench_text.hub import module_folders
from slbench_text.plain_bert import plain_bert
from slbench_text.ragged import TokenArray, with_sentence
from slbench_text.stage import Stage, require_count

PRECISIONS = ("float32", "bfloat16")


class Encoder(Protocol):
    def encode(self, texts: list[str], prompt: str, max_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each text's valid tokens and its sentence embedding, in float32."""


@dataclass
class Tokens(Stage):
    """Each text's (valid tokens × width) embeddings. The prompt's tokens and the special ones are valid.

    Attributes:
        model: A sentence-transformers model: `owner/name` on Hugging Face, or a folder.
        revision: A commit, tag or branch. By default, the main branch as it was first downloaded.
        prompt: Put before each text. By default the model's own, which for E5 is `"query: "`.
        max_length: Texts are cut to this many tokens, or to the model's limit if that is lower.
    """

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    prompt: str | None = None
    max_length: int = 128
    precision: str = "float32"
    device: str | None = "cpu"

    def __post_init__(self) -> None:
        require_count("max_length", self.max_length, 3, 131_072)
        if self.precision not in PRECISIONS:
            raise slbench.InputError(f"precision must be {' or '.join(PRECISIONS)}, not {self.precision!r}.")

    def provenance(self) -> dict[str, Any]:
        checkpoint, prompt, max_length = self._resolve()
        return {
            "model": checkpoint.name,
            "revision": checkpoint.revision,
            "prompt": prompt,
            "max_length": max_length,
            "precision": self.precision,
            "width": checkpoint.config.get("hidden_size"),
        }

    def review(self, texts: Sequence[str]) -> list[str]:
        checkpoint, prompt, max_length = self._resolve()
        lengths = _token_counts(checkpoint, [prompt + text for text in texts])
        cut = lengths[lengths > max_length]
        if not len(cut):
            return []
        advice = "" if max_length == checkpoint.most_tokens else " Raise max_length to read more."
        return [
            f"{len(cut):,} of {len(texts):,} texts are cut to {max_length} tokens, which loses "
            f"{max((cut - max_length).sum() / lengths.sum(), 0.001):.1%} of all tokens.{advice}"
        ]

    def transform(self, X: Sequence[str]) -> list[TokenArray]:
        checkpoint, prompt, max_length = self._resolve()
        encoder = load_encoder(checkpoint, self.precision, self.device or "cpu")
        return [with_sentence(*pair) for pair in encoder.encode(list(X), prompt, max_length)]

    def _resolve(self) -> tuple[Checkpoint, str, int]:
        checkpoint = locate(str(self.model), None if self.revision is None else str(self.revision))
        prompt = checkpoint.default_prompt if self.prompt is None else str(self.prompt)
        return checkpoint, prompt, min(self.max_length, checkpoint.most_tokens or self.max_length)


@lru_cache(maxsize=2)
def load_encoder(checkpoint: Checkpoint, precision: str, device: str) -> Encoder:
    """The packed forward pass where it is sure to agree, and sentence-transformers elsewhere."""
    if device == "cpu" and (bert := plain_bert(checkpoint.folder)):
        from slbench_text.packed import PackedEncoder

        return PackedEncoder(bert, precision)
    from slbench_text.general import GeneralEncoder

    return GeneralEncoder(checkpoint, precision, device)


def _token_counts(checkpoint: Checkpoint, texts: list[str]) -> np.ndarray:
    """Before any cut."""
    folder = module_folders(checkpoint.folder)[0]
    if not (folder / "tokenizer.json").is_file():
        from transformers import AutoTokenizer

        encoded = AutoTokenizer.from_pretrained(folder)(texts, verbose=False)
        return np.array([len(ids) for ids in encoded["input_ids"]])
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    encode = partial(tokenizer.encode_batch_fast, add_special_tokens=not checkpoint.is_static)
    batches = (encode(texts[start : start + 256]) for start in range(0, len(texts), 256))
    return np.array([len(encoding) for batch in batches for encoding in batch])
