"""The encoder, against `SentenceTransformer.encode` and transformers' hidden states."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import slbench
from slbench_text.checkpoint import locate
from slbench_text.dct import Modes
from slbench_text.pooling import Sentence
from slbench_text.tokens import Tokens, load_encoder

TEXTS = [
    "A gorgeous, witty film.",
    "",
    " \t\n",
    "Déjà VU — 日本語 🎬 naïve\x00\u200b",
    "It says [SEP] and [PAD] aloud.",
    "dull",
    "fine",
    "on and on " * 60,
    "x" * 300,
]


def encoder_of(folder):
    return load_encoder(locate(str(folder), None), "float32", "cpu")


def stock(model, max_length):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(str(locate(str(model), None).folder), device="cpu")
    reference.max_seq_length = max_length
    return reference


def assert_agrees(stage, max_length, prompt=None):
    texts = stage.transform(TEXTS)
    expected = stock(stage.model, max_length).encode(TEXTS, prompt=prompt, output_value=None, batch_size=1)
    sentences = np.array([output["sentence_embedding"].numpy() for output in expected])
    assert_allclose(Sentence().transform(texts), sentences, atol=1e-5, rtol=0)
    for tokens, output in zip(texts, expected, strict=True):
        assert tokens.dtype == np.float32
        assert_allclose(tokens, output["token_embeddings"].numpy(), atol=5e-5, rtol=0)
    assert max(map(len, texts)) == stage.provenance()["max_length"] == max_length


def test_the_default_model(downloaded):
    assert_agrees(Tokens(downloaded()), 128)


def test_e5_gets_its_prefix(downloaded):
    model = downloaded("intfloat/e5-small-v2")
    assert_agrees(Tokens(model, max_length=48), 48, prompt="query: ")
    assert [Tokens(model, prompt=prompt).provenance()["prompt"] for prompt in (None, "")] == ["query: ", ""]


@pytest.mark.parametrize(
    "saved",
    [
        {"pooling": "mean"},
        {"pooling": "cls"},
        {"prompts": {"task": "say "}, "default_prompt_name": "task"},
        {"pooling": "cls", "dense": True},
        {"pooling": ("max", "lasttoken")},
        {"include_prompt": False, "prompts": {"task": "say "}, "default_prompt_name": "task"},
        {"truncate_dim": 4},
    ],
)
def test_a_folder_with_any_pooling(save_model, saved):
    assert_agrees(Tokens(save_model(**saved)), 40)


def test_a_plain_transformers_folder(small_bert):
    assert_agrees(Tokens(small_bert, max_length=20), 20)


def test_a_static_model(small_bert, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    table = StaticEmbedding(Tokenizer.from_file(str(small_bert / "tokenizer.json")), embedding_dim=6)
    model = SentenceTransformer(modules=[table], device="cpu")
    model.save(str(tmp_path), create_model_card=False)
    stage = Tokens(tmp_path, max_length=4)
    texts = stage.transform(["dull", "", "abcdef"])
    assert [tokens.shape for tokens in texts] == [(4, 6), (0, 6), (4, 6)]
    assert_allclose(Sentence().transform(texts), model.encode(["dull", "", "abcd"]), atol=1e-6)
    assert_allclose(texts[0].mean(axis=0), texts[0].sentence, atol=1e-6)
    assert stage.review(["dull", "abcdef"])[0].startswith("1 of 2 texts")
    with pytest.raises(slbench.InputError, match="has no layers"):
        encoder_of(tmp_path).encode(["dull"], "", 4, layer=0)


@pytest.mark.parametrize("family", ["bert", "t5"])
def test_any_layer_equals_the_hidden_state_of_transformers(family, small_bert, tmp_path):
    from transformers import AutoModel, AutoTokenizer, T5Config, T5EncoderModel

    tokenizer = AutoTokenizer.from_pretrained(small_bert)
    if family == "bert":
        network = AutoModel.from_pretrained(small_bert)
    else:
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 2}
        network = T5EncoderModel(T5Config(vocab_size=len(tokenizer), **sizes))
    network.eval().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    inputs = [tokenizer("say " + text, truncation=True, max_length=20, return_tensors="pt") for text in TEXTS]
    expected = [network(one["input_ids"], output_hidden_states=True).hidden_states for one in inputs]
    encoder = encoder_of(tmp_path)
    sentences = Sentence().transform(encoder.encode(TEXTS, "say ", 20))
    for layer in (0, 1, 2, -1):
        texts = encoder.encode(TEXTS, "say ", 20, layer)
        for tokens, states in zip(texts, expected, strict=True):
            assert_allclose(tokens, states[layer][0].detach(), atol=5e-5, rtol=0)
        assert_allclose(Sentence().transform(texts), sentences, atol=1e-6)
    with pytest.raises(slbench.InputError, match=r"has no layer 3\. Choose from 0 to 2"):
        encoder.encode(TEXTS, "", 20, 3)


def test_padding_never_reaches_the_spectrum(save_model):
    stage = Tokens(save_model(dense=True))
    alone, beside_a_longer_text = stage.transform(["ab"]), stage.transform(["ab", "a much longer text"])[:1]
    assert_allclose(Modes().transform(beside_a_longer_text), Modes().transform(alone), atol=1e-5)


@pytest.mark.parametrize("dense", [False, True])
def test_bfloat16_is_close_and_recorded(save_model, dense):
    folder = save_model(dense=dense)
    half = Tokens(folder, precision="bfloat16")
    rough, exact = (Sentence().transform(stage.transform(TEXTS)) for stage in (half, Tokens(folder)))
    assert 1e-5 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.03
    assert half.provenance()["precision"] == "bfloat16"


@settings(deadline=None)
@given(st.lists(st.integers(0, 30)), st.integers(1, 60))
def test_batches_hold_each_text_once_within_the_budget(lengths, budget):
    from slbench_text.encoder import batches

    made = list(batches(lengths, budget))
    assert sorted(position for batch in made for position in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[at] for at in batch) <= budget for batch in made)


def test_short_texts_are_not_padded_to_the_length_of_long_ones(save_model):
    from slbench_text.encoder import TOKEN_BUDGET

    folder, sizes = save_model(), []
    transformer = encoder_of(folder).model[0]
    transformer.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0]["input_ids"].numel()))
    # The second text has more characters, and is one unknown token.
    texts = Tokens(folder).transform(["on and on " * 10, "x" * 101] * 120)
    assert [len(tokens) for tokens in texts] == [40, 3] * 120
    assert max(sizes) <= TOKEN_BUDGET["cpu"]
    assert 120 * 43 <= sum(sizes) < 1.1 * 120 * 43
    assert Tokens(folder).transform([]) == []


def test_review_counts_the_texts_that_are_cut(small_bert):
    texts = ["abc", "abcdefgh", "abcdefghijkl", ""]  # 5, 10, 14 and 2 tokens
    assert Tokens(small_bert, max_length=14).review(texts) == []
    assert Tokens(small_bert, max_length=10).review(texts) == [
        "1 of 4 texts are cut to 10 tokens, which loses 12.9% of all tokens. Raise max_length to read more."
    ]
    assert Tokens(small_bert, max_length=10, prompt="a ").review(texts)[0].startswith("2 of 4")


def test_a_folder_is_recorded_by_name_and_content(save_model, tmp_path):
    folder = save_model()
    before, first = Tokens(folder).provenance(), Tokens(folder).transform(["ab"])[0].sentence
    assert (before["model"], before["width"]) == ("mine", 16)
    assert str(tmp_path) not in str(before)
    assert Tokens(save_model(name="copy")).provenance()["revision"] == before["revision"]
    save_model(pooling="cls")
    assert Tokens(folder).provenance()["revision"] != before["revision"]
    assert not np.allclose(Tokens(folder).transform(["ab"])[0].sentence, first)


def test_the_default_model_works_offline_and_only_encoding_needs_slow_imports(downloaded, monkeypatch):
    downloaded()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    script = """
