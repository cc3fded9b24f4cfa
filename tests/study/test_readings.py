"""A stored suite keeps its rows and folds, and a new one gets today's reading."""

import json
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import slbench
from slbench.board.board import Board
from slbench.bundle.files import read_manifest
from slbench.plugin.discovery import installed
from slbench.registry import read_suite
from slbench.study import sources
from slbench.study.options import Options
from slbench.study.sources import open_source
from slbench.tables import READING
from support.bundles import edit

STORED = Path(__file__).parents[1] / "fixtures" / "0.2.0" / "board"
PINS = {
    member["name"]: (member["data_fingerprint"], member["folds_fingerprint"], member["metric"])
    for member in tomllib.loads((STORED / "suites" / "pinned.toml").read_text())["datasets"]
}
KEPT = "keeps its stored rows and folds"


@pytest.fixture
def board(tmp_path, monkeypatch):
    """A copy of the board that 0.2.0 wrote, with its plugin installed."""
    folder = shutil.copytree(STORED, tmp_path / "lab")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder / "plugin")
    monkeypatch.setenv("SLBENCH_DATA", str(folder / "data"))
    installed.cache_clear()
    yield folder
    installed.cache_clear()
    sys.modules.pop("lab_datasets", None)


@pytest.fixture
def reads(monkeypatch):
    """The name and version of each dataset that is read."""
    calls, load = [], sources._load_member

    def recorded(member, suite, cap, version):
        calls.append((member.name, version))
        return load(member, suite, cap, version)

    monkeypatch.setattr(sources, "_load_member", recorded)
    return calls


def only(board, suite, name, **changes):
    """One of the board's suites, cut down to one dataset."""
    whole = read_suite(board / "suites" / f"{suite}.toml")
    return replace(whole, datasets=[member for member in whole.datasets if member.name == name], **changes)


def conditions(problem):
    return *problem.fingerprints, problem.metric


@pytest.mark.parametrize("name", PINS)
def test_the_first_reading_gives_what_it_gave_when_released(board, name):
    suite = only(board, "unpinned", name)
    suite = replace(suite, datasets=[replace(suite.datasets[0], reading=1)])
    [problem] = open_source(suite, Options()).problems
    assert (conditions(problem), problem.data.reading) == (PINS[name], 1)


def test_the_first_reading_of_periods_is_the_same_once_pandas_has_read_parquet(board):
    """That registers pandas' types with Arrow, for the whole process."""
    assert pd.read_parquet(board / "data" / "categories.parquet")["month"].dtype == "period[M]"
    [problem] = open_source(only(board, "unpinned", "categories"), Options()).problems
    assert conditions(problem) == PINS["categories"]


@pytest.mark.parametrize("suite", ["pinned", "unpinned"])
def test_a_stored_suite_keeps_its_rows_and_folds_and_says_so_once(board, suite):
    source = open_source(board / "suites" / f"{suite}.toml", Options())
    assert {problem.data.name: conditions(problem) for problem in source.problems} == PINS
    [note] = source.notes
    assert (KEPT in note, "higher version" in note) == (True, True)
    assert ("fingerprints" in note) == (suite == "pinned")


@pytest.mark.parametrize("suite", ["pinned", "unpinned"])
def test_a_dataset_that_both_versions_read_alike_gets_todays(board, suite):
    source = open_source(only(board, suite, "clean"), Options())
    assert (source.problems[0].data.reading, source.notes) == (READING, [])


@pytest.mark.parametrize("suite", ["pinned", "unpinned"])
def test_a_run_with_a_lower_cap_samples_the_stored_rows(board, suite):
    [problem] = open_source(only(board, suite, "graded"), Options.of(rows=50)).problems
    assert (len(problem.whole), len(problem.data)) == (59, 50)


def test_a_higher_version_gets_todays_reading(board, reads):
    source = open_source(only(board, "unpinned", "doses", version=2), Options())
    assert ("dose" in source.problems[0].data.frame, source.notes, reads) == (True, [], [("doses", READING)])
    with pytest.raises(slbench.InputError, match='"average" has 1 row'):
        open_source(only(board, "unpinned", "graded", version=2), Options())


