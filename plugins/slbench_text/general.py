"""Any model, on any device, through sentence-transformers."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers.utils.logging import disable_progress_bar

import slbench
from slbench_text.checkpoint import Checkpoint

# Memory grows with the padded tokens in a batch, so long texts go in small batches.
TOKEN_BUDGET = {"cpu": 2048, "accelerator": 16_384}


class GeneralEncoder:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        disable_progress_bar()
        dtype = getattr(torch, precision)
        try:
            self.model = SentenceTransformer(
                str(checkpoint.folder),
                device=device,
                local_files_only=True,
                model_kwargs={"torch_dtype": dtype},
            ).to(dtype)
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise slbench.InputError(f'Can\'t load model "{checkpoint.name}" on {device}: {cause}') from error
        self.checkpoint = checkpoint
        self.budget = TOKEN_BUDGET["cpu" if device == "cpu" else "accelerator"]

    def encode(self, texts: list[str], prompt: str, max_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if self.checkpoint.is_static:
            return self._look_up([prompt + text for text in texts], max_length)
        self.model.max_seq_length = max_length
        # A model that also reads images or sound would open any text that looks like a path or a URL.
        multimodal = set(getattr(self.model, "modalities", ())) - {"text"}
        outputs = self.model.encode(
            [{"text": text} for text in texts] if multimodal else texts,
            prompt=prompt,
            output_value=None,
            batch_size=max(1, self.budget // max_length),
            show_progress_bar=False,
        )
        if any("token_embeddings" not in output for output in outputs):
            raise slbench.InputError(
                f'Model "{self.checkpoint.name}" gives no token embeddings. Use another.'
            )
        return [
            (
                _array(output["token_embeddings"][output["attention_mask"].bool()]),
                _array(output["sentence_embedding"]),
            )
            for output in outputs
        ]

    def _look_up(self, texts: list[str], max_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """A static model reports only sentences. Its tokens are rows of its table."""
        tokenizer, table = self.model[0].tokenizer, self.model[0].embedding.weight
        tokenizer.enable_truncation(max_length)
        sentences = self.model.encode(texts, prompt="", convert_to_tensor=True, show_progress_bar=False)
        tokens = (table[tokenizer.encode(text, add_special_tokens=False).ids] for text in texts)
        return list(zip(map(_array, tokens), map(_array, sentences), strict=True))


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()
