"""Submitters' text stays text. The pages' security policy is off here, so that escaping alone is tested."""

import pytest

from slbench.bundle.layout import slug
from slbench.bundle.schema import Curve
from slbench.report.site.run_page import write_run_page
from support.browser import plotted, texts
from support.bundles import command, make_board, make_bundle
from support.pages import answers, with_cells, with_encoder

TAG = "</script><img src=x onerror=hit=1>"
ATTRIBUTE = "\"' onfocus=hit=1 autofocus <!--<script>"
EXPRESSION = "'+(hit=1)+\"{{7*7}}\\"
DATASETS = {"<img src=x onerror=hit=1>": "accuracy", "__proto__": "r2"}
FIGURES = {
    TAG: TAG,
    ATTRIBUTE: {TAG: 1.0, EXPRESSION: -1.0, "__proto__": 0.5, "constructor": 0.2},
    "together": {TAG: Curve(x=[0, 1], y=[0, 1]), "toString": Curve(x=[0, 1], y=[1, 0])},
    "apart": {
        EXPRESSION: Curve(x=[0, 1], y=[0, 1]),
        "ragged": Curve(x=[1, 2, 3], y=[1]),
        "": Curve(x=[], y=[]),
    },
    "empty": [],
    "extreme": [1e300, 1e-300],
    "long": [float(n) for n in range(5000)],
    "many": {str(n): 1.0 for n in range(500)},
}
SPECS = [TAG, ATTRIBUTE, EXPRESSION, "../../up\u202edown"]


def hostile(spec, skill):
    about = {"author": ATTRIBUTE, "packages": {TAG: TAG}, "device": TAG}
    bundle = make_bundle(spec, (skill, 0.9), datasets=DATASETS, about=about, extra={TAG: 0.8})
    return with_cells(with_encoder(bundle, ATTRIBUTE), credit=TAG, diagnostics=FIGURES)


BUNDLES = [hostile(spec, 0.9 - at / 10) for at, spec in enumerate(SPECS)]
WIDE = {"bypass_csp": True, "viewport": {"width": 1400, "height": 900}}


def harmless(page):
    injected = page.locator("img, [onfocus], [autofocus], body script:not([type='application/json'])")
    return injected.count() == 0 and page.evaluate("window.hit") is None and "\u202e" not in page.content()


@pytest.fixture(scope="module")
def site(module_folder):
    board = make_board(module_folder / "board", *BUNDLES, datasets=DATASETS)
    (board / "submissions" / "lab@1" / "<img src=x onerror=hit=1>").mkdir()
    command("site", "--board", board, "--out", module_folder / "out")
    return module_folder / "out"


def test_in_the_ranking(site, visit):
    page = visit(site / "index.html", **WIDE)
    assert texts(page, "#standings .entry a") == [*SPECS[:3], r"../../up\u202edown"]
    assert {EXPRESSION, *DATASETS} <= set(plotted(page, "spans"))
    page.select_option("[name=encoder]", index=1)
    assert len(texts(page, "#standings .entry a")) == 4
    page.locator("[data-kind=sides] .mark-symbol path").last.hover()
    assert page.inner_text(".tip").startswith(TAG)
    assert "<img src=x" in page.inner_text("#problems")
    assert harmless(page)


def test_on_an_entrys_page(site, visit):
    page = visit(site / "lab@1" / "entries" / f"{slug(TAG)}.html", **WIDE)
    assert (page.inner_text("h1"), page.title()) == (TAG, f"{TAG} on lab@1 · slbench")
    assert {EXPRESSION, "__proto__", "constructor"} <= set(plotted(page, "bars"))
    assert EXPRESSION in plotted(page, "panels")
    assert f"●{TAG}" in texts(page, ".legend li")
    assert {"One point in 5 is drawn.", "The first 40 of 500."} <= set(texts(page, "figcaption p"))
    assert harmless(page)


def test_on_a_runs_page(tmp_path, visit):
    write_run_page(answers(BUNDLES), BUNDLES, [TAG], tmp_path / "run.html")
    page = visit(tmp_path / "run.html", **WIDE)
    assert TAG in texts(page, "#data li")
    assert EXPRESSION in plotted(page, "wins")
    assert harmless(page)
