"""A comparison of entries as tables."""

from slbench.board.comparison import Comparison
from slbench.report.table import Bounded, Column, Spread, Table

MEAN = "mean"


def comparison_tables(comparison: Comparison) -> list[Table]:
    """For people: scores, then differences from the baseline, each with a row for each dataset."""
    entries, figures = comparison.entries, comparison.figures
    mixed = any(entry.run for entry in entries)
    names = [
        f"{name} (run)" if mixed and not entry.run else name
        for name, entry in zip(comparison.names, entries, strict=True)
    ]
    prefix = f"{comparison.suite}: best" if comparison.suite else "Best"
    notes = [f"Metric: {', '.join(dict.fromkeys(comparison.metrics.values()))}. The best of a row is bold."]
    if comparison.left_out:
        notes.append(f"Not scored alike for all, so left out: {', '.join(comparison.left_out)}.")
    if runs := [
        f"{e.name} ({state})" for e, state in zip(entries, comparison.states, strict=True) if not e.run
    ]:
        notes.append(f"Not from the board: {', '.join(runs)}.")
    scores = Table(
        [Column("dataset"), *map(Column, names)],
        [[dataset or MEAN, *(Spread(f.score, f.sd) for f in row)] for dataset, row in figures.items()],
        f"{prefix} {comparison.side} score, mean ± SD over folds",
        notes,
        {
            (number, at + 1)
            for number, row in enumerate(figures.values())
            for at, figure in enumerate(row)
            if figure.score == max(other.score for other in row)
        },
    )
    others = range(1, len(names))
    differences = Table(
        [Column("dataset"), *(Column(names[at], number="+.3f") for at in others)],
        [
            [dataset or MEAN, *(Bounded(row[at].difference, row[at].low, row[at].high) for at in others)]
            for dataset, row in figures.items()
        ],
        f"Paired difference from {names[0]}",
        ["95% intervals. Those that exclude zero are bold."],
        {
            (number, column + 1)
            for number, row in enumerate(figures.values())
            for column, at in enumerate(others)
            if not row[at].low <= 0 <= row[at].high
        },
    )
    return [scores, differences] if others else [scores]


def comparison_records(comparison: Comparison) -> Table:
    """For programs: a row for each entry and dataset. The mean's row has no dataset."""
    keys = ("suite", "entry", "dataset", "metric", "side", "score", "baseline", "difference", "state")
    rows = [
        (
            *(comparison.suite, name, dataset, comparison.metrics.get(dataset or ""), comparison.side),
            Spread(figure.score, figure.sd),
            comparison.names[0],
            None if at == 0 else Bounded(figure.difference, figure.low, figure.high),
            comparison.states[at],
        )
        for dataset, row in comparison.figures.items()
        for at, (name, figure) in enumerate(zip(comparison.names, row, strict=True))
    ]
    return Table([Column(key) for key in keys], rows)
