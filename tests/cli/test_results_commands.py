import csv
import io
import json
import shlex
import statistics

import pytest

from slbench import InputError
from slbench.board.board import add_submission
from slbench.board.entry import save_run
from slbench.registry import Rules
from slbench.report.leaderboard import print_standing
from slbench.stats.bootstrap import difference
from support.bundles import command, make_board, make_bundle

RAW, S3M = make_bundle(), make_bundle("s3m|pca[n=64]", (0.9, 0.8))
SPEC = S3M.manifest.representation


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    return make_board(tmp_path / "board", RAW, S3M)


@pytest.fixture
def output(board, capsys):
    def run(*arguments):
        assert command(*arguments, "--board", board) == 0
        return capsys.readouterr().out

    return run


def test_leaderboard(output):
    lines = output("leaderboard", "lab").splitlines()
    assert lines[1].split()[:5] == ["#", "entry", "shortfall", "linear", "Δ"]
    assert lines[3].split()[:2] == ["1", SPEC] and max(map(len, lines)) <= 80
    by_width = json.loads(output("leaderboard", "--sort", "width", "--format", "json"))
    assert [row["rank"] for row in by_width] == [2, 1]
    assert "1 more entry" in output("leaderboard", "--top", 1)
    heads = csv.DictReader(
        io.StringIO(output("leaderboard", "--by", "head", "--dataset", "rents", "--format", "csv"))
    )
    assert {row["head"] for row in heads} == set(RAW.manifest.cells[1].heads)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["leaderboard", "labs"], 'Did you mean "lab"'),
        (["leaderboard", "--dataset", "pet"], 'Did you mean "pets"'),
        (["leaderboard", "--sort", "detla"], 'Did you mean "delta"'),
        (["show", "raw", "--suite", "labs"], 'Did you mean "lab"'),
        (["show", "rav"], 'Did you mean "raw"'),
        (["show", "raw", "--dataset", "rent"], 'Did you mean "rents"'),
        (["compare", "raw", "x" * 400], "No entry"),
    ],
)
def test_a_slip_gets_advice(output, arguments, advice):
    with pytest.raises(InputError, match=advice):
        output(*arguments)


def test_a_mistyped_board_is_not_an_empty_one(tmp_path):
    with pytest.raises(InputError, match="There is no board"):
        command("leaderboard", "--board", tmp_path / "typo")


def test_compare_pairs_board_entries_runs_and_paths_alike(output, board):
    rows = json.loads(output("compare", SPEC, "--baseline", "raw", "--format", "json"))
    (row,) = (row for row in rows if (row["entry"], row["dataset"]) == (SPEC, "rents"))
    value, ends = difference(
        S3M.predictions["rents"], ["ridge"], RAW.predictions["rents"], ["ridge"], "r2", Rules()
    )
    assert [row[f"difference{end}"] for end in ("", "_low", "_high")] == pytest.approx(
        [value, *ends], abs=1e-6
    )
    assert row["score_sd"] == pytest.approx(statistics.stdev(S3M.manifest.cells[1].heads["ridge"].folds))
    path = board / "submissions" / "lab@1" / "raw" / "bundle.json"
    unverified = json.loads(output("compare", path, save_run(S3M).name, "--format", "json"))
    assert unverified == [row | {"state": "not verified"} for row in rows] != rows
    assert output("compare", "raw", SPEC, "--format", "latex").count(r"\bottomrule") == 2


def test_compare_leaves_out_what_was_scored_differently(output):
    save_run(make_bundle("auc", datasets={"pets": "roc-auc", "rents": "r2"}))
    assert "left out: pets" in output("compare", "raw", "auc")
    save_run(make_bundle("more", rows=500))
    with pytest.raises(InputError, match="same data, folds and metric"):
        output("compare", "raw", "more")
    save_run(make_bundle("full", protocol="standard@1"))
    with pytest.raises(InputError, match="different protocols"):
        output("compare", "raw", "full")
    save_run(make_bundle("picked", about={"protocol_heads": False}))
    with pytest.raises(InputError, match="with --heads"):
        output("compare", "raw", "picked")


def test_compare_takes_the_boards_entry_and_no_older_run_after_the_data_changed(tmp_path, capsys):
    save_run(make_bundle("mine", (0.3, 0.3), about={"suite": None}))
    mine = make_bundle("mine", (0.9, 0.9))
    mine.manifest.cells[0] = mine.manifest.cells[0].model_copy(update={"data_fingerprint": "0" * 16})
    board = make_board(tmp_path / "board", RAW, mine, pinned=False)
    assert command("compare", "raw", "mine", "--format", "json", "--board", board) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["dataset"], row["score"]) for row in rows if row["entry"] == "mine"] == [
        ("rents", mine.manifest.cells[1].summary.linear)
    ]


