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
        self.budget = TOKEN_BUDGET["cpu" if device == "cpu" else "accelerator"]

    def encode(self, texts: list[str], prompt: str, max_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        if self.model.max_seq_length != float("inf"):  # Static embeddings have no limit to set.
            self.model.max_seq_length = max_length
        outputs = self.model.encode(
            texts,
            prompt=prompt,
            output_value=None,
            batch_size=max(1, self.budget // max_length),
            show_progress_bar=False,
        )
        return [(_valid_tokens(output), _array(output["sentence_embedding"])) for output in outputs]


def _valid_tokens(output: dict[str, torch.Tensor]) -> np.ndarray:
    if "token_embeddings" not in output:
        return np.empty((0, 0), np.float32)
    return _array(output["token_embeddings"][output["attention_mask"].bool()])


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()
