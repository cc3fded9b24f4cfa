"""One cell in full: fold scores, chosen candidates and diagnostics. `static/figures.js` draws the figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil

from slbench.bundle.schema import Cell, Curve, Figure
from slbench.report.entry import chosen_table, folds_table
from slbench.report.site.plots import Plot
from slbench.report.table import Table, printable

# A bundle may hold megabytes of diagnostics, and its page must still open.
MAX_PLOTS = 24
MAX_BARS = 40
MAX_CURVES = 24
MAX_POINTS = 1000


@dataclass(frozen=True)
class Details:
    """`facts` are the diagnostics that are a number or a text. `unplotted` counts those past the limit."""

    cell: Cell
    tables: Sequence[Table]
    facts: Sequence[tuple[str, float | str]]
    plots: Sequence[Plot]
    unplotted: int


def details(cell: Cell) -> Details:
    best = {cell.summary.linear_head, cell.summary.nonlinear_head}
    folds, chosen = folds_table([cell]), chosen_table(cell)
    bold = {(row, at) for row, name in enumerate(cell.heads) if name in best for at in _named(folds)}
    errors = [f"{name}: {head.error}" for name, head in cell.heads.items() if head.error and not cell.error]
    extras = [f"{name} is an extra head, outside Δ." for name, head in cell.heads.items() if head.extra]
    tables = [
        replace(folds, title="Fold scores", bold=bold, notes=[*errors, *extras]),
        replace(chosen, title="Chosen candidates"),
    ]
    figures = _titled(cell.diagnostics)
    facts = [(name, figure) for name, figure in figures if isinstance(figure, float | str)]
    drawn = [(name, figure) for name, figure in figures if isinstance(figure, list | dict) and figure]
    plots = [_plot(name, figure) for name, figure in drawn[:MAX_PLOTS]]
    return Details(cell, [table for table in tables if table.rows], facts, plots, len(drawn) - len(plots))


def _titled(figures: Mapping[str, Figure]) -> list[tuple[str, Figure]]:
    """Names start with their stage's, which says nothing where there is only one."""
    stages = {name.partition(": ")[0] for name in figures}
    prefix = f"{min(stages)}: " if len(stages) == 1 else ""
    return [(name.removeprefix(prefix).replace("_", " "), figure) for name, figure in figures.items()]


def _named(folds: Table) -> list[int]:
    return [at for at, column in enumerate(folds.columns) if column.key in ("head", "mean")]


def _plot(title: str, figure: list[float] | dict[str, float] | dict[str, Curve]) -> Plot:
    if isinstance(figure, list):
        return _curves(title, {"": Curve(x=list(range(1, len(figure) + 1)), y=figure)}, x="position")
    if curves := {name: value for name, value in figure.items() if isinstance(value, Curve)}:
        return _curves(title, curves)
    rows = [{"name": printable(name), "value": value} for name, value in islice(figure.items(), MAX_BARS)]
    return Plot("bars", title, _cut(len(figure), MAX_BARS), {"rows": rows})


def _curves(title: str, curves: Mapping[str, Curve], x: str | None = None) -> Plot:
    """A few curves over the same x share their axes. Others get a panel each."""
    kept = list(islice(curves.items(), MAX_CURVES))
    step = max(1, ceil(max(len(curve.x) for _, curve in kept) / MAX_POINTS))
    rows = [
        {"name": printable(name), "points": [[_short(x), _short(y)] for x, y in _points(curve)[::step]]}
        for name, curve in kept
    ]
    together = len(kept) <= 4 and all(curve.x == kept[0][1].x for _, curve in kept)
    caption = _cut(len(curves), MAX_CURVES) + f" One point in {step} is drawn." * (step > 1)
    return Plot(
        "lines" if together else "panels", title, caption.strip(), {"rows": rows, "x": x}, not together
    )


def _points(curve: Curve) -> list[tuple[float, float]]:
    return list(zip(curve.x, curve.y, strict=False))


def _short(value: float) -> float:
    return float(f"{value:.7g}")


def _cut(count: int, limit: int) -> str:
    return f"The first {limit} of {count:,}." if count > limit else ""
