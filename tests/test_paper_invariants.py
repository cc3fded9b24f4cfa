"""The six invariants of Nagy's "The Structured Latent Basis", appendix A.6, on a real encoder."""

import json

import numpy as np
import pandas as pd
import pytest

import slbench
from slbench.cache import Cache
from slbench.engine.features import Chunk, FeatureMaker
from slbench.study.options import Options
from slbench.study.study import Study
from slbench_text.dct import Modes
from slbench_text.tokens import Tokens
from support.samples import films

TEXTS, LABELS = films()


@pytest.fixture(autouse=True)
def encoder(downloaded, inline):
    downloaded()


def first_split(spec):
    """The plan of a finished run, and a way to make the first outer fold's features again."""
    study = Study([spec], (TEXTS, LABELS), Options.of(protocol="paper"))
    study.run()
    plan = study.cells[0]

    def features(cache):
        return FeatureMaker(cache, plan.labels, plan.splits.outer[0].split, lambda _: None).make(
            plan.trees[0]
        )

    return plan, features


def inputs_only(plan, folder):
    """A cache with the frozen features and the labels, and no fitted stage's output."""
    stored, cache = plan.trees[0].blocks[0].source, Cache(folder)
    stored = stored.blocks[0] if hasattr(stored, "blocks") else stored
    for key in (*stored.chunks, stored.places, plan.labels.key):
        cache[key] = Cache()[key]
    return stored, cache


def test_held_out_rows_can_not_alter_the_training_folds_components(tmp_path):
    plan, features = first_split("dct[svd=8]")
    stored, cache = inputs_only(plan, tmp_path)
    homes, positions = cache[stored.places][:, plan.splits.folds == 0]
    for index, key in enumerate(stored.chunks):
        rows = cache[key].rows
        rows[positions[homes == index]] *= 100
        cache[key] = Chunk(rows)
    before, after = features(Cache()), features(cache)
    np.testing.assert_array_equal(before.train, after.train)
    assert not np.allclose(before.held_out, after.held_out)


def test_held_out_labels_can_not_alter_lda_features(tmp_path):
    plan, features = first_split("sentence|lda")

    def with_flipped_labels(fold):
        _, cache = inputs_only(plan, tmp_path / f"fold-{fold}")
        y, classes, splits = cache[plan.labels.key]
        cache[plan.labels.key] = np.where(splits.folds == fold, 1 - y, y), classes, splits
        return features(cache)

    before, after = features(Cache()), with_flipped_labels(0)
    np.testing.assert_array_equal(before.train, after.train)
    np.testing.assert_array_equal(before.held_out, after.held_out)
    assert not np.allclose(before.train, with_flipped_labels(1).train), "training labels do alter them"


def test_padding_can_not_alter_the_modes():
    alone, beside_a_long_text = (
        Tokens().transform(texts)[:1] for texts in (["fine"], ["fine", "dull " * 100])
    )
    np.testing.assert_allclose(Modes().transform(alone), Modes().transform(beside_a_long_text), atol=1e-4)


def test_tokens_without_valid_lengths_are_refused():
    with pytest.raises(slbench.InputError, match="length"):
        Modes().transform(np.zeros((2, 128, 384), np.float32))


def test_components_of_the_whole_dataset_are_refused():
    class GlobalPCA:
        on, frozen = "sentence", True

        def transform(self, X):
            return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :1]

    with pytest.raises(slbench.InputError, match="is refused"):
        slbench.run(GlobalPCA(), (TEXTS, LABELS), protocol="paper")


def test_json_records_the_protocol_and_the_status(cli):
    pd.DataFrame({"text": TEXTS, "y": LABELS}).to_csv("films.csv", index=False)
    _, out, _ = cli(
        "run", "--on", "films.csv", "--target", "y", "--text", "text", "--protocol", "paper", "--json"
    )
    found = json.loads(out)
    assert (found["protocol"], found["status"], found["results"][0]["status"]) == (
        "paper@1",
        "complete",
        "complete",
    )
    assert {"model", "revision", "prompt", "max_length", "precision"} <= set(
        found["results"][0]["stages"][0]["provenance"]
    )
