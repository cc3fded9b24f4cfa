"""BERT's forward pass (Devlin et al. 2019) with no padding.

The tokens of many texts lie end to end in one matrix, so every linear layer is one product with no wasted
row. Attention alone needs to know where texts end, and takes those of equal length together.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

from slbench_text.plain_bert import PlainBert

# Enough rows for full speed in the products, and few enough for the activations to stay in the CPU's cache.
TOKEN_BUDGET = 768


def batches(lengths: list[int], budget: int) -> Iterator[list[int]]:
    """Positions, from the shortest text on, in batches of at most `budget` tokens or else of one text.

    >>> list(batches([3, 9, 2, 3], budget=6))
    [[2, 0], [3], [1]]
    """
    batch: list[int] = []
    used = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and used + lengths[position] > budget:
            yield batch
            batch, used = [], 0
        batch.append(position)
        used += lengths[position]
    if batch:
        yield batch


class PackedEncoder:
    def __init__(self, bert: PlainBert, precision: str) -> None:
        self.bert = bert
        self.tokenizer = Tokenizer.from_file(str(bert.folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.opening, self.closing = self.tokenizer.encode("[CLS][SEP]", add_special_tokens=False).ids
        saved = load_file(bert.folder / "model.safetensors")
        self.weights = {name: tensor.to(getattr(torch, precision)) for name, tensor in saved.items()}
        for layer in range(bert.layers):
            prefix = f"encoder.layer.{layer}.attention.self"
            for kind in ("weight", "bias"):
                parts = [self.weights.pop(f"{prefix}.{part}.{kind}") for part in ("query", "key", "value")]
                self.weights[f"{prefix}.{kind}"] = torch.cat(parts)

    @torch.inference_mode()
    def encode(self, texts: list[str], prompt: str, max_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        pieces = (self.tokenizer.encode(prompt + text, add_special_tokens=False).ids for text in texts)
        ids = [[self.opening, *words[: max_length - 2], self.closing] for words in pieces]
        tokens: dict[int, np.ndarray] = {}
        for batch in batches([len(text) for text in ids], TOKEN_BUDGET):
            hidden = self.forward([ids[position] for position in batch]).float().numpy()
            ends = np.cumsum([len(ids[position]) for position in batch])
            tokens.update(zip(batch, np.split(hidden, ends[:-1]), strict=True))
        return [(tokens[position], self._sentence(tokens[position])) for position in range(len(texts))]

    def forward(self, texts: list[list[int]]) -> torch.Tensor:
        """The last hidden states of these texts, end to end."""
        lengths = [len(text) for text in texts]
        ids = torch.tensor([token for text in texts for token in text])
        positions = torch.tensor([position for length in lengths for position in range(length)])
        x = self.weights["embeddings.word_embeddings.weight"][ids]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x += self.weights["embeddings.position_embeddings.weight"][positions]
        x = self._norm(x, "embeddings")
        runs = [(len(list(equal)), length) for length, equal in groupby(lengths)]
        for number in range(self.bert.layers):
            layer = f"encoder.layer.{number}"
            mixed = self._attend(self._linear(x, f"{layer}.attention.self"), runs)
            x = self._add_and_norm(x, mixed, f"{layer}.attention.output")
            widened = torch.ops.aten.gelu_(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._add_and_norm(x, widened, f"{layer}.output")
        return x

    def _attend(self, projected: torch.Tensor, runs: list[tuple[int, int]]) -> torch.Tensor:
        """softmax(QKᵀ/√d)V within each text. A run is a count of texts and the length that they share."""
        mixed = []
        blocks = projected.split([count * length for count, length in runs])
        for block, (count, length) in zip(blocks, runs, strict=True):
            query, key, value = block.view(count, length, 3, self.bert.heads, -1).permute(2, 0, 3, 1, 4)
            heads = functional.scaled_dot_product_attention(query, key, value)
            mixed.append(heads.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(mixed)

    def _linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _add_and_norm(self, residual: torch.Tensor, x: torch.Tensor, name: str) -> torch.Tensor:
        """LayerNorm(residual + xWᵀ + b). The product accumulates into `residual`, which is overwritten."""
        residual += self.weights[f"{name}.dense.bias"]
        return self._norm(residual.addmm_(x, self.weights[f"{name}.dense.weight"].T), name)

    def _norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(x, weight.shape, weight, bias, self.bert.epsilon)

    def _sentence(self, tokens: np.ndarray) -> np.ndarray:
        pooled = tokens.mean(axis=0) if self.bert.pooling == "mean" else tokens[0]
        return pooled / max(float(np.linalg.norm(pooled)), 1e-12) if self.bert.normalize else pooled
