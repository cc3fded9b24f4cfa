import csv
import gc
import json
import re
import shutil

import pytest

from slbench.board import board as boards
from slbench.board.board import add_submission
from slbench.board.queries import read_leaderboard
from slbench.report.site.render import plot_script
from support.bundles import command, edit, make_board, make_bundle

RAW, S3M = make_bundle("raw"), make_bundle("s3m", (0.88, 0.9))


@pytest.fixture
def build(tmp_path):
    """Builds a board's site, checks its links, and gives the text of its files by path."""

    def files(*options):
        out = tmp_path / "out"
        assert command("site", "--out", out, *options) == 0
        assert gc.isenabled()
        for page in out.rglob("*.html"):
            for link in re.findall(r'(?:href|src)="(?!data:|#)([^"#]*)', page.read_text(encoding="utf-8")):
                assert (page.parent / link).resolve().is_file(), f"{page}: {link}"
        found = (path for path in out.rglob("*") if path.is_file())
        return {path.relative_to(out).as_posix(): path.read_text(encoding="utf-8") for path in found}

    return files


def test_downloads_hold_the_ranking_and_a_rebuild_drops_a_withdrawn_entry(build, tmp_path):
    board = make_board(tmp_path / "board", RAW, S3M)
    files = build("--board", board)
    for path, dataset in (("lab@1/index", None), ("lab@1/datasets/rents", "rents")):
        expected = [
            (s.entry, s.shortfall) for s in read_leaderboard(board, "lab", dataset).rankings[0].standings
        ]
        for rows in (json.loads(files[f"{path}.json"]), csv.DictReader(files[f"{path}.csv"].splitlines())):
            assert [(row["entry"], float(row["shortfall"])) for row in rows] == expected
        assert "| s3m |" in files[f"{path}.md"]
        assert r"\toprule" in files[f"{path}.tex"]

    shutil.rmtree(board / "submissions" / "lab@1" / "s3m")
    files = build("--board", board)
    assert not [path for path, text in files.items() if "s3m" in path + text]


def test_an_empty_board(build, tmp_path):
    assert "No entries yet" in build("--board", make_board(tmp_path / "board"))["index.html"]


def test_bad_submissions_are_reported_and_left_out(build, tmp_path, capsys):
    board = make_board(tmp_path / "board", RAW, S3M)
    (board / "submissions" / "lab@1" / "hollow").mkdir()
    edit(board / "submissions" / "lab@1" / "s3m", lambda m: m["cells"][0]["summary"].update(linear=0.99))
    files = build("--board", board)
    assert "lab@1/entries/s3m.html" not in files
    for shown in (capsys.readouterr().err, files["index.html"]):
        assert "submissions/lab@1/s3m" in shown
        assert "submissions/lab@1/hollow" in shown
    assert not [path for path, text in files.items() if str(tmp_path) in text]


def test_other_folds_get_their_own_pages(build, tmp_path):
    board = make_board(tmp_path / "board", RAW, S3M, make_bundle("late", rows=300), pinned=False)
    files = build("--board", board)
    other = read_leaderboard(board).rankings[1].conditions
    assert f"lab@1.{other}/entries/late.html" in files
    assert "late.html" not in files["lab@1/index.html"]


def test_no_reference_and_no_nonlinear_head(build, tmp_path, visit):
    bundles = [make_bundle(spec, (skill, 0), protocol="paper@1") for spec, skill in (("a", 0.6), ("b", 0.9))]
    build("--board", make_board(tmp_path / "board", *bundles, protocol="paper@1"))
    page = visit(tmp_path / "out" / "index.html")
    assert "no reference entry" in page.inner_text(".notice")
    assert page.locator("#standings th button").all_inner_texts()[:4] == ["Rank", "Entry", "Linear", "Labels"]
    assert page.locator("#standings .entry a").all_inner_texts() == ["b", "a"]
    assert page.locator(".plot").count() == page.locator(".canvas svg").count() == 4


def test_the_public_snapshot_alone_and_beside_an_entry_of_the_same_name(build, tmp_path, monkeypatch):
    registry = tmp_path / "checkout" / "registry" / "slbench_registry"
    public = make_board(tmp_path / "checkout" / "leaderboard", RAW, S3M)
    shutil.move(public / "suites", registry / "suites")
    monkeypatch.setattr(boards, "REGISTRY", registry)
    assert command("leaderboard", "--board", public, "--publish") == 0
    shutil.rmtree(public)
    monkeypatch.chdir(tmp_path)

    entry = build()["lab@1/entries/s3m.html"]
    assert "snapshot, which has no diagnostics" in entry
    assert f"{S3M.manifest.cells[1].heads['knn'].folds[3]:.3f}" in entry
    add_submission(None, make_bundle("raw", (0.5, 0.5)))
    files = build()
    entries = {path.rpartition("/")[2] for path in files if "/entries/" in path}
    assert entries == {"raw.html", "public.raw.html", "s3m.html"}
    assert files["index.html"].count(">public</span>") == files["lab@1/index.md"].count("| public/raw |") == 1


def test_the_plotting_library_is_bundled_once(monkeypatch):
    bundled = []
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda entry: bundled.append(entry) or "vega();")
    assert all("vega();" in plot_script.__wrapped__() for _ in range(2))
    assert len(bundled) == 1
