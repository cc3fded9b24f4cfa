import string

import pytest


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """A plain transformers model with random weights, 40 positions, and a vocabulary of letters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("small-bert")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=40, **sizes))
    for parameter in model.parameters():  # Biases start at zero, where leaving one out would not show.
        parameter.data += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def save_model(small_bert, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    def save_model(pooling="mean", dense=False, include_prompt=True, name="mine", **settings):
        stack = [
            modules.Transformer(str(small_bert)),
            modules.Pooling(16, pooling, include_prompt=include_prompt),
            *([modules.Dense(16, 5), modules.Normalize()] if dense else []),
        ]
        SentenceTransformer(modules=stack, **settings).save(str(tmp_path / name), create_model_card=False)
        return tmp_path / name

    return save_model
