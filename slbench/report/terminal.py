"""Tables in the terminal, fitted to its width."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from slbench.report.table import Table, printable

GUTTER = 2
# Text is folded onto further lines down to this width before a column is given up for it.
FOLDED = 22


def draw(tables: Sequence[Table], console: Console | None = None) -> None:
    console = console or Console()
    for number, table in enumerate(tables):
        if number:
            console.print()
        if table.title:
            console.print(Text(printable(table.title), "bold"))
        for panel in _panels(table, console.width):
            console.print(_grid(table, panel))
        for line in table.notes:
            console.print(Text(printable(line), "dim"))


def _panels(table: Table, room: int) -> list[dict[int, int]]:
    """Each shown column's width. What can't be dropped or folded continues below, beside the first column."""
    natural = {position: _width(table, position) for position in table.displayed()}
    least = {
        position: width if table.is_numeric(position) else min(width, FOLDED)
        for position, width in natural.items()
    }
    while _total(least) > room and any(table.columns[position].drop for position in least):
        del least[max(reversed(least), key=lambda position: table.columns[position].drop)]

    first, *others = least
    panels = [{first: least[first]}]
    for position in others:
        if len(panels[-1]) > 1 and _total(panels[-1]) + GUTTER + least[position] > room:
            panels.append({first: least[first]})
        panels[-1][position] = least[position]
    for panel in panels:
        for position in panel:
            panel[position] += max(0, min(natural[position] - panel[position], room - _total(panel)))
    return panels


def _width(table: Table, position: int) -> int:
    texts = (table.text(row, position) for row in range(len(table.rows)))
    return max(1, *map(cell_len, [printable(table.columns[position].heading), *texts]))


def _total(widths: dict[int, int]) -> int:
    return sum(widths.values()) + GUTTER * (len(widths) - 1)


def _grid(table: Table, widths: dict[int, int]) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, GUTTER - 1, 0, 0))
    for position, width in widths.items():
        grid.add_column(
            Text(printable(table.columns[position].heading)),
            justify="right" if table.is_numeric(position) else "left",
            width=width,
            overflow="fold",
        )
    for row in range(len(table.rows)):
        grid.add_row(*(Text(table.text(row, at), "bold" if (row, at) in table.bold else "") for at in widths))
    return grid