import sys
import slbench_text.dct, slbench_text.pooling, slbench_text.tfidf
from slbench_text.tokens import Tokens
slow = {"torch", "sklearn", "scipy", "transformers", "sentence_transformers"}
Tokens().provenance(), Tokens().review(["a"])
print(*slow & set(sys.modules))
print(Tokens().transform(["a"])[0].shape)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines() == ["", "(3, 384)"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"precision": "float16"}, "float32 or bfloat16"),
        ({"max_length": 0}, "max_length must be a whole number"),
        ({"max_length": "long"}, "max_length must be a whole number"),
        ({"model": "./no/such/folder"}, "No folder"),
        ({"model": "."}, "No model in the folder"),
        ({"model": ".", "revision": "main"}, "no revisions"),
    ],
)
def test_a_bad_parameter_is_an_input_error(params, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(slbench.InputError, match=message):
        Tokens(**params).provenance()


def test_damaged_weights_are_an_input_error(save_model):
    folder = save_model()
    (folder / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    with pytest.raises(slbench.InputError, match=r'load model "mine"[^\n]*$'):
        Tokens(folder).transform(["ab"])


def resave(folder, rename):
    """The weights under new names, without those that get none."""
    from safetensors.torch import load_file, save_file

    weights = {
        rename(name): weight.clone() for name, weight in load_file(folder / "model.safetensors").items()
    }
    weights.pop(None, None)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    "rename",
    [
        lambda name: f"wrapper.{name}",
        lambda name: None if name == "encoder.layer.1.output.LayerNorm.bias" else name,
    ],
    ids=["prefixed", "one missing"],
)
def test_weights_that_did_not_load_are_an_input_error(save_model, rename, plain):
    resave(folder := save_model(), rename)
    if plain:
        (folder / "modules.json").unlink()
    with pytest.raises(slbench.InputError, match=r'"mine" would run on random weights[^\n]*$'):
        Tokens(folder).transform(["ab"])


@pytest.mark.parametrize("head", [None, "classifier.weight"])
def test_a_missing_pooler_and_an_extra_head_are_harmless(save_model, head):
    whole, folder = save_model(name="whole"), save_model()
    resave(folder, lambda name: head if name.startswith("pooler") else f"bert.{name}")
    assert_allclose(Tokens(folder).transform(["ab"])[0], Tokens(whole).transform(["ab"])[0], atol=5e-5)


@pytest.mark.parametrize(
    ("file", "setting"),
    [("sentence_bert_config.json", "max_seq_length"), ("tokenizer_config.json", "model_max_length")],
)
def test_texts_are_cut_at_the_models_own_length(save_model, file, setting):
    from sentence_transformers import SentenceTransformer

    folder = save_model()
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | {setting: 12}))
    stage = Tokens(folder)
    assert_allclose(
        Sentence().transform(stage.transform(TEXTS)),
        SentenceTransformer(str(folder), device="cpu").encode(TEXTS),
        atol=1e-5,
    )
    assert [Tokens(folder, max_length=n).provenance()["max_length"] for n in (8, 20)] == [8, 12]
    assert stage.review(["a" * 20]) == ["1 of 1 texts are cut to 12 tokens, which loses 45.5% of all tokens."]
    del vars(stage)["heeds_max_seq_length"]  # as 0.2.0 saved it
    assert max(map(len, stage.transform(TEXTS))) == 40


@pytest.mark.parametrize("tokenizer_file", [True, False])
def test_unknown_tokens_are_reported_and_stop_the_run_where_they_prevail(save_model, tokenizer_file):
    folder = save_model()
    if not tokenizer_file:
        vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
        (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
        (folder / "tokenizer.json").unlink()
    stage = Tokens(folder)
    assert stage.review(["Déjà vu", "", "fine"]) == []
    assert stage.review(["good", "fine", "dull", "อาหาร"])[0].startswith("25% of the average text is unknown")
    with pytest.raises(slbench.InputError, match=r"80% of the average text.*multilingual-MiniLM"):
        stage.review(["อาหารยอด a b", ""])
