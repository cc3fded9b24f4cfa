import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import duckdb
import psutil
import pytest

from slbench import InputError
from slbench.board import database, entry
from slbench.board.board import Board, add_submission
from slbench.board.entry import save_run
from slbench.board.queries import query, read_leaderboard
from slbench.cache import Cache
from support.bundles import command, make_board, make_bundle

RAW, S3M = make_bundle(), make_bundle("s3m", (0.9, 0.9), about={"author": "O'Neil'); DROP TABLE runs; --\0"})

SHOW = """
import sys
from slbench.cli.main import main
main(["leaderboard", *sys.argv[1:]])
print(*{"numpy", "pandas", "pyarrow", "pydantic", "sklearn"} & sys.modules.keys(), end=".")
"""


@pytest.fixture
def board(tmp_path):
    return make_board(tmp_path / "lab's board", RAW, S3M)


def rows(board, sql):
    return query(sql, Board(board))[1]


def test_readers_at_once_agree_and_a_loaded_board_needs_nothing_heavy(board):
    def start(*options):
        arguments = [sys.executable, "-X", "utf8", "-c", SHOW, "--board", str(board), *options]
        return subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8")

    first, second = (process.communicate()[0].rpartition("\n") for process in [start(), start()])
    assert first[0] == second[0] and "s3m" in first[0]
    assert "pandas" not in first[2] + second[2]
    for options in ([], ["--dataset", "pets", "--by", "head"]):
        assert start(*options).communicate()[0].endswith("\n.")


def test_many_submissions_are_verified_in_other_processes_with_the_same_result(board, monkeypatch):
    (add_submission(board, make_bundle("pca", (0.8, 0.8))) / "cell-00.parquet").write_bytes(b"cut short")
    alone = read_leaderboard(board)
    assert (len(alone.rankings[0].standings), len(alone.problems)) == (2, 1)
    database.path().unlink()
    Cache().prune(0)
    monkeypatch.setattr(entry, "LEAST_EACH", 1)
    monkeypatch.setattr("slbench.engine.workers.machine.cores", lambda: 2)
    monkeypatch.setattr(entry, "verify", None)
    assert read_leaderboard(board) == alone
    assert not [child for child in psutil.Process().children() if "popen_loky" in str(child.cmdline())]


def test_only_what_changed_is_verified_again(board, monkeypatch):
    read_leaderboard(board)
    verified, verify = [], entry.verify
    monkeypatch.setattr(entry, "verify", lambda folder, s: verified.append(folder.name) or verify(folder, s))
    add_submission(board, make_bundle("pca", (0.8, 0.8)))
    shutil.rmtree(board / "submissions" / "lab@1" / "s3m")
    assert rows(board, "SELECT entry FROM leaderboard") == [("pca",), ("raw",)]
    assert verified == ["pca"]
    assert rows(board, "SELECT count(DISTINCT run) FROM heads") == [(2,)]

    suite = board / "suites" / "lab.toml"
    suite.write_text(suite.read_text().replace("data of pets", "new data of pets"))
    assert len(read_leaderboard(board).problems) == 2


def test_a_pruned_cache_changes_no_ranking(board):
    before = read_leaderboard(board)
    Cache().prune(0)
    assert read_leaderboard(board) == before
    assert Cache().usage().entries == 0  # an unchanged board is not verified again
    (board / "suites" / "lab.toml").touch()
    assert read_leaderboard(board) == before
    assert rows(board, "SELECT count(*) FROM runs") == [(2,)]


def test_a_name_is_never_read_as_sql(board):
    with pytest.raises(InputError, match="No dataset"):
        read_leaderboard(board, dataset="pets' OR '' = '")


def outdate(path):
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE meta SET format = 0; DELETE FROM standings")


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 1000),
        lambda path: path.write_bytes(path.read_bytes()[:20_000]),
        outdate,
    ],
)
def test_a_lost_damaged_or_outdated_database_is_rebuilt(board, harm):
    before = read_leaderboard(board)
    harm(database.path())
    assert read_leaderboard(board) == before


