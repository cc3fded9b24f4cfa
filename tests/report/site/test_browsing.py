"""A reader's way through the site, in Chromium."""

import pytest

from slbench.board.board import Board
from slbench.board.records import Records, Reference, Reproduction, write_records
from slbench.bundle.files import content_hash
from support.browser import drawn, plotted, texts
from support.bundles import command, make_board, make_bundle
from support.pages import FIGURES, with_cells, with_encoder

NAMES, RANKS = "#standings .entry a", "#standings td.rank span"
ORDER = ["s3m", "dct[k=16]", "twin", "raw", "blur"]

SUPERVISED = {"supervised": True, "author": "another lab"}
S3M = with_cells(make_bundle("s3m", (0.9, 0.9), about=SUPERVISED), diagnostics=FIGURES, seconds=50.0)
DCT = with_encoder(make_bundle("dct[k=16]", (0.8, 0.9)), "maker/small")
TWIN = with_cells(make_bundle("twin", (0.8, 0.9), seed="dct[k=16]"), seconds=4.5)
RAW = with_cells(make_bundle("raw", (0.7, 0.9)), "rents", synthetic=True, credit="Drawn by a formula")
BLUR = make_bundle("blur", (0.55, 0.55))


@pytest.fixture(scope="module")
def site(module_folder):
    board = make_board(module_folder / "board", S3M, DCT, TWIN, RAW, BLUR)
    raw = content_hash(board / "submissions" / "lab@1" / "raw")
    rerun = Reproduction(bundle=raw, tolerance=0.01, largest_difference=0, date="2027-01-01")
    records = Records(
        references={"lab@1": Reference(entry="raw", bundle=raw)}, reproduced={"lab@1/raw": rerun}
    )
    write_records(Board(board), records)
    command("site", "--board", board, "--out", module_folder / "out")
    return module_folder / "out"


def best(cell, kind=None):
    return max((h for h in cell.heads.values() if kind in (None, h.kind)), key=lambda head: head.mean)


def test_the_table_ranks_sorts_filters_and_searches(site, visit):
    page = visit(site / "index.html")
    assert (texts(page, NAMES), texts(page, RANKS)) == (ORDER, ["1", "2=", "2=", "4", "5"])
    cells = zip(RAW.manifest.cells, BLUR.manifest.cells, strict=True)
    shortfall = sum(best(raw).mean - best(blur, "linear").mean for raw, blur in cells) / 2
    assert texts(page, "#standings tbody tr:last-child td.number")[0].startswith(f"{shortfall:.3f} [")
    assert "lossy" in page.inner_text("#standings tbody tr:last-child")

    def sorted_by(heading):
        page.get_by_role("button", name=heading, exact=True).press("Enter")
        return texts(page, NAMES)

    assert sorted_by("Cost")[-2:] == ["twin", "s3m"]  # 9 and 100, as numbers
    assert sorted_by("Cost")[:2] == ["s3m", "twin"]
    assert page.inner_text("[aria-sort=descending] button") == "Cost"
    assert sorted_by("Entry") == sorted(ORDER)
    one_way, the_other = sorted_by("Encoder"), sorted_by("Encoder")
    assert one_way[0] == the_other[0] == "dct[k=16]"  # entries without one come last both ways
    assert sorted_by("Δ")[-1] == "raw"
    assert sorted_by("Rank") == ORDER

    for words, found in {"DCT[": ["dct[k=16]"], "lab another": ["s3m"], "small": ["dct[k=16]"]}.items():
        page.get_by_role("searchbox").fill(words)
        assert texts(page, NAMES) == found
    page.get_by_role("searchbox").fill("nothing")
    assert (texts(page, NAMES), page.inner_text("#count")) == ([], "No entry matches.")
    assert plotted(page, "sides") == []
    page.get_by_role("searchbox").fill("")

    for name, choice, found in (("encoder", "maker/small", "dct[k=16]"), ("state", "reproduced", "raw")):
        page.select_option(f"[name={name}]", choice)
        assert texts(page, NAMES) == [found]
        page.select_option(f"[name={name}]", "")
    page.select_option("[name=labels]", "label-free")
    assert (texts(page, NAMES), texts(page, RANKS)) == (ORDER[1:], ["1=", "1=", "3", "4"])
    assert set(plotted(page, "wins")) & set(ORDER) == set(ORDER[1:])


