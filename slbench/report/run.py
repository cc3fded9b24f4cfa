"""A run's answers as tables."""

from collections.abc import Sequence
from statistics import stdev

from slbench.bundle.answer import Answer, Result
from slbench.bundle.schema import HeadResult
from slbench.report.run_sentences import curve_sentence, sentences, verdict_sentence
from slbench.report.table import Bounded, Column, Spread, Table, Value, bounded
from slbench.stats.metrics import METRICS
from slbench.stats.summary import Summary
from slbench.wording import in_words

_CLASSES_SHOWN = 10
_GAP = [Column("linear"), Column("nonlinear"), Column("delta", "Δ [95% interval]", number="+.3f")]


def run_tables(answers: Sequence[Answer]) -> list[Table]:
    """One dataset in detail, or a suite in one line for each cell."""
    results = [result for answer in answers for result in answer.results]
    curves = [_curve(result) for result in results if result.curve]
    if len(answers) > 1:
        names = dict.fromkeys(result.representation for result in results)
        tables = [*curves, *(_suite(results, name) for name in names), _differences(answers)]
    else:
        tables = [_heads(results), _recall(answers[0]), *curves, _differences(answers), _gaps(results)]
    return [table for table in tables if table.rows]


def run_sentences(answers: Sequence[Answer]) -> list[str]:
    """What follows the tables. A suite's verdicts are in its table, so only its failures are spelled out."""
    if len(answers) == 1:
        return sentences(answers[0])
    unfinished = [r for answer in answers for r in answer.results if r.cell.status != "complete"]
    return [f"{result.cell.dataset}: {verdict_sentence(result)}" for result in unfinished]


def _heads(results: Sequence[Result]) -> Table:
    cell = results[0].cell
    rows: list[Sequence[Value]] = [
        [
            name,
            f"{head.kind}, extra" if head.extra else head.kind,
            *(_score(r.cell.heads[name]) for r in results),
        ]
        for name, head in cell.heads.items()
    ]
    rows.append(["constant", "", *(result.cell.summary.constant for result in results)])
    names, bold = list(cell.heads), set()
    for at, result in enumerate(results, 2):
        winners = (result.cell.summary.linear_head, result.cell.summary.nonlinear_head)
        bold |= {(names.index(name), at) for name in winners if name}
    notes = [
        f"{name} on {r.representation} has no score: {head.error}"
        for r in results
        for name, head in r.cell.heads.items()
        if head.error and head.extra
    ]
    notes += [f"{r.representation} chose {_chosen(r)}." for r in results if r.cell.search]
    columns = [Column("head"), Column("kind", drop=1), *(Column(r.representation) for r in results)]
    dataset = f"{cell.dataset} (synthetic)" if cell.synthetic else cell.dataset
    folds = in_words(len(results[0].predictions.tested_folds))
    title = f"{dataset}, {cell.rows:,} rows: {METRICS[cell.metric].label}, mean ± SD of {folds} folds"
    return Table(columns, rows, title, notes, bold)


def _score(head: HeadResult) -> Value:
    return None if head.mean is None else Spread(head.mean, stdev(head.folds))


def _chosen(result: Result) -> str:
    assert result.cell.search
    chosen, candidates = result.cell.search.chosen, result.cell.search.candidates
    usual = max(chosen, key=chosen.count)
    settings = ", ".join(f"{name}={value}" for name, value in candidates[usual].items()) or "its defaults"
    return f"{settings} in {chosen.count(usual)} of {len(chosen)} folds"


def _recall(answer: Answer) -> Table:
    """For the best representation: its best linear and nonlinear heads, class by class."""
    result = next(
        (r for r in answer.results if answer.best and r.representation == answer.best.representation), None
    )
    if result is None or not result.classes:
        return Table([], [])
    summary = result.cell.summary
    recalls = {head: result.recall(head) for head in (summary.linear_head, summary.nonlinear_head) if head}
    if not recalls:
        return Table([], [])
    classes, notes = list(next(iter(recalls.values()))), []
    if len(classes) > _CLASSES_SHOWN:
        notes.append(f"The {_CLASSES_SHOWN} hardest of {len(classes)} classes; --json has them all.")
        classes = sorted(classes, key=lambda name: max(r[name] for r in recalls.values()))[:_CLASSES_SHOWN]
    rows: list[list[Value]] = [[name, *(recall[name] for recall in recalls.values())] for name in classes]
    return Table([Column("class"), *map(Column, recalls)], rows, f"Recall on {result.representation}", notes)


def _curve(result: Result) -> Table:
    rows = [[point.rows, *_gap(point.summary)] for point in result.curve]
    title = f"{result.representation} on {result.cell.dataset}, with fewer labels"
    return Table(
        [Column("labelled", "labelled rows"), *_GAP],
        rows,
        title,
        list(filter(None, [curve_sentence(result)])),
    )


def _differences(answers: Sequence[Answer]) -> Table:
    found: dict[tuple[str, ...], dict[str, Bounded]] = {}
    several = len(answers) > 1
    for answer in answers:
        for each in answer.differences:
            names = (each.representation, answer.dataset) if several else (each.representation,)
            found.setdefault(names, {})[each.heads] = Bounded(each.difference, *each.interval)
    if not found:
        return Table([], [])
    titles = {"linear": "best linear head", "any": "best of all heads"}
    sides = [side for side in titles if any(side in own for own in found.values())]
    columns = [Column("representation"), *[Column("dataset")] * several]
    columns += [Column(side, titles[side], number="+.3f", drop=side == "any") for side in sides]
    rows = [[*names, *(own.get(side) for side in sides)] for names, own in found.items()]
    baselines = dict.fromkeys(each.baseline for answer in answers for each in answer.differences)
    return Table(columns, rows, f"Paired difference from {' or '.join(baselines)} [95% interval]")


def _gaps(results: Sequence[Result]) -> Table:
    rows = [[r.representation, *_gap(r.cell.summary), _verdict(r)] for r in results]
    return Table([Column("representation"), *_GAP, Column("verdict")], rows)


def _suite(results: Sequence[Result], representation: str) -> Table:
    own = [result for result in results if result.representation == representation]
    rows = [[r.cell.dataset, r.cell.metric, *_gap(r.cell.summary), _verdict(r)] for r in own]
    synthetic = ", ".join(result.cell.dataset for result in own if result.cell.synthetic)
    columns = [Column("dataset"), Column("metric", drop=1), *_GAP, Column("verdict")]
    return Table(columns, rows, representation, [f"Synthetic: {synthetic}."] if synthetic else [])


def _gap(summary: Summary) -> list[Value]:
    return [summary.linear, summary.nonlinear, bounded(summary.delta, *(summary.interval or (None, None)))]


def _verdict(result: Result) -> Value:
    return result.verdict or (None if result.cell.status == "complete" else "incomplete")