@contextmanager
def open_here(path, read_only):
    with duckdb.connect(path, read_only=read_only):
        yield


@contextmanager
def attached_here(path, read_only):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{path}' (READ_ONLY {read_only})")
        yield


@contextmanager
def open_elsewhere(path, read_only):
    code = (
        f"import duckdb; held = duckdb.connect({str(path)!r}, {read_only}); print(flush=True); open(0).read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        assert other.stdout.readline()
        yield


@pytest.mark.parametrize("hold", [open_here, attached_here, open_elsewhere])
@pytest.mark.parametrize(("read_only", "outdated"), [(False, False), (True, False), (True, True)])
def test_a_database_in_use_is_never_deleted(board, hold, read_only, outdated):
    read_leaderboard(board)
    with duckdb.connect(database.path()) as connection:
        connection.execute("CREATE TABLE mine AS SELECT 7")
    if outdated:
        outdate(database.path())
    add_submission(board, make_bundle("pca", (0.8, 0.8)))
    with hold(database.path(), read_only), pytest.raises(InputError, match=r"is open .* Close"):
        read_leaderboard(board)
    with duckdb.connect(database.path()) as connection:
        assert connection.execute("FROM mine").fetchall() == [(7,)]
    assert len(read_leaderboard(board).rankings[0].standings) == 3


def test_a_repeated_run_adds_nothing(scratch_home):
    first = save_run(RAW)
    cells = [
        cell.model_copy(
            update={
                "seconds": 9.0,
                "heads": {n: h.model_copy(update={"seconds": 7.0}) for n, h in cell.heads.items()},
            }
        )
        for cell in RAW.manifest.cells
    ]
    later = RAW.manifest.model_copy(update={"created": RAW.manifest.created.replace(day=9), "cells": cells})
    assert save_run(replace(RAW, manifest=later)) == first
    assert save_run(make_bundle(seed="other")) != first
    assert len(list((scratch_home / "runs").iterdir())) == 2


def test_views_hold_the_bundles_values(board):
    save_run(make_bundle("mine", about={"suite": None}))
    assert rows(board, "SELECT representation FROM runs WHERE origin = 'run'") == [("mine",)]
    assert rows(board, "SELECT author FROM leaderboard WHERE rank = 1") == [(S3M.manifest.author,)]
    knn = RAW.manifest.cells[1].heads["knn"]
    where = "WHERE entry = 'raw' AND dataset = 'rents' AND head = 'knn'"
    assert rows(board, f"SELECT fold, score FROM fold_scores {where} ORDER BY fold") == [
        *enumerate(knn.folds)
    ]
    assert rows(board, f"SELECT params, inner_score FROM trials {where} AND chosen ORDER BY fold") == [
        (json.dumps(knn.search.candidates[choice]), scores[choice])
        for choice, scores in zip(knn.search.chosen, knn.search.inner, strict=True)
    ]


def test_a_board_that_is_gone_is_forgotten(board, tmp_path):
    read_leaderboard(board)
    assert rows(tmp_path, "SELECT count(*) FROM leaderboard") == [(2,)]
    shutil.rmtree(board)
    assert rows(tmp_path, "SELECT count(*) FROM runs") == [(0,)]


def test_sql_changes_no_data_and_touches_no_file(board, tmp_path):
    (tmp_path / "mine.csv").write_text("a\n1\n")
    for sql in [
        "DELETE FROM runs",
        "SELECT 1; DROP TABLE runs",
        f"COPY runs TO '{tmp_path}/out.csv'",
        f"FROM '{tmp_path}/mine.csv'",
        "SELEKT 1",
        "FROM leaderbord",
        "",
    ]:
        with pytest.raises(InputError) as refusal:
            command("sql", sql, "--board", board)
        assert "\n" not in str(refusal.value)
    assert rows(board, "SELECT count(*) FROM runs") == [(2,)]
    assert not (tmp_path / "out.csv").exists()
