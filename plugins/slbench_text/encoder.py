"""Running a model through sentence-transformers, on batches of texts of like length."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from transformers import PreTrainedModel
from transformers.utils.logging import disable_progress_bar, get_verbosity, set_verbosity, set_verbosity_error

import slbench
from slbench_text.checkpoint import Checkpoint
from slbench_text.hub import read_json
from slbench_text.ragged import TokenArray, with_sentence

# The tokens in a batch, with its padding. A CPU gains nothing from more, and pads less with few.
TOKEN_BUDGET = {"cpu": 1024, "accelerator": 16_384}


class TextEncoder:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        disable_progress_bar()
        verbosity = get_verbosity()
        set_verbosity_error()  # its report on the weights is a page long, and they are checked below
        dtype = getattr(torch, precision)
        try:
            self.model = SentenceTransformer(
                str(checkpoint.folder), device=device, local_files_only=True, model_kwargs={"dtype": dtype}
            )
            self.model.to(dtype).eval()
            missing = _void_missing_weights(self.model, checkpoint, dtype)
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise slbench.InputError(f'Can\'t load model "{checkpoint.name}" on {device}: {cause}') from error
        finally:
            set_verbosity(verbosity)
        self.checkpoint = checkpoint
        self.budget = TOKEN_BUDGET["cpu" if device == "cpu" else "accelerator"]
        if missing:
            # A pooler that the checkpoint lacks is harmless, since no output passes through it.
            [trial] = self.encode(["a text"], "", 8)
            if not np.isfinite(np.append(trial, np.asarray(trial.sentence))).all():
                raise slbench.InputError(
                    f'Model "{checkpoint.name}" would run on random weights: its files lack {len(missing):,} '
                    f"of them, such as {missing[0]}. Save it again with SentenceTransformer.save, or use another."
                )

    @torch.inference_mode()
    def encode(
        self, texts: Sequence[str], prompt: str, max_length: int, layer: int | None = None
    ) -> list[TokenArray]:
        """Each text's valid tokens in float32, with the model's own sentence embedding.

        Args:
            layer: Where the tokens come from, numbered as transformers' `hidden_states`: 0 is the embeddings,
                and −1 the last layer. By default they are the model's output.
        """
        if layer is not None:
            self._keep_layers()
        if not texts:
            return []
        prompted = [prompt + text for text in texts]
        if self.checkpoint.is_static:
            return self._look_up(prompted, max_length)
        self.model.max_seq_length = max_length
        ids = self.model.tokenizer(prompted, truncation=True, max_length=max_length)["input_ids"]
        encoded: dict[int, TokenArray] = {}
        for batch in batches([len(tokens) for tokens in ids], self.budget):
            outputs = self._forward([texts[position] for position in batch], prompt, layer)
            encoded.update(zip(batch, outputs, strict=True))
        return [encoded[position] for position in range(len(texts))]

    def _forward(self, texts: list[str], prompt: str, layer: int | None) -> list[TokenArray]:
        # A model that also reads images or sound would open any text that looks like a path or a URL.
        multimodal = set(self.model.modalities) - {"text"}
        features = self.model.preprocess([{"text": text} for text in texts] if multimodal else texts, prompt)
        if layer is not None:
            features["output_hidden_states"] = True
        output = self.model(batch_to_device(features, self.model.device))
        if "token_embeddings" not in output:
            raise slbench.InputError(
                f'Model "{self.checkpoint.name}" gives no token embeddings. Use another.'
            )
        padded = _array(output["token_embeddings"] if layer is None else self._layer(output, layer))
        valid = _array(output["attention_mask"]) > 0
        sentences = _array(output["sentence_embedding"][:, : self.model.truncate_dim])
        return [
            with_sentence(tokens[mask], sentence)
            for tokens, mask, sentence in zip(padded, valid, sentences, strict=True)
        ]

    def _keep_layers(self) -> None:
        """sentence-transformers passes on the hidden states only where the network's config asks for them."""
        network = self.model.transformers_model
        if network is None:
            raise slbench.InputError(f'Model "{self.checkpoint.name}" has no layers. Use a transformer.')
        network.config.output_hidden_states = True

    def _layer(self, output: dict[str, Any], layer: int) -> torch.Tensor:
        states = output["all_layer_embeddings"]
        if not -len(states) <= layer < len(states):
            raise slbench.InputError(
                f'Model "{self.checkpoint.name}" has no layer {layer}. Choose from 0 to {len(states) - 1}.'
            )
        return states[layer]

    def _look_up(self, texts: list[str], max_length: int) -> list[TokenArray]:
        """A static model reports only sentences. Its tokens are rows of its table."""
        tokenizer, table = self.model[0].tokenizer, self.model[0].embedding.weight
        tokenizer.enable_truncation(max_length)
        sentences = self.model.encode(texts, prompt="", convert_to_tensor=True, show_progress_bar=False)
        tokens = (table[tokenizer.encode(text, add_special_tokens=False).ids] for text in texts)
        return list(map(with_sentence, map(_array, tokens), _array(sentences)))


def batches(lengths: list[int], budget: int) -> Iterator[list[int]]:
    """Positions, from the longest text down, in batches of at most `budget` padded tokens or else of one text.

    >>> list(batches([3, 9, 2, 3], budget=6))
    [[1], [0, 3], [2]]
    """
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        longest = max(1, lengths[order[start]])
        size = max(1, budget // longest)
        yield order[start : start + size]
        start += size


def _void_missing_weights(
    model: SentenceTransformer, checkpoint: Checkpoint, dtype: torch.dtype
) -> list[str]:
    """Makes NaN of the weights that transformers drew at random for want of saved ones, and names them.

    sentence-transformers passes on no word of them, so each transformer is loaded a second time to ask.
    """
    paths = [module["path"] for module in read_json(checkpoint.folder / "modules.json")] or [""]
    missing = []
    for path, module in zip(paths, model, strict=False):
        if isinstance(network := getattr(module, "auto_model", None), PreTrainedModel):
            _, report = type(network).from_pretrained(
                checkpoint.folder / path, config=network.config, dtype=dtype, output_loading_info=True
            )
            for name, weight in network.named_parameters():
                if name in report["missing_keys"]:
                    weight.detach().fill_(torch.nan)
                    missing.append(name)
    return missing


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()
