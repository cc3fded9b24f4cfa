"""The manual's examples run, its commands parse, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from slbench.board.board import Board
from slbench.cli.installation import TEMPLATES
from slbench.cli.main import build_parser
from slbench.plugin.scaffold import first_command
from slbench.plugin.spec import parse
from slbench.registry import find_suite
from support.samples import ring

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^ *```{language}\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    """Those in shell blocks, and those that begin a row of a table, each without the word slbench."""
    rows = re.findall(r"^\| `(slbench [^`]*)`", page.read_text(encoding="utf-8"), re.MULTILINE)
    lines = (shlex.split(line, comments=True) for line in (*"".join(blocks(page, "sh")).splitlines(), *rows))
    return [words[1:] for words in lines if words[:1] == ["slbench"]]


def test_commands_work_on_the_board_of_a_checkout(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    documented = [words for page in PAGES for words in commands(page)]
    assert {"run", "submit", "leaderboard", "show", "compare", "sql"} <= {words[0] for words in documented}
    new = [shlex.split(first_command("mine", kind))[1:] for kind in TEMPLATES]
    for words in documented + new:
        if {"--board", "--publish"} & set(words):
            continue
        if words[0] in ("leaderboard", "show", "compare", "sql", "list"):
            status, _, err = cli(*words)
            assert status == 0, (words, err)
        elif words[0] == "submit":
            args = build_parser().parse_args(words)
            for spec in args.specs:
                assert (
                    not Board.at(None).entry_folder(find_suite(args.suite).label, str(parse(spec))).exists()
                )


def test_the_findings_are_what_the_boards_predictions_give():
    script = runpy.run_path(ROOT / "benchmarks" / "findings.py")
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    tables = [*script["text_tables"](), *script["tabular_tables"]()]
    assert [table in page for table in tables] == [True] * 7


@every_page
def test_commands_parse_and_links_lead_somewhere(page):
    parser = build_parser()
    for words in commands(page):
        assert parser.parse_args(words).command
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                link
            )


@every_page
def test_every_table_row_is_rendered_in_a_table(page):
    source = page.read_text(encoding="utf-8")
    tokens = MarkdownIt("commonmark").enable("table").parse(source)
    prose = [after.content for token, after in pairwise(tokens) if token.type == "paragraph_open"]
    assert [text for text in prose if re.search(r"^\|", text, re.MULTILINE)] == []
    for token in tokens:
        if token.type == "table_open":
            rows = source.splitlines()[slice(*token.map)]
            assert len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1, rows[0]
            assert all(row.lstrip().startswith("|") for row in rows), rows[0]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, inline, cli):
    ring().to_csv("new_customers.csv", index=False)
    saved = cli(
        "run", "--on", "new_customers.csv", "--target", "y", "--heads", "ridge", "--save-model", "model.pkl"
    )
    assert saved[0] == 0
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs
        else:
            exec(block, names)
