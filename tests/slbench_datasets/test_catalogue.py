import csv

import numpy as np
import pytest

from slbench.data.pinned import load_pinned
from slbench_datasets import slbench_datasets

DATASETS = {dataset.name: dataset for dataset in slbench_datasets()}

# Rows, input columns and classes, as the datasets' own descriptions give them.
PINNED = {
    "sst2": (9613, 0, 2),
    "rotten-tomatoes": (10662, 0, 2),
    "trec": (5952, 0, 6),
    "banking77": (13083, 0, 77),
    "long-reviews": (2000, 0, 2),
    "credit-g": (1000, 20, 2),
    "diabetes": (768, 8, 2),
    "cmc": (1473, 9, 3),
    "vehicle": (846, 18, 4),
    "credit-approval": (690, 15, 2),
    "kr-vs-kp": (3196, 36, 2),
    "phoneme": (5404, 5, 2),
    "spambase": (4601, 57, 2),
    "letter": (20000, 16, 26),
    "bank-marketing": (45211, 16, 2),
    "kin8nm": (8192, 8, 0),
    "cpu-act": (8192, 21, 0),
    "abalone": (4177, 8, 0),
    "cal-housing": (20640, 8, 0),
    "puma8nh": (8192, 8, 0),
    "concrete": (1030, 8, 0),
}
BUNDLED = {"breast-cancer": (569, 30, 2), "wine": (178, 13, 3), "diabetes-progression": (442, 10, 0)}


@pytest.fixture
def load(shared_data, monkeypatch):
    monkeypatch.setenv("SLBENCH_DATA", str(shared_data))
    monkeypatch.setattr("slbench.data.pinned._download", lambda file, _: pytest.fail(f"missed {file.url}"))
    return lambda name: load_pinned(DATASETS[name])


def shape(data):
    return len(data), data.frame.shape[1], len(data.classes)


@pytest.mark.parametrize("name", PINNED)
def test_a_pinned_dataset_has_its_known_shape(load, name):
    data = load(name)
    assert shape(data) == PINNED[name]
    assert ("texts" in data.inputs) == (PINNED[name][1] == 0)
    assert "licence" in data.credit
    assert not data.synthetic


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_dataset_needs_no_files(name):
    assert shape(load_pinned(DATASETS[name])) == BUNDLED[name]


def test_every_url_goes_with_its_checksum(shared_data):
    with (shared_data / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        known = {(row["url"], row["sha256"]) for row in csv.DictReader(manifest, delimiter="\t")}
    assert {name for name, dataset in DATASETS.items() if dataset.files} == set(PINNED)
    assert {(file.url, file.sha256) for dataset in DATASETS.values() for file in dataset.files} <= known


def test_snippets_are_latin_1_and_keep_their_labels(load):
    data = load("rotten-tomatoes")
    assert np.bincount(data.y).tolist() == [5331, 5331]
    assert data.inputs["texts"].values[0].startswith("the rock is destined")
    assert data.classes[data.y[0]] == "positive"
    assert any("cliché" in text for text in data.inputs["texts"].values)


def test_no_label_is_left_in_a_question(load):
    data = load("trec")
    assert data.classes == ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM")
    assert (data.inputs["texts"].values[5452], data.classes[data.y[5452]]) == (
        "How far is it from Denver to Aspen ?",
        "NUM",
    )


def test_concrete_is_grouped_by_its_ingredients_which_stay_inputs(load):
    data = load("concrete")
    ingredients = data.frame.drop(columns="age")
    assert len(set(data.groups)) == len(ingredients.drop_duplicates()) == 427
    assert (ingredients.groupby(data.groups).nunique() == 1).all(axis=None)
