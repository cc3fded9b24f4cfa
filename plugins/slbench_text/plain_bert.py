"""Whether a model is a plain BERT with mean or CLS pooling, which `packed` can run.

Every setting in its files must be either known to be harmless or have an expected value. Anything else, such
as a setting from a later version of a library, sends the model through sentence-transformers.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slbench_text.hub import read_json

Expected = Mapping[str, Collection[Any]]

SHAPE = {"num_attention_heads", "num_hidden_layers", "layer_norm_eps", "model_type"}
CONFIG_FREE = SHAPE | {
    *("_name_or_path", "architectures", "transformers_version", "id2label", "label2id", "use_cache"),
    *("attention_probs_dropout_prob", "hidden_dropout_prob", "classifier_dropout", "initializer_range"),
    *("hidden_size", "intermediate_size", "max_position_embeddings", "type_vocab_size", "vocab_size"),
    *(
        "dtype",
        "torch_dtype",
        "gradient_checkpointing",
        "tie_word_embeddings",
        "bos_token_id",
        "eos_token_id",
    ),
}
CONFIG: Expected = {
    "model_type": ["bert"],
    "hidden_act": ["gelu"],
    "position_embedding_type": ["absolute"],
    "pad_token_id": [0],
    "is_decoder": [False],
    "add_cross_attention": [False],
}
TRANSFORMER: Expected = {
    "do_lower_case": [False],
    "transformer_task": ["feature-extraction"],
    "modality_config": [{"text": {"method": "forward", "method_output_name": "last_hidden_state"}}],
    "module_output_name": ["token_embeddings"],
}
NORMALIZE: Expected = {f"module_{end}_name": ["sentence_embedding"] for end in ("input", "output")}
MODEL_FREE = {"__version__", "prompts", "default_prompt_name", "similarity_fn_name"}
POOLING_FREE = {"word_embedding_dimension", "embedding_dimension"}
POOLING_FLAGS = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean"}
SPECIAL = {f"{name}_token": f"[{name.upper()}]" for name in ("cls", "sep", "pad", "unk", "mask")}
TOKENIZER_FREE = {
    *("name_or_path", "special_tokens_map_file", "is_local", "local_files_only", "added_tokens_decoder"),
    *("clean_up_tokenization_spaces", "model_max_length", "max_length", "stride", "truncation_strategy"),
    *("pad_to_multiple_of", "pad_token_type_id", "do_lower_case", "strip_accents", "tokenize_chinese_chars"),
}
TOKENIZER: Expected = {
    **{key: [token] for key, token in SPECIAL.items()},
    "tokenizer_class": ["BertTokenizer", "BertTokenizerFast"],
    "backend": ["tokenizers"],
    "do_basic_tokenize": [True],
    "never_split": [None],
    "extra_special_tokens": [{}, []],
    "padding_side": ["right"],
    "truncation_side": ["right"],
}
LAYER = (
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"),
)


@dataclass(frozen=True)
class PlainBert:
    folder: Path
    layers: int
    heads: int
    epsilon: float
    pooling: str
    normalize: bool


def plain_bert(folder: Path) -> PlainBert | None:
    modules = read_json(folder / "modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return None
    config, pooling, *normalize = (read_json(folder / module["path"] / "config.json") for module in modules)
    mode = _pooling_mode(pooling)
    understood = (
        all(module["type"].startswith("sentence_transformers.") for module in modules)
        and modules[0]["path"] == ""
        and config.keys() >= SHAPE
        and _holds(config, CONFIG, CONFIG_FREE)
        and all(_holds(settings, NORMALIZE) for settings in normalize)
        and _holds(read_json(folder / "sentence_bert_config.json"), TRANSFORMER, {"max_seq_length"})
        and _holds(
            read_json(folder / "config_sentence_transformers.json"),
            {"model_type": ["SentenceTransformer"], "truncate_dim": [None]},
            MODEL_FREE,
        )
        and _has_plain_tokenizer(folder)
        and _has_plain_weights(folder, config["num_hidden_layers"])
    )
    if not (understood and mode):
        return None
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    return PlainBert(folder, layers, heads, config["layer_norm_eps"], mode, bool(normalize))


def _holds(settings: Mapping[str, Any], expected: Expected, free: Collection[str] = ()) -> bool:
    return all(value in expected[key] if key in expected else key in free for key, value in settings.items())


def _pooling_mode(settings: Mapping[str, Any]) -> str | None:
    """Older versions save a flag for each mode, and newer ones the mode's name."""
    flags = {key for key in settings if key.startswith("pooling_mode_")}
    modes = [POOLING_FLAGS.get(flag) for flag in flags if settings[flag]]
    expected: Expected = {"include_prompt": [True], "pooling_mode": ["cls", "mean"]}
    if not _holds(settings, expected, POOLING_FREE | flags):
        return None
    return settings.get("pooling_mode", modes[0] if len(modes) == 1 else None)


def _has_plain_tokenizer(folder: Path) -> bool:
    """transformers rebuilds a BERT tokenizer from its settings, so `tokenizer.json` must agree with them."""
    settings, saved = read_json(folder / "tokenizer_config.json"), read_json(folder / "tokenizer.json")
    if (
        not saved
        or not _holds(settings, TOKENIZER, TOKENIZER_FREE)
        or read_json(folder / "added_tokens.json")
    ):
        return False
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
        "strip_accents": settings.get("strip_accents"),
        "lowercase": settings.get("do_lower_case", True),
    }
    word_piece = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    added = [*saved["added_tokens"], *settings.get("added_tokens_decoder", {}).values()]
    return (
        saved["normalizer"] == normalizer
        and saved["pre_tokenizer"] == {"type": "BertPreTokenizer"}
        and word_piece.items() <= saved["model"].items()
        and {token["content"] for token in added} == set(SPECIAL.values())
    )


def _has_plain_weights(folder: Path, layers: int) -> bool:
    """All of them. Where one is missing, the general route says so."""
    from safetensors import SafetensorError, safe_open

    parts = ["embeddings.LayerNorm", *(f"encoder.layer.{n}.{part}" for n in range(layers) for part in LAYER)]
    needed = {f"{part}.{kind}" for part in parts for kind in ("weight", "bias")}
    needed |= {f"embeddings.{table}_embeddings.weight" for table in ("word", "token_type", "position")}
    try:
        with safe_open(folder / "model.safetensors", "numpy") as weights:
            return needed <= set(weights.keys())
    except (OSError, SafetensorError):
        return False
