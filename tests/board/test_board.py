import shutil
from dataclasses import replace

import pytest

from slbench import InputError
from slbench.board import board as boards
from slbench.board.board import Board, add_submission, check_submittable
from slbench.board.entry import read_submissions
from slbench.board.queries import rank_heads, read_leaderboard
from slbench.board.ranking import rank
from slbench.board.records import Records, Reference
from slbench.registry import Rules, read_suite
from slbench.stats.bootstrap import difference
from support.bundles import command, edit, make_board, make_bundle

RAW = make_bundle("raw", (0.7, 0.9))
S3M = make_bundle("s3m", (0.88, 0.88), extra={"lightgbm": 0.99})
BLUR = make_bundle("blur", (0.55, 0.55))
LEAVES = make_bundle("leaves", (0.98, 0.98), about={"supervised": True})


@pytest.fixture
def board(tmp_path):
    return make_board(tmp_path / "board", RAW, S3M, BLUR, LEAVES)


def standings(board, **options):
    (ranking,) = read_leaderboard(board, **options).rankings
    return {standing.entry: standing for standing in ranking.standings}


def mean(bundle, field):
    return sum(getattr(cell.summary, field) for cell in bundle.manifest.cells) / 2


def test_figures_follow_their_definitions(board):
    found = standings(board)
    assert [(name, s.rank) for name, s in found.items()] == [
        ("leaves", 1),
        ("s3m", 2),
        ("raw", 3),
        ("blur", 4),
    ]
    s3m = found["s3m"]
    assert s3m.shortfall == pytest.approx(mean(RAW, "nonlinear") - mean(S3M, "linear"))
    assert s3m.delta == pytest.approx(mean(S3M, "delta"))
    assert s3m.closed == pytest.approx((mean(S3M, "linear") - mean(RAW, "linear")) / mean(RAW, "delta"))
    assert [name for name, s in found.items() if s.lossy] == ["blur"]
    assert [(s.rank, s.entry) for s in standings(board, kind="label-free").values()][:2] == [
        (1, "s3m"),
        (2, "raw"),
    ]

    on_pets = standings(board, dataset="pets")
    everyone, linear = list(RAW.predictions["pets"].heads), ["ridge", "logistic"]
    _, ends = difference(
        RAW.predictions["pets"], everyone, S3M.predictions["pets"], linear, "accuracy", Rules()
    )
    assert (on_pets["s3m"].shortfall_low, on_pets["s3m"].shortfall_high) == pytest.approx(ends, abs=1e-6)
    assert (on_pets["raw"].delta_low, on_pets["raw"].delta_high) == RAW.manifest.cells[0].summary.interval
    assert (on_pets["raw"].verdict, on_pets["blur"].lossy) == ("nonlinear-wins", True)


def test_the_database_holds_what_rank_concludes_in_any_order(board):
    entries, _ = read_submissions(Board(board))
    assert command("verify", board / "submissions/lab@1/raw", "--make-reference") == 0
    records = Records.model_validate_json((board / "records.json").read_text())
    for arrived in (entries, entries[::-1]):
        ranked = rank(arrived, records)
        for dataset in (None, "pets", "rents"):
            assert {s.entry: s for s in ranked if s.dataset == dataset} == standings(board, dataset=dataset)


def test_each_suite_ranks_under_the_rules_of_its_protocol(board):
    first, _ = read_submissions(Board(board))
    lenient, labels = Rules(margin=0.9, widening=2.5), {"suite": "lab@2", "protocol": "quick@2"}
    second = [
        replace(e, manifest=e.manifest.model_copy(update=labels), rules=lenient, run="2") for e in first
    ]
    raw = next(Reference(entry=entry.name, bundle=entry.hash) for entry in first if entry.name == "raw")
    ranked = rank([*first, *second], Records(references={"lab@1": raw, "lab@2": raw}))
    one, two = (s for s in ranked if s.entry == "blur" and s.dataset is None)
    assert (one.lossy, one.closed is None, two.lossy, two.closed is None) == (True, False, False, True)
    assert two.shortfall == one.shortfall
    assert two.shortfall_high - two.shortfall_low == pytest.approx(
        2 * (one.shortfall_high - one.shortfall_low)
    )


