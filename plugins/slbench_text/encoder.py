"""Any model, on any device, through sentence-transformers."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedModel
from transformers.utils.logging import disable_progress_bar, get_verbosity, set_verbosity, set_verbosity_error

import slbench
from slbench_text.checkpoint import Checkpoint
from slbench_text.hub import read_json

# Memory grows with the padded tokens in a batch, so long texts go in small batches.
TOKEN_BUDGET = {"cpu": 2048, "accelerator": 16_384}


class GeneralEncoder:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        disable_progress_bar()
        verbosity = get_verbosity()
        set_verbosity_error()  # its report on the weights is a page long, and they are checked below
        dtype = getattr(torch, precision)
        try:
            self.model = SentenceTransformer(
                str(checkpoint.folder),
                device=device,
                local_files_only=True,
                model_kwargs={"torch_dtype": dtype},
            ).to(dtype)
            missing = _void_missing_weights(self.model, checkpoint, dtype)
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise slbench.InputError(f'Can\'t load model "{checkpoint.name}" on {device}: {cause}') from error
        finally:
            set_verbosity(verbosity)
        self.checkpoint = checkpoint
        self.budget = TOKEN_BUDGET["cpu" if device == "cpu" else "accelerator"]
        # A pooler that the checkpoint lacks is harmless, since no output passes through it.
        if missing and not all(np.isfinite(output).all() for output in self.encode(["a text"], "", 8)[0]):
            raise slbench.InputError(
                f'Model "{checkpoint.name}" would run on random weights: its files lack {len(missing):,} '
                f"of them, such as {missing[0]}. Save it again with SentenceTransformer.save, or use another."
            )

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
