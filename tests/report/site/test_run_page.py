from dataclasses import replace

from slbench.bundle.schema import HeadResult
from slbench.bundle.scoring import CurvePoint, score_cell
from slbench.registry import Rules
from slbench.report.run import run_sentences
from slbench.report.site.run_page import write_run_page
from support.browser import plotted, texts
from support.bundles import make_bundle, make_cell
from support.pages import FIGURES, answers, with_cells

PETS = {"pets": "accuracy"}


def failing(bundle, *heads, error=None):
    """The bundle, had these heads of its first cell failed."""
    cell = bundle.manifest.cells[0]
    found = bundle.predictions[cell.dataset]
    found = replace(found, heads={name: own for name, own in found.heads.items() if name not in heads})
    failed = {name: HeadResult(kind=cell.heads[name].kind, error="ran out of time") for name in heads}
    scored, summary, _ = score_cell(found, cell.heads | failed, cell.metric, Rules())
    bundle = replace(bundle, predictions={**bundle.predictions, cell.dataset: found})
    return with_cells(bundle, cell.dataset, status="incomplete", error=error, heads=scored, summary=summary)


def test_one_file_has_the_answer_the_plots_the_curve_and_the_diagnostics(tmp_path, visit):
    s3m = with_cells(make_bundle("s3m", (0.9, 0.9), datasets=PETS), diagnostics=FIGURES)
    bundles = [with_cells(make_bundle(datasets=PETS), synthetic=True, credit="Drawn by a formula"), s3m]
    curve = [CurvePoint(n, make_cell("pets", "accuracy", (0.7, n / 450))[0].summary) for n in (100, 200, 400)]
    found = answers(bundles, classes=["cat", "dog"], curve=curve)
    write_run_page(found, bundles, ["400 rows of pets."], tmp_path / "run.html")
    assert [path.name for path in tmp_path.iterdir()] == ["run.html"]

    page = visit(tmp_path / "run.html")
    assert texts(page, ".answer p") == run_sentences(found)
    assert "synthetic" in page.inner_text("h1")
    assert texts(page, "#data li") == ["400 rows of pets.", "pets synthetic: Drawn by a formula"]
    assert f"{s3m.manifest.cells[0].heads['knn'].mean:.3f} ±" in page.inner_text("#scores")
    assert {"cat", "dog"} <= set(texts(page, "#scores td"))
    assert page.locator("[data-kind=cost] .mark-symbol path").count() == 10
    assert {"100", "200", "400", "Labelled rows"} <= set(plotted(page, "lines"))
    assert "cos(age, 2)" in plotted(page, "bars")


def test_incomplete_cells_show_their_cause_and_their_other_heads(tmp_path, visit):
    raw = make_bundle()
    broken = failing(make_bundle("broken"), *raw.manifest.cells[0].heads, error="ValueError: no features")
    bundles = [broken, raw, failing(make_bundle("slow"), "knn")]
    write_run_page(answers(bundles), bundles, [], tmp_path / "run.html")
    page = visit(tmp_path / "run.html")
    assert "ValueError: no features" in page.inner_text(".answer")
    assert "knn ran out of time" in page.inner_text(".answer")
    assert page.locator("#scores .tag.incomplete").count() == 2
    assert page.locator("[data-kind=spans] .mark-symbol path").count() == 4
    assert f"{bundles[2].manifest.cells[0].heads['ridge'].mean:.3f}" in plotted(page, "heads")


def test_a_run_in_which_nothing_finished(tmp_path):
    bundle = make_bundle(datasets=PETS)
    bundles = [failing(bundle, *bundle.manifest.cells[0].heads, error="ValueError: no features")]
    write_run_page(answers(bundles), bundles, [], tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "No answer for raw: ValueError: no features." in page
    assert 'id="plots"' not in page