def test_the_plots_show_the_scores_and_lead_to_the_entries(site, visit):
    page = visit(site / "index.html")
    for kind, marks in {"sides": 5, "cost": 5, "spans": 10}.items():
        assert page.locator(f"[data-kind={kind}] .mark-symbol path").count() == marks
    assert {"pets", *ORDER} <= set(plotted(page, "spans"))
    scores = {f"{head.mean:.3f}" for cell in S3M.manifest.cells for head in cell.heads.values()}
    assert scores <= set(plotted(page, "heads"))

    folds = [
        [s for c in b.manifest.cells for s in best(c, "linear").folds] for b in (S3M, DCT, TWIN, RAW, BLUR)
    ]
    rates = [
        f"{sum(1 if a > b else 0.5 if a == b else 0 for a, b in zip(row, column, strict=True)) / 10:.0%}"
        for row in folds
        for column in folds
        if row is not column
    ]
    assert [text for text in plotted(page, "wins") if text.endswith("%")] == rates

    leader = page.locator("[data-kind=sides] .mark-symbol path").last
    leader.hover()
    assert page.inner_text(".tip").startswith("s3m\nlinear 0.")
    leader.click()
    page.wait_for_url("**/entries/s3m.html")


def test_from_a_dataset_to_an_entry_and_back(site, visit):
    page = visit(site / "index.html", plots=False)
    assert "Drawn by a formula" in page.inner_text("#datasets")
    page.get_by_role("link", name="rents synthetic").click()
    assert "nonlinear-wins" in drawn(page).inner_text("#standings")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "lab@1,rents,1,False,s3m" in download.value.path().read_text(encoding="utf-8")

    page.get_by_role("link", name="s3m", exact=True).click()
    assert drawn(page).inner_text(".command") == "slbench submit s3m --suite lab@1"
    assert {"19.25", "all is well"} <= set(texts(page, ".cell dd"))
    assert {"cos(age, 2)", "step(dose)"} <= set(plotted(page, "bars"))
    assert {"age", "dose"} <= set(plotted(page, "panels"))
    assert page.locator("[data-kind=lines] .mark-line path").count() == 3
    assert texts(page, "[data-kind=lines] li") == ["●measured", "◆white noise"]

    page.locator("summary", has_text="rents").click()
    page.wait_for_selector(".cell:last-of-type [data-kind=panels] svg")
    knn = S3M.manifest.cells[1].heads["knn"]
    folds, chosen = page.locator(".cell:last-of-type tr", has_text="knn").all_inner_texts()
    assert folds.split("\t")[3:8] == [f"{score:.3f}" for score in knn.folds]
    for at in knn.search.chosen:
        assert "n_neighbors={n_neighbors} weights={weights} (".format(**knn.search.candidates[at]) in chosen

    page.get_by_role("link", name="lab@1 leaderboard").click()
    assert texts(drawn(page), NAMES) == ORDER


@pytest.mark.parametrize("path", ["index.html", "lab@1/entries/s3m.html"])
def test_pages_fit_a_phone_and_follow_the_theme(site, visit, path):
    page = visit(site / path, viewport={"width": 360, "height": 740})
    too_wide = "boxes => boxes.filter(b => b.checkVisibility() && b.scrollWidth > b.clientWidth).length"
    assert page.locator("html, .canvas").evaluate_all(too_wide) == 0

    def brightness():
        fill = page.locator(".canvas .role-axis-label text").first.evaluate("e => getComputedStyle(e).fill")
        return int(fill.removeprefix("rgb(").partition(",")[0])

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert light < 128 < brightness()


def test_the_table_needs_no_script(site, visit):
    page = visit(site / "index.html", plots=False, java_script_enabled=False)
    assert page.locator(NAMES).all_inner_texts() == ORDER
    assert not page.is_visible("#filters")


def test_a_long_table_starts_short_but_is_searched_in_full(tmp_path, visit):
    options = {"datasets": {"rents": "r2"}, "rows": 100}
    bundles = [make_bundle(f"entry-{n}", (0.9 - n / 50, 0.9), seed="same", **options) for n in range(27)]
    command("site", "--board", make_board(tmp_path / "board", *bundles, **options), "--out", tmp_path / "out")
    page = visit(tmp_path / "out" / "index.html")
    assert len(texts(page, NAMES)) == 25
    assert "The table's first 16 of 27" in texts(page, "[data-kind=wins] li")
    page.get_by_role("searchbox").fill("entry-26")
    assert texts(page, NAMES) == ["entry-26"]
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="Show all 27").click()
    assert len(texts(page, NAMES)) == 27
