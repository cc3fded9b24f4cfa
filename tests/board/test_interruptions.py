"""Writes that are cut short by a real kill or a real limit on the size of files."""

import itertools
import pickle
import signal
import subprocess
import sys

import pytest

from slbench.board.board import Board, add_submission
from slbench.board.queries import read_leaderboard
from slbench.bundle.files import read_manifest
from slbench.registry import read_suite
from support.bundles import make_board, make_bundle
from support.processes import environment

OLD, NEW = (make_bundle(about={"author": author}) for author in ("old", "new"))

# Python announces each rename before it is made.
REPLACE = """
import os, pickle, signal, sys
from slbench.board.board import Board, add_submission
board, bundle, last = pickle.load(sys.stdin.buffer)
renames = []
def before(event, arguments):
    if event == "os.rename" and str(board) in str(arguments[0]):
        renames.append(arguments)
        if len(renames) == last:
            {}
sys.addaudithook(before)
add_submission(board, bundle, replace=True)
"""
LIMITED = """
import pickle, resource, sys
import slbench.bundle.files, tomlkit
size, function, arguments = pickle.load(sys.stdin.buffer)
resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
sys.exit(function(*arguments))
"""


def python(code, *given):
    return subprocess.run(
        [sys.executable, "-B", "-c", code], input=pickle.dumps(given), env=environment(), capture_output=True
    )


def authors(board):
    found = read_leaderboard(board)
    assert not found.problems
    return [read_manifest(folder).author for folder in Board(board).submissions()]


def test_a_kill_at_any_rename_leaves_the_old_entry_or_the_new(tmp_path):
    survivors = []
    for last in itertools.count(1):
        board = make_board(tmp_path / str(last), OLD)
        child = python(REPLACE.format("os.kill(os.getpid(), signal.SIGKILL)"), board, NEW, last)
        if not child.returncode:
            break
        assert child.returncode == -signal.SIGKILL, child.stderr
        survivors.append(authors(board))
        add_submission(board, NEW, replace=True)
        assert authors(board) == ["new"]
    assert survivors == [["old"], ["old"], ["new"]]


@pytest.mark.parametrize(
    ("event", "status", "author"), [("Board(board).submissions()", 0, "new"), ("sys.exit(3)", 3, "old")]
)
def test_a_reader_or_an_interruption_between_the_renames_does_no_harm(tmp_path, event, status, author):
    board = make_board(tmp_path / "board", OLD)
    child = python(REPLACE.format(event), board, NEW, 3)
    assert child.returncode == status, child.stderr
    assert [path.name for path in (board / "submissions" / "lab@1").iterdir()] == ["raw"]
    assert authors(board) == [author]


@pytest.fixture
def suite(tmp_path):
    return read_suite(make_board(tmp_path / "elsewhere") / "suites" / "lab.toml")


@pytest.mark.parametrize("size", [0, 60, 1000])
def test_a_submission_that_met_a_full_disk_can_be_repeated(tmp_path, suite, size):
    board = tmp_path / "board"
    assert b"File too large" in python(LIMITED, size, add_submission, (board, NEW, False, suite)).stderr
    add_submission(board, NEW, suite=suite)
    assert authors(board) == ["new"]


def test_an_empty_suite_file_is_not_in_the_way(tmp_path, suite):
    (tmp_path / "board" / "suites").mkdir(parents=True)
    (tmp_path / "board" / "suites" / "lab@1.toml").touch()
    add_submission(tmp_path / "board", NEW, suite=suite)
    assert authors(tmp_path / "board") == ["new"]


@pytest.mark.parametrize(
    ("size", "command"),
    [
        (100, ["new", "my-basis"]),
        (100, ["leaderboard", "--board", "board"]),
        (20_000, ["leaderboard", "--board", "board"]),
    ],
)
def test_a_command_that_met_a_full_disk_says_so_in_a_line_and_can_be_repeated(cli, tmp_path, size, command):
    from slbench.cli.main import main

    make_board(tmp_path / "board", OLD)
    child = python(LIMITED, size, main, [command])
    assert child.returncode in (1, 2)
    (line,) = child.stderr.splitlines()
    assert b"File too large" in line
    assert cli(*command)[0] == 0
