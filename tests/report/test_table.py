import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from slbench.report.output import export
from slbench.report.table import Bounded, Header, Spread, Table, printable
from slbench.report.terminal import draw

FRAGMENTS = ["[bold]", "[/]", "\x1b[2J", "\u202e", "\n", ":smile:", "<b>", "&amp;", "![x](y)", "\\input", "a"]
texts = st.lists(st.sampled_from(FRAGMENTS + list("|*_`~$%#&{}^\\=+-@\"',é日 ")), min_size=1, max_size=8).map(
    "".join
)

SCORES = Table(
    [
        Header("entry"),
        Header("score"),
        Header("delta", "Δ"),
        Header("width", drop=1),
        Header("id", data_only=True),
    ],
    [["raw", Spread(0.86, 0.004), Bounded(0.04, -0.003, 0.05), 12, "r"], ["s3m", None, None, 3, "s"]],
)


def holding(text):
    return Table([Header("name", text), Header("n")], [[text, -1.5]], title=text, notes=["Note: " + text])


def drawn(table, width):
    console = Console(file=io.StringIO(), width=width)
    draw([table], console)
    return console.file.getvalue()


@given(texts)
def test_text_stays_text_in_the_terminal(text):
    output = drawn(holding(text), 300)
    assert all(line.isprintable() for line in output.split("\n"))
    assert output.count(printable(text).strip()) >= 4


@given(texts)
def test_text_stays_text_in_markdown(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    inlines = [
        token.children
        for token in parser.parse(export([holding(text)], "markdown"))
        if token.type == "inline"
    ]
    assert {child.type for children in inlines for child in children} <= {"text"}
    contents = ["".join(child.content for child in children) for children in inlines]
    plain = printable(text).strip()
    assert contents[:5] == [plain, plain, "n", plain, "-1.500"]


@given(texts)
def test_text_stays_text_in_csv_and_json(text):
    _, (name, number) = csv.reader(io.StringIO(export([holding(text)], "csv")))
    assert name in (printable(text), "'" + printable(text)) and number == "-1.5"
    assert not name.lstrip().startswith(tuple("=+-@"))
    assert json.loads(export([holding(text)], "json")) == [{"name": text, "n": -1.5}]


@given(texts)
def test_text_stays_text_in_latex(text):
    row = export([holding(text)], "latex").split("\\midrule\n")[1].split("\n")[0]
    cell = row.removesuffix(r" & $-$1.500 \\")
    harmless = (
        r"\\[&%$#_{}]|\{[\[\]*]\}|\\text(backslash|asciitilde|asciicircum|asciigrave|bar|less|greater)\{\}"
    )
    harmless += r"|(?<=[-',])\{\}"
    assert not set(re.sub(harmless, "", cell)) & set("\\&%$#_{}~^[`")
    assert not re.search("--|''|,,", cell)


def test_latex_has_a_stand_in_for_each_character_that_pdflatex_may_lack():
    assert "begingroup" not in export([SCORES], "latex")
    before, after = export([holding("α日α")], "latex").split(r"\begin{tabular}")
    assert re.findall(r"\\detokenize\{(.)\}\\endcsname\{\{\[\}U\+(\w+)", before) == [
        ("α", "03B1"),
        ("日", "65E5"),
    ]
    assert "α日α &" in after and after.endswith("\\endgroup\n")


def test_exports_split_intervals_into_unrounded_fields():
    first, second = json.loads(export([SCORES], "json"))
    assert first == {"entry": "raw", "score": 0.86, "score_sd": 0.004, "width": 12, "id": "r"} | {
        "delta": 0.04,
        "delta_low": -0.003,
        "delta_high": 0.05,
    }
    assert second.keys() == first.keys() and second["delta_low"] is None
    assert export([SCORES, SCORES], "csv").count("score_sd") == 1


@pytest.mark.parametrize("width", [30, 44, 80])
def test_a_narrow_terminal_never_cuts_a_number(width):
    output = drawn(SCORES, width)
    assert max(map(cell_len, output.splitlines())) <= width
    assert "0.860 ± 0.004" in output and "0.040 [-.003, .050]" in output
    assert ("12" in output) == (width == 80) != ("wider terminal" in output)