def test_changed_data_gets_todays_reading_or_is_refused_if_pinned(board):
    path = board / "data" / "doses.csv"
    pd.read_csv(path)[:-1].to_csv(path, index=False)
    source = open_source(only(board, "unpinned", "doses"), Options())
    assert ("dose" in source.problems[0].data.frame, source.notes) == (True, [])
    with pytest.raises(slbench.InputError, match="is not what pinned@1 pins"):
        open_source(only(board, "pinned", "doses"), Options())


def test_changed_data_that_todays_reading_refuses_is_refused(board):
    path = board / "data" / "no-header.csv"
    pd.read_csv(path)[:-1].to_csv(path, index=False)
    with pytest.raises(slbench.InputError, match="--no-header"):
        open_source(only(board, "unpinned", "no-header"), Options())


def test_entries_tell_apart_readings_that_have_one_fingerprint(board, monkeypatch):
    """As when a column of categories becomes free text: other features, from the same strings."""
    load = sources._load_member

    def as_text(member, suite, cap, version):
        data = replace(load(member, suite, cap, 1), reading=version)
        return data if version == 1 else replace(data, frame=data.frame.astype({"employer": "str"}))

    monkeypatch.setattr(sources, "_load_member", as_text)
    [problem] = open_source(only(board, "unpinned", "cases"), Options()).problems
    assert problem.data.frame["employer"].dtype == "category"


def test_a_broken_entry_is_passed_over(board):
    (broken := board / "submissions" / "unpinned@1" / "broken").mkdir()
    (broken / "bundle.json").write_text("{")
    assert conditions(open_source(only(board, "unpinned", "doses"), Options()).problems[0]) == PINS["doses"]


def test_a_suite_file_outside_its_board_follows_the_boards_entries(board):
    suite = only(board, "unpinned", "doses", path=board / "data" / "unpinned.toml")
    assert open_source(suite, Options()).problems[0].data.reading == READING
    assert open_source(suite, Options(), Board.at(board)).problems[0].data.reading == 1
    shutil.copytree(board / "submissions", "leaderboard/submissions")
    assert open_source(suite, Options()).problems[0].data.reading == 1


def test_a_public_suite_is_read_once(reads, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    source = open_source("starter", Options())
    assert reads == [(problem.data.name, READING) for problem in source.problems]


def test_a_new_entry_ranks_beside_the_stored_one_and_both_rerun(board, cli, inline, reads):
    status, _, err = cli("submit", "pca[n=2]", "--suite", "unpinned", "--board", board, "--author", "Lab")
    assert (status, err.count(KEPT)) == (0, 1)
    ranked = json.loads(cli("leaderboard", "--board", board, "--format", "json")[1])
    assert (len(ranked), len({row["conditions"] for row in ranked})) == (2, 1)

    stored, new = (read_manifest(folder) for folder in reversed(Board.at(board).submissions()))
    readings = {cell.dataset: cell.reading for cell in new.cells}
    assert (stored.format, new.format, readings["clean"], readings["doses"]) == (1, 2, READING, 1)
    reads.clear()
    status, out, _ = cli("verify", "--board", board, "--rerun")
    assert (status, out.count("reproduced")) == (0, 2)
    assert reads == [*readings.items(), *((name, 1) for name in PINS)]


def test_an_entry_of_a_later_reading_verifies_but_is_not_rerun(board, cli):
    entry = board / "submissions" / "unpinned@1" / "raw"
    edit(entry, lambda manifest: manifest["cells"][0].update(reading=READING + 1))
    assert cli("verify", entry)[0] == 0
    status, out, _ = cli("verify", entry, "--rerun")
    assert (status, "NOT RERUN" in out, "Upgrade slbench" in out) == (1, True, True)


def test_an_entry_must_have_the_reading_that_its_suite_pins(board, cli):
    path = board / "suites" / "unpinned.toml"
    path.write_text(f"{path.read_text()}reading = 2\n")
    status, out, _ = cli("verify", "--board", board)
    assert (status, "graded: the reading is version 1, and the suite's is 2." in out) == (1, True)
