"""Tables in the terminal, fitted to its width."""

import re
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from slbench.report.table import Bounded, Table, printable

GUTTER = 2
# Text is folded onto further lines, down to this width, if that keeps the table in one piece.
FOLDED = 14
# Otherwise, and to keep a column that may be dropped, it is folded no further than this.
COMFORTABLE = 28


def draw(tables: Sequence[Table], console: Console | None = None) -> None:
    console = console or Console()
    for number, table in enumerate(tables):
        if number:
            console.print()
        if table.title:
            console.print(Text(printable(table.title), "bold"))
        texts = {at: _texts(table, at) for at in table.displayed()}
        panels = _panels(table, texts, console.width)
        for index, widths in enumerate(panels):
            if index:
                console.print()
            console.print(_grid(table, texts, widths))
        hidden = [texts[at][0] for at in texts if not any(at in widths for widths in panels)]
        notes = list(table.notes)
        if hidden:
            notes.append(f"A wider terminal also shows: {', '.join(hidden)}.")
        for line in notes:
            console.print(Text(printable(line), "dim"))


def _texts(table: Table, at: int) -> list[str]:
    """A column's heading, then its cells. Intervals lose their leading zeros and line up."""
    texts = [table.text(row, at) for row in range(len(table.rows))]
    if any(isinstance(row[at], Bounded) for row in table.rows) and table.is_numeric(at):
        parts = [(value, re.sub(r"\b0\.", ".", ends)) for value, _, ends in (t.partition(" ") for t in texts)]
        width = max(len(ends) for _, ends in parts)
        texts = [f"{value} {ends:>{width}}" if ends else value for value, ends in parts]
    return [printable(table.columns[at].heading), *texts]


def _panels(table: Table, texts: dict[int, list[str]], room: int) -> list[dict[int, int]]:
    """Each shown column's width. What can't be dropped or folded continues below, beside the first column."""
    natural = {at: max(1, *map(cell_len, column)) for at, column in texts.items()}

    def folded(limit: int) -> dict[int, int]:
        return {
            at: min(width, max(limit, *map(cell_len, texts[at][1:])) if table.is_numeric(at) else limit)
            for at, width in natural.items()
        }

    while _total(folded(COMFORTABLE)) > room and any(table.columns[at].drop for at in natural):
        del natural[max(reversed(natural), key=lambda at: table.columns[at].drop)]

    least = folded(FOLDED if _total(folded(FOLDED)) <= room else COMFORTABLE)
    first, *others = least
    panels = [{first: least[first]}]
    for at in others:
        if len(panels[-1]) > 1 and _total(panels[-1]) + GUTTER + least[at] > room:
            panels.append({first: least[first]})
        panels[-1][at] = least[at]
    for panel in panels:
        for at in sorted(panel, key=natural.__getitem__):
            panel[at] += max(0, min(natural[at] - panel[at], room - _total(panel)))
    return panels


def _total(widths: dict[int, int]) -> int:
    return sum(widths.values()) + GUTTER * (len(widths) - 1)


def _grid(table: Table, texts: dict[int, list[str]], widths: dict[int, int]) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, GUTTER - 1, 0, 0))
    for at, width in widths.items():
        numeric = table.is_numeric(at)
        grid.add_column(
            Text(texts[at][0]), justify="right" if numeric else "left", width=width, overflow="fold"
        )
    for row in range(len(table.rows)):
        grid.add_row(*(Text(texts[at][row + 1], "bold" if (row, at) in table.bold else "") for at in widths))
    return grid
