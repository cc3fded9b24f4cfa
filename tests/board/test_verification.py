import json
import sys
import types
from dataclasses import replace

import numpy as np
import pytest

from slbench import InputError
from slbench.board.board import Board, add_submission
from slbench.board.comparison import check_rerunnable
from slbench.board.entry import verify_submission
from slbench.board.queries import read_leaderboard
from slbench.bundle.files import write_bundle
from support.bundles import command, edit, make_board, make_bundle

RAW = make_bundle(extra={"lightgbm": 0.9})


@pytest.fixture
def board(tmp_path):
    return make_board(tmp_path / "board", RAW)


@pytest.fixture
def entry(board):
    return board / "submissions" / "lab@1" / "raw"


def reasons(entry):
    found = verify_submission(entry, Board(entry.parents[2]).suites()[0])
    return " ".join(found) if isinstance(found, list) else ""


def cell(manifest):
    return manifest["cells"][0]


def head(manifest, name="knn"):
    return cell(manifest)["heads"][name]


def nine_candidates(manifest):
    search = head(manifest)["search"]
    search["candidates"].append({})
    search["inner"] = [[*scores, 0.0] for scores in search["inner"]]


def worst_choice(manifest):
    search = head(manifest)["search"]
    search["chosen"][3] = int(np.argmin(search["inner"][3]))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: head(m).update(mean=head(m)["mean"] + 0.001), "knn's mean: stated as"),
        (lambda m: head(m, "lightgbm")["folds"].reverse(), "lightgbm's folds: stated as"),
        (lambda m: cell(m)["summary"].update(linear=0.99), "linear: stated as 0.99"),
        (lambda m: cell(m)["summary"].update(delta=0.0), "delta: stated as 0"),
        (lambda m: cell(m)["summary"].update(interval=[0.0, 0.001]), "interval: stated as"),
        (lambda m: cell(m)["summary"].update(verdict="linear-suffices"), "verdict: stated as"),
        (lambda m: cell(m)["heads"].pop("knn"), "head knn is missing"),
        (lambda m: cell(m).update(dataset="cats"), "pets: the dataset is missing"),
        (lambda m: cell(m).update(folds_fingerprint="0"), "folds or targets are not the suite's"),
        (lambda m: cell(m).update(data_fingerprint="0"), "data is not the suite's"),
        (lambda m: cell(m).update(metric="macro-f1"), "the suite's is accuracy"),
        (lambda m: cell(m).update(margin=0.2), "margin is 0.2"),
        (lambda m: cell(m).update(rows=2001), "cap is 2,000"),
        (lambda m: head(m).update(kind="linear"), "knn is nonlinear in the protocol"),
        (lambda m: head(m).update(extra=True), "knn is one of the protocol's"),
        (lambda m: head(m, "lightgbm").update(extra=False, kind="linear"), "not marked as an extra"),
        (lambda m: head(m).update(error="crashed"), "knn failed"),
        (lambda m: head(m).update(search=None), "no recorded trials"),
        (lambda m: head(m)["search"].update(inner=[]), "lacks the inner scores"),
        (nine_candidates, "tried 9 candidates"),
        (
            lambda m: head(m)["search"]["candidates"][7].update(n_neighbors=1),
            "not try the protocol's candidates",
        ),
        (worst_choice, "did not choose its best candidate in fold 3"),
        (lambda m: m.update(protocol="standard@1"), "needs quick@1"),
        (lambda m: m.update(protocol_heads=False), "--heads"),
        (lambda m: m.update(status="incomplete"), "incomplete"),
        (lambda m: m.update(author=" "), "no author"),
        (lambda m: m.update(suite="lab@2"), 'no suite "lab@2"'),
        (lambda m: m.update(representation="s3m"), "belongs in submissions/lab@1/s3m"),
        (lambda m: m.update(representation="raw "), 'spelled "raw"'),
        (lambda m: cell(m).update(stages=[{"name": "t", "provenance": {"model": "e5"}}]), "what training"),
    ],
)
def test_an_edit_fails_with_its_reason(entry, change, reason):
    edit(entry, change)
    assert reason in reasons(entry)