@pytest.mark.parametrize("name", ["s3m | pca[n = 64]", "lab/s3m | pca[n = 64]"])
def test_a_spec_is_found_as_it_was_typed(output, name):
    assert output("show", name) == output("show", SPEC)


def test_what_is_left_out_is_refused_with_its_cause(output, board):
    (board / "submissions" / "lab@1" / "raw" / "cell-01.parquet").unlink()
    for name in ("raw", "lab/raw"):
        with pytest.raises(InputError, match="lab@1/raw is left out: rents: the predictions are missing"):
            output("compare", SPEC, name)
    (board / "suites" / "other.toml").write_text("datasets = [{name = 'pets', traget = 'y'}]")
    with pytest.raises(InputError, match=r'other\.toml is left out: No key "traget"'):
        output("leaderboard", "other")


def test_no_kept_run_stands_in_for_a_submission_that_is_left_out(output, board):
    kept = save_run(make_bundle("raw", (0.99, 0.99), about={"suite": None}))
    (board / "submissions" / "lab@1" / "raw" / "cell-01.parquet").unlink()
    for command_line in (["compare", SPEC, "raw"], ["compare", "raw", SPEC], ["show", "raw"]):
        with pytest.raises(InputError, match=f"lab@1/raw is left out: .*missing.*{kept.name}"):
            output(*command_line)
    assert "raw (run)" in output("compare", SPEC, kept.name)


def test_what_is_left_out_of_one_suite_hides_nothing_of_another(output, board):
    (board / "submissions" / "other@1" / "mine").mkdir(parents=True)
    save_run(make_bundle("mine"))
    assert "not verified" in output("show", "lab/mine")
    assert "not verified" in output("show", "mine", "--suite", "lab")


@pytest.mark.parametrize(("status", "state"), [("complete", "not verified"), ("incomplete", "incomplete")])
def test_compare_marks_a_kept_run(output, status, state):
    kept = save_run(make_bundle("mine", about={"suite": None, "status": status}))
    for format in ("table", "markdown"):
        shown = " ".join(output("compare", "raw", "mine", "--format", format).split())
        assert "mine (run)" in shown and "raw (run)" not in shown
        assert f"Not from the board: {kept.name} ({state})." in shown
    rows = json.loads(output("compare", "raw", "mine", "--format", "json"))
    assert {row["entry"]: row["state"] for row in rows} == {"raw": "consistent", "mine": state}


def test_show(output):
    (replay,) = (line for line in output("show", f"lab/{SPEC}").splitlines() if line.startswith("replay"))
    assert shlex.split(replay)[1:] == ["slbench", "submit", SPEC, "--suite", "lab@1"]
    detail = output("show", "raw", "--dataset", "rents")
    assert all(f"{score:.3f}" in detail for score in RAW.manifest.cells[1].heads["knn"].folds)
    assert "n_neighbors=" in detail and "spectrum" in detail
    assert json.loads(output("show", "raw", "--format", "json")) == RAW.manifest.model_dump(mode="json")


def test_show_finds_the_newest_run(output):
    for day in (2, 9, 5):
        created = RAW.manifest.created.replace(day=day)
        save_run(make_bundle("mine", seed=str(day), about={"created": created, "suite": None}))
    shown = output("show", "mine")
    assert "2027-01-09" in shown and "not verified" in shown
    again = make_bundle("mine", seed="2", about={"created": created.replace(day=12), "suite": None})
    save_run(again)
    assert json.loads(output("show", "mine", "--format", "json")) == again.manifest.model_dump(mode="json")


def test_sql(output):
    sql = "SELECT entry, entry, 1.5 AS half, DATE '2027-01-01' AS day FROM leaderboard WHERE rank = 2"
    expected = [{"entry": "raw", "entry:1": "raw", "half": 1.5, "day": "2027-01-01"}]
    assert json.loads(output("sql", sql, "--format", "json")) == expected
    assert "The first 200 rows" in output("sql", "FROM range(10000000000)")


def test_a_new_entry_is_shown_among_its_neighbours(board, capsys):
    folders = [add_submission(board, make_bundle(f"e{n}", (0.6 - n / 25,) * 2, seed="e")) for n in range(9)]
    print_standing(board, "lab@1", folders[-1:])
    shown = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line[0].isdigit()]
    assert shown == [SPEC, "raw", "e0", "e1", "e2", "e6", "e7", "e8"]