def test_equal_entries_tie_and_rank_without_a_reference(tmp_path):
    twin = make_bundle("twin", (0.88, 0.88), seed="s3m")
    found = standings(make_board(tmp_path, S3M, twin, BLUR))
    assert [(s.rank, s.tied, s.shortfall) for s in found.values()] == [(1, True, None)] * 2 + [
        (3, False, None)
    ]


def test_a_protocol_without_nonlinear_heads_ranks_without_delta(tmp_path):
    bundles = [
        make_bundle(name, (skill, 0), protocol="paper@1") for name, skill in (("raw", 0.7), ("b", 0.9))
    ]
    best = standings(make_board(tmp_path, *bundles, protocol="paper@1"))["b"]
    assert (best.rank, best.delta, best.closed) == (1, None, None) and best.shortfall < 0


def test_a_bad_submission_is_reported_and_the_rest_rank(board):
    suite = board / "submissions" / "lab@1"
    edit(suite / "s3m", lambda m: m["cells"][0]["summary"].update(linear=1.0))
    edit(suite / "leaves", lambda m: m.update(created="0001-01-01T00:00:00+10:00"))
    (suite / "it's junk").mkdir()
    (suite / "link").symlink_to(suite / "raw")
    (board / "suites" / "broken.toml").write_text("datasets = 3")
    found = read_leaderboard(board)
    assert [s.entry for s in found.rankings[0].standings] == ["raw", "blur"]
    assert [p.path.rpartition("/")[2] for p in found.problems] == [
        "it's junk",
        "leaves",
        "link",
        "s3m",
        "broken.toml",
    ]


def test_other_data_or_metrics_never_share_a_table(tmp_path):
    more_rows = make_bundle("more", rows=500)
    by_auc = make_bundle("auc", datasets={"pets": "roc-auc", "rents": "r2"})
    rankings = read_leaderboard(make_board(tmp_path, RAW, S3M, more_rows, by_auc, pinned=False)).rankings
    tables = {tuple(s.entry for s in r.standings): bool(r.reference) for r in rankings}
    assert tables == {("s3m", "raw"): True, ("more",): False, ("auc",): False}


def test_a_submitter_cannot_supply_a_maintained_boards_reference(board, capsys):
    assert standings(board)["raw"].reference == "implied"
    (board / "records.json").write_text("{}")
    assert standings(board)["s3m"].shortfall is None
    assert command("verify", board / "submissions/lab@1/raw", "--make-reference") == 0
    assert standings(board)["raw"].reference == "recorded"

    add_submission(board, make_bundle("raw", (0.5, 0.5)), replace=True)
    assert standings(board)["s3m"].shortfall is None
    assert "is gone, changed or inconsistent" in read_leaderboard(board).problems[0].reason
    assert command("verify", board) == 1
    assert "so lab@1 has no shortfalls" in capsys.readouterr().out


def test_a_suite_may_spell_its_reference_in_any_way(tmp_path):
    board = make_board(tmp_path / "board", make_bundle("raw+pca"), S3M)
    suite = board / "suites" / "lab.toml"
    suite.write_text('reference = "raw + pca"\n' + suite.read_text())
    assert standings(board)["raw+pca"].reference == "implied"
    assert command("leaderboard", "--publish", "--board", board) == 0
    assert standings(board)["raw+pca"].reference == "recorded"


def test_broken_records_vouch_for_nothing(board):
    (board / "records.json").write_text("{")
    found = read_leaderboard(board)
    assert found.rankings[0].reference is None and found.problems[0].path == "records.json"


