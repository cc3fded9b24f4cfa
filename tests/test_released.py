"""What users stored with a released slbench opens whole. Every test works on a copy."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from slbench.board.comparison import largest_difference
from slbench.bundle.files import read_manifest
from slbench.registry import find_protocol, find_suite
from slbench.study.api import run_again
from support.pickles import assert_stable

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "tests" / "fixtures" / "0.2.0" / "models"
PREDICTIONS = json.loads((MODELS / "predictions.json").read_bytes())
MLPS = ("mlp-small", "mlp-large")


@pytest.fixture
def released(tmp_path, missing):
    if not (folder := ROOT.parent / "shared" / "released" / "0.2.0").is_dir():
        missing("needs ../shared/released")
    copy = shutil.copytree(folder, tmp_path / "released", copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o700)
    return copy


@pytest.fixture
def upgraded(cli, tmp_path):
    """From a pickle of 0.2.0 to the model, as a user would get it."""

    def load(stored):
        (tmp_path / "model.pkl").write_bytes(stored)
        assert cli("upgrade", "model.pkl") == (0, "Wrote model.upgraded.pkl.\n", "")
        assert_stable(saved := (tmp_path / "model.upgraded.pkl").read_bytes())
        assert b"/opt/slbench" not in saved  # where the fixtures' release was installed
        return pickle.loads(saved)

    return load


def assert_same(found, stored):
    assert found.shape == np.shape(stored)
    if found.dtype.kind == "f":
        np.testing.assert_allclose(found, stored, rtol=1e-4, atol=1e-4)
    else:
        assert found.tolist() == stored


def paired_heads(submitted, again):
    for cell, refitted in zip(submitted.cells, again.cells, strict=True):
        assert set(cell.heads) == set(find_protocol("standard@1").heads(cell.task))
        yield from ((cell, name, head, refitted.heads[name]) for name, head in cell.heads.items())


def test_a_private_board_verifies_and_ranks_as_it_did(released, cli):
    status, out, _ = cli("verify", "--board", released / "lab")
    assert (status, out.count("consistent")) == (0, 2)
    ranked = json.loads(cli("leaderboard", "--board", released / "lab", "--format", "json")[1])
    for row, stored in zip(ranked, json.loads((released / "leaderboard.json").read_bytes()), strict=True):
        assert {key: row[key] for key in stored} == pytest.approx(stored)


@pytest.mark.parametrize("entry", ["raw", "s3m"])
def test_a_rerun_reproduces_a_private_board(released, cli, inline, monkeypatch, entry):
    """On 360 rows, another processor's rounding moves an MLP by over 0.01, with the release's own code too."""
    reruns = []

    def recorded(submitted, suite):
        reruns.append((submitted, run_again(submitted, suite)))
        return reruns[-1][1]

    monkeypatch.setattr("slbench.study.api.run_again", recorded)
    folder = released / "lab" / "submissions" / "trials@1" / entry
    status, out, _ = cli("verify", folder, "--rerun", "--tolerance", 0.03)
    assert (status, out.split()[0]) == (0, "reproduced")
    for cell, name, stored, refitted in paired_heads(*reruns[0]):
        if name not in MLPS:
            assert refitted.mean == pytest.approx(stored.mean, abs=0.01), (cell.dataset, name)


def test_show_and_sql_read_kept_runs(released, cli, monkeypatch):
    monkeypatch.setenv("SLBENCH_HOME", str(released / "home"))
    means = []
    for folder in (released / "home" / "runs").iterdir():
        stored = json.loads((folder / "bundle.json").read_bytes())
        assert json.loads(cli("show", folder.name, "--format", "json")[1]) == stored
        assert stored["cells"][0]["dataset"] in cli("show", folder.name)[1]
        means += [
            {"entry": folder.name, "dataset": cell["dataset"], "head": name, "mean": head["mean"]}
            for cell in stored["cells"]
            for name, head in cell["heads"].items()
        ]
    query = "SELECT entry, dataset, head, mean FROM runs JOIN heads USING (run) WHERE origin = 'run'"
    assert len(means) == 43
    assert sorted(json.loads(cli("sql", query, "--format", "json")[1]), key=str) == sorted(means, key=str)


@pytest.mark.parametrize("target", ["yield", "grade"])
def test_a_labs_saved_models_predict_as_they_did(released, upgraded, target):
    model = upgraded((released / "models" / f"{target}.pkl").read_bytes())
    stored = pd.read_csv(released / "models" / "predictions.csv")[target].tolist()
    path = released / "lab" / "data" / "trials.csv"
    for rows in (path, pd.read_csv(path)):
        assert_same(model.predict(rows), stored)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_saved_model_of_every_head_and_representation_predicts_as_it_did(name, upgraded, downloaded):
    if name.startswith("encoder"):
        downloaded()
    with zipfile.ZipFile(MODELS / "models.zip") as archive:
        model = upgraded(archive.read(f"{name}.pkl"))
    for method, stored in PREDICTIONS[name].items():
        if method == "predict_frame":
            found = model.predict(pd.read_csv(MODELS / "new.csv"))
        else:
            found = getattr(model, method)(MODELS / "new.csv")
        assert_same(found, stored)


@pytest.mark.parametrize("target", ["yield", "grade"])
def test_a_labs_saved_models_can_be_fitted_again(released, upgraded, target):
    model = upgraded((released / "models" / f"{target}.pkl").read_bytes())
    table = pd.read_csv(released / "lab" / "data" / "trials.csv").dropna(subset=target)
    again = clone(model).fit(table, table[target])
    assert again.score(table, table[target]) == pytest.approx(model.score(table, table[target]), abs=0.03)


def test_every_head_gives_its_score_on_the_public_board(inline):
    submitted = read_manifest(ROOT / "leaderboard" / "submissions" / "starter@1" / "raw")
    again = run_again(submitted, find_suite("starter@1"))
    assert largest_difference(submitted, again)[0] <= 0.01
    for cell, name, stored, refitted in paired_heads(submitted, again):
        assert refitted.search.candidates == stored.search.candidates, name
        # Another processor rounds otherwise, which may change the class of a row.
        tolerance = 1e-3 if cell.task == "regression" else 1.1 / cell.rows
        if name not in MLPS:
            assert refitted.mean == pytest.approx(stored.mean, abs=tolerance), (cell.dataset, name)
            continue
        # Long training magnifies that rounding. The shortest run of each style shows a 4% change of the rate.
        moved = np.median(np.abs(np.subtract(refitted.search.inner, stored.search.inner)), axis=0)
        styles = [candidate["style"] for candidate in stored.search.candidates]
        assert moved[np.unique(styles, return_index=True)[1]].max() <= tolerance, (cell.dataset, name)
