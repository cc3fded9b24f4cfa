"""What the plots of scores show. The scripts in `static/` draw them.

A plot's `rows` follow the order of its subjects, so that the page can pick among them as its table is filtered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from slbench.bundle.schema import Cell, HeadResult
from slbench.report.site.render import metric_label
from slbench.report.table import counted, printable
from slbench.stats.summary import Verdict

DRAW_DIGITS = 6  # fold scores that agree to this many decimals are a draw


@dataclass(frozen=True)
class Plot:
    """`kind` names the function that draws `data`. A wide plot takes the page's whole width."""

    kind: str
    title: str
    caption: str
    data: dict[str, Any]
    wide: bool = False


@dataclass(frozen=True)
class Subject:
    """A representation with its cells. Subjects that are plotted together have the same datasets."""

    name: str
    cells: Sequence[Cell]
    supervised: bool = False
    href: str | None = None

    def row(self, **values: Any) -> dict[str, Any]:
        return {"name": printable(self.name), **values}

    def point(self, x: float | None, y: float | None) -> dict[str, Any]:
        return self.row(x=x, y=y, group="supervised" if self.supervised else "label-free", href=self.href)

    def mean(self, side: str) -> float | None:
        return _mean([getattr(cell.summary, side) for cell in self.cells])


def judged(cell: Cell, verdict: Verdict | str | None) -> Cell:
    """The cell with the verdict that it has beside its reference."""
    return cell.model_copy(update={"summary": cell.summary.model_copy(update={"verdict": verdict})})


def score_title(cells: Sequence[Cell]) -> str:
    return "mean " * (len(cells) > 1) + " and ".join(dict.fromkeys(metric_label(c.metric) for c in cells))


def linear_against_nonlinear(subjects: Sequence[Subject]) -> Iterator[Plot]:
    rows = [subject.point(subject.mean("linear"), subject.mean("nonlinear")) for subject in subjects]
    if any(None not in (row["x"], row["y"]) for row in rows):
        score = score_title(subjects[0].cells)
        yield Plot(
            "sides",
            "Linear against best nonlinear",
            "The height above the dashed line is Δ. On the line, a linear head gets all that any head gets.",
            {"rows": rows, "x": f"Best linear head ({score})", "y": "Best nonlinear head"},
        )


def score_against_cost(subjects: Sequence[Subject]) -> Iterator[Plot]:
    rows = [s.point(sum(cell.seconds for cell in s.cells), s.mean("linear")) for s in subjects]
    yield Plot(
        "cost",
        "Score against cost",
        "The dashed line is the best score to be had for a cost. Times are self-reported.",
        {"rows": rows, "x": "Seconds to compute the representation", "y": "Best linear head"},
    )


def pipeline_costs(subjects: Sequence[Subject]) -> Iterator[Plot]:
    """Each head on each representation, on one dataset."""
    rows: list[dict[str, Any]] = [
        {
            "name": printable(f"{name} on {subject.name}" if len(subjects) > 1 else name),
            **{"x": cell.seconds + head.seconds, "y": head.mean, "group": head.kind},
        }
        for subject in subjects
        for cell in subject.cells
        for name, head in cell.heads.items()
        if head.mean is not None
    ]
    if len(rows) > 1:
        rows.sort(key=lambda row: row["y"], reverse=True)
        yield Plot(
            "cost",
            "Score against cost",
            "Each point is a head. The dashed line is the best score to be had for a cost.",
            {"rows": rows, "x": "Seconds for all fits, on one core", "y": score_title(subjects[0].cells)},
        )


def gaps(subjects: Sequence[Subject]) -> Iterator[Plot]:
    """A panel for each dataset, or for a single subject a row."""
    cells = subjects[0].cells
    if len(subjects) == 1 and len(cells) > 1:
        rows, panels = [{"name": dataset_label(cell), "spans": [_gap(cell)]} for cell in cells], []
    else:
        rows = [subject.row(spans=[_gap(cell) for cell in subject.cells]) for subject in subjects]
        panels = [dataset_label(cell) for cell in cells] if len(cells) > 1 else []
    if any(span for row in rows for span in row["spans"]):
        yield Plot(
            "spans",
            "Δ by dataset" if len(cells) > 1 else "Δ with its interval",
            f"95% intervals. The dashed line is the margin, {cells[0].margin:g}: to its right, a nonlinear head "
            f"gains enough to matter.{' Each panel has its own scale.' * bool(panels)}",
            {"rows": rows, "panels": panels, "margin": cells[0].margin, "x": "Δ"},
            wide=bool(panels),
        )


def heads(subjects: Sequence[Subject]) -> Iterator[Plot]:
    """A grid for each task, since the tasks have different heads."""
    tasks = sorted({cell.task for cell in subjects[0].cells})
    for task in tasks:
        cells = [[cell for cell in subject.cells if cell.task == task] for subject in subjects]
        kinds = {
            (name, head.kind): None for own in cells for cell in own for name, head in cell.heads.items()
        }
        columns = sorted(kinds, key=lambda column: column[1])
        rows = [
            subject.row(values=[_head_score(own, *column) for column in columns])
            for subject, own in zip(subjects, cells, strict=True)
        ]
        if any(value is not None for row in rows for value in row["values"]):
            over = f" over {counted(len(cells[0]), f'{task} dataset')}" * (len(subjects[0].cells) > 1)
            yield Plot(
                "heads",
                "Heads by representation" + f": {task}" * (len(tasks) > 1),
                f"Each head's {score_title(cells[0])}{over}. A stronger colour is a higher score, and each "
                "row's best is bold.",
                {"rows": rows, "columns": [{"name": printable(n), "group": kind} for n, kind in columns]},
            )


def win_rates(subjects: Sequence[Subject]) -> Iterator[Plot]:
    complete = all(cell.summary.linear_head for subject in subjects for cell in subject.cells)
    if len(subjects) > 1 and complete:
        rows = [
            subject.row(scores=[round(s, DRAW_DIGITS) for cell in subject.cells for s in _linear(cell).folds])
            for subject in subjects
        ]
        yield Plot(
            "wins",
            "Pairwise win rates",
            f"The share of the {len(rows[0]['scores'])} test folds in which the row's best linear head beats "
            "the column's. A draw counts as half.",
            {"rows": rows},
            wide=len(rows) > 8,
        )


def dataset_label(cell: Cell) -> str:
    return printable(cell.dataset) + " (synthetic)" * cell.synthetic


def _linear(cell: Cell) -> HeadResult:
    return cell.heads[cell.summary.linear_head or ""]


def _gap(cell: Cell) -> list[Any] | None:
    summary = cell.summary
    if summary.delta is None or summary.interval is None:
        return None
    return [summary.delta, *summary.interval, summary.verdict]


def _head_score(cells: Sequence[Cell], name: str, kind: str) -> float | None:
    """Rounded here, as JavaScript would round some halves otherwise than the tables do."""
    found = [cell.heads.get(name) for cell in cells]
    score = _mean([head.mean if head and head.kind == kind else None for head in found])
    return score and round(score, 3)


def _mean(values: Sequence[float | None]) -> float | None:
    """None unless all are there: a mean over fewer datasets can't be compared."""
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None