def test_nothing_is_overwritten_silently(board):
    suite = Board(board).suites()[0]["lab@1"]
    with pytest.raises(InputError, match="--replace"):
        check_submittable(board, suite, "raw")
    with pytest.raises(InputError, match="--replace"):
        add_submission(board, RAW)
    with pytest.raises(InputError, match="incomplete"):
        add_submission(board, make_bundle("half", about={"status": "incomplete"}))
    assert add_submission(board, make_bundle("RAW")).name.casefold() != "raw"
    (board / "submissions" / "lab@1" / "raw" / "bundle.json").unlink()
    with pytest.raises(InputError, match="Move it away"):
        check_submittable(board, suite, "raw", replace=True)


def test_a_suite_from_elsewhere_is_copied_and_still_finds_its_files(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_text('protocol = "quick@1"\n[[datasets]]\nname = "pets"\nfile = "data/pets.csv"\n')
    board, suite = tmp_path / "boards" / "ours", read_suite(path)
    add_submission(board, make_bundle(datasets={"pets": "accuracy"}), suite=suite)
    copy = Board(board).suites()[0]["lab@1"]
    assert (copy.path.parent / copy.datasets[0].file).resolve() == tmp_path / "data" / "pets.csv"
    assert standings(board)["raw"].rank == 1
    check_submittable(board, suite, "s3m")
    path.write_text(path.read_text() + 'metric = "roc-auc"')
    with pytest.raises(InputError, match="defines lab@1 differently"):
        check_submittable(board, read_suite(path), "s3m")


def test_heads_are_compared_on_the_same_cells(board):
    tables = rank_heads(board, read_leaderboard(board).rankings[0])
    assert [(t.task, t.cells) for t in tables] == [
        (t, n) for t in ("classification", "regression") for n in (4, 1)
    ]
    scores = [{s.head: s.score for s in table.standings} for table in tables]
    ridge = [bundle.manifest.cells[0].heads["ridge"].mean for bundle in (RAW, S3M, BLUR, LEAVES)]
    assert "lightgbm" not in scores[0] and scores[0]["ridge"] == pytest.approx(sum(ridge) / 4)
    assert scores[1] == {name: head.mean for name, head in S3M.manifest.cells[0].heads.items()}
    assert (tables[1].standings[0].head, tables[1].standings[0].tied) == ("lightgbm", False)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The public board beside the registry's sources, published."""
    registry = tmp_path / "checkout" / "registry" / "slbench_registry"
    board = make_board(tmp_path / "checkout" / "leaderboard", RAW, S3M)
    shutil.copytree(board / "suites", registry / "suites")
    shutil.rmtree(board / "suites")
    monkeypatch.setattr(boards, "REGISTRY", registry)
    monkeypatch.chdir(board.parent)
    assert command("leaderboard", "--check") == 1
    assert command("leaderboard", "--publish") == 0
    return board


def test_check_notices_a_new_entry_and_a_stale_snapshot(checkout):
    assert command("leaderboard", "--check") == 0
    snapshot = Board(checkout).snapshot_target
    old = snapshot.read_bytes()
    add_submission(None, BLUR)
    assert [command("leaderboard", flag) for flag in ("--check", "--publish", "--check")] == [1, 0, 0]
    assert "| blur |" in (checkout / "README.md").read_text(encoding="utf-8")
    snapshot.write_bytes(old)
    assert command("leaderboard", "--check") == 1


def test_the_snapshot_shows_the_public_board_and_keeps_its_reference(checkout, tmp_path, monkeypatch):
    expected = standings(None)
    monkeypatch.chdir(tmp_path)
    for name, public in standings(None).items():
        assert vars(public) == vars(expected[name]) | {"origin": "public", "run": public.run}

    add_submission(None, make_bundle("raw", (0.5, 0.5)))
    found = standings(None)
    assert (found["public/raw"].reference, found["raw"].reference) == ("recorded", None)
    assert found["s3m"].shortfall == expected["s3m"].shortfall
    assert command("compare", "raw", "public/raw", "s3m") == command("show", "s3m") == 0


def test_publishing_keeps_a_readme_that_someone_wrote(board):
    (board / "README.md").write_text("Our notes")
    with pytest.raises(InputError, match="not written by slbench"):
        command("leaderboard", "--board", board, "--publish")
    assert (board / "README.md").read_text() == "Our notes"