def test_other_folds_fail_under_the_suites_fingerprint(entry):
    pets = replace(RAW.predictions["pets"], folds=np.roll(RAW.predictions["pets"].folds, 1))
    write_bundle(replace(RAW, predictions=RAW.predictions | {"pets": pets}), entry)
    assert "not those of its fingerprint" in reasons(entry)


def test_the_command_passes_then_fails(board, entry, capsys):
    for path in (board, entry.parent, entry, entry / "cell-00.parquet"):
        assert command("verify", path) == 0
        assert capsys.readouterr().out.split() == ["consistent", str(entry)]
    (entry / "cell-01.parquet").unlink()
    assert command("verify", "--board", board) == 1
    assert "rents: the predictions are missing" in capsys.readouterr().out
    with pytest.raises(InputError, match="There is no"):
        command("verify", board / "typo")


def test_a_bundle_that_lies_elsewhere_is_checked_against_the_board(board, tmp_path):
    write_bundle(RAW, tmp_path / "download")
    assert command("verify", tmp_path / "download", "--board", board) == 0


@pytest.fixture
def rerun_gives(monkeypatch):
    """Stands in for the engine: reruns return the bundles put in `results`."""
    engine = types.SimpleNamespace(calls=[], results=[])

    def run_again(submitted, suite):
        engine.calls.append((submitted.representation, suite.label))
        return engine.results.pop().manifest

    monkeypatch.setitem(sys.modules, "slbench.study.api", types.SimpleNamespace(run_again=run_again))
    return engine


def state(board):
    return read_leaderboard(board).rankings[0].standings[0].state


def test_a_reproduction_is_recorded_for_that_bundle_alone(board, entry, rerun_gives):
    rerun_gives.results.append(RAW)
    assert command("verify", entry, "--rerun", "--tolerance", 0.002) == 0
    assert rerun_gives.calls == [("raw", "lab@1")]
    assert json.loads((board / "records.json").read_text())["reproduced"]["lab@1/raw"]["tolerance"] == 0.002
    (ranking,) = read_leaderboard(board).rankings
    assert (ranking.reference.state, ranking.reference.reference) == ("reproduced", "recorded")
    add_submission(board, make_bundle(skills=(0.99, 0.99)), replace=True)
    assert state(board) == "consistent"


def test_a_rerun_that_differs_fails_and_undoes_the_record(board, entry, rerun_gives, capsys):
    rerun_gives.results += [make_bundle(skills=(0.6, 0.9), extra={"lightgbm": 0.9}), RAW]
    assert [command("verify", entry, "--rerun") for _ in range(2)] == [0, 1]
    assert "on pets moved by 0.1" in capsys.readouterr().out
    assert state(board) == "consistent"


def test_a_rerun_catches_a_supervised_entry_that_says_it_is_not(entry, rerun_gives, capsys):
    rerun_gives.results.append(make_bundle(about={"supervised": True}))
    assert command("verify", entry, "--rerun") == 1
    assert "supervised" in capsys.readouterr().out


def test_code_that_a_bundle_names_is_never_rerun(board, rerun_gives, capsys):
    entry = add_submission(board, make_bundle("mine.py:Mine"))
    assert command("verify", entry) == 0
    assert command("verify", entry, "--rerun") == 1
    assert "unpackaged code" in capsys.readouterr().out
    assert rerun_gives.calls == []


@pytest.mark.parametrize(
    "spec",
    [
        "raw+pca|pkg.module:Class",
        "auto[spec=mine.py:Mine]",
        r"auto[spec='auto[spec=\'mine.py\\x3aMine\']']",
        "sentence[model=weights]",
        "auto[spec='sentence[model=weights]']",
    ],
)
def test_code_and_files_in_parameters_are_refused_too(spec, tmp_path, monkeypatch):
    (tmp_path / "weights").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Only installed plugins"):
        check_rerunnable(RAW.manifest.model_copy(update={"representation": spec}))


def test_extra_heads_are_screened_and_plain_parameters_pass():
    with pytest.raises(InputError, match="unpackaged"):
        check_rerunnable(make_bundle(extra={"mine.py:Head": 0.9}).manifest)
    spec = "sentence[model=intfloat/e5-small-v2,prompt='query: ']+dct[k=16]"
    assert check_rerunnable(RAW.manifest.model_copy(update={"representation": spec})) is None
