"""Turning representations, data and options into cells for the engine, with remarks on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slbench.cache import make_key
from slbench.data.folds import assign_folds
from slbench.data.leakage import explained, find_groups
from slbench.data.summary import wrapped
from slbench.data.units import duplicate_sets, join
from slbench.engine.plan import CellPlan, Problem
from slbench.engine.staging import Staging, source_rows
from slbench.errors import InputError
from slbench.plugin.loading import Library, blaming
from slbench.plugin.nodes import Input, Stage, Step, steps, walk
from slbench.plugin.resolving import Resolved, ResolvedHead, Setting, resolve, resolve_head
from slbench.study.options import Options
from slbench.study.sources import Source
from slbench.wording import counted

_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)
_CURVE_LEAST_ROWS = 50


def plan_cells(
    representations: Sequence[Any], source: Source, options: Options, library: Library
) -> list[CellPlan]:
    """Dataset by dataset, a cell for each representation. With none given, the reference."""
    cells = []
    for problem in source.problems:
        protocol = source.protocol
        setting = Setting(problem.data.task, problem.reference, protocol.budget, options.compute.device_for)
        resolved = _distinct(
            [resolve(given, library, setting) for given in representations or [problem.reference]]
        )
        if source.suite is None:  # a suite's folds are the same for every entry
            problem = with_duplicates_joined(problem, resolved)
        data = problem.data
        heads, extras = _heads(problem, source, options, library)
        kind = {0: "regression", 2: "binary"}.get(len(data.classes), "multiclass")
        selector = _head(protocol.selector[kind], problem, source, options, library)
        assert selector is not None
        staging = Staging(data, library.cache)
        fewer = _fewer_labels(problem) if options.scoring.curve else []
        for representation in resolved:
            plan = CellPlan(problem, staging, representation, heads, selector, extras)
            cells.append(replace(plan, smaller=[replace(plan, problem=part) for part in fewer]))
    return cells


def _distinct(resolved: list[Resolved]) -> list[Resolved]:
    """The same thing given twice is run once. Different objects of one class are numbered."""
    kept: dict[str, Resolved] = {}
    for representation in resolved:
        if not any(
            representation.spec == other.spec and _same(representation, other) for other in kept.values()
        ):
            name = (
                representation.spec
                if representation.spec not in kept
                else f"{representation.spec}-{len(kept) + 1}"
            )
            kept[name] = representation
    return [replace(representation, spec=name) for name, representation in kept.items()]


def _same(one: Resolved, other: Resolved) -> bool:
    a, b = ([(step.identity, step.scale) for tree in r.trees for step in steps(tree)] for r in (one, other))
    return a == b


def _heads(
    problem: Problem, source: Source, options: Options, library: Library
) -> tuple[list[ResolvedHead], frozenset[str]]:
    """Linear heads first. One that does not serve the task is left out, unless that leaves the user's wish unmet."""
    scoring, task = options.scoring, problem.data.task
    heads: dict[str, ResolvedHead] = {}
    extras = set()
    for extra, wanted in ((False, scoring.heads or source.protocol.heads(task)), (True, scoring.with_heads)):
        resolved = [head for given in wanted if (head := _head(given, problem, source, options, library))]
        least = 1 if not extra else 0 if source.suite else len(wanted)
        if len(resolved) < least:
            raise InputError(
                f"{problem.data.name} is a {task} task, which a head that you named does not serve."
            )
        for head in resolved:
            if head.name in heads and heads[head.name].identity != head.identity:
                head = replace(head, name=f"{head.name}-{len(heads) + 1}")
            if head.name not in heads:
                heads[head.name] = head
                extras |= {head.name} if extra else set()
    return sorted(heads.values(), key=lambda head: (head.name in extras, not head.linear)), frozenset(extras)


def _head(
    given: Any, problem: Problem, source: Source, options: Options, library: Library
) -> ResolvedHead | None:
    device = options.compute.device_for(frozen=False)
    return resolve_head(given, library, problem.data.task, source.protocol.budget, device)


def _fewer_labels(problem: Problem) -> list[Problem]:
    """Stratified samples to train and tune on. Every size is tested on all rows, so that sizes compare."""
    smaller, data, splits = [], problem.data, problem.splits
    for share in _CURVE_SHARES:
        if (count := round(share * len(data))) < _CURVE_LEAST_ROWS:
            continue
        unlabelled = np.ones(len(data), bool)
        try:
            unlabelled[assign_folds(data, count, len(splits.outer)).kept] = False
        except InputError:  # too few rows of some class at this size
            continue
        if set(splits.folds[~unlabelled]) == set(splits.folds):
            smaller.append(replace(problem, splits=replace(splits, unlabelled=unlabelled)))
    if not smaller:
        raise InputError(f"{problem.data.name} has too few rows for --curve, which halves them.")
    return smaller


def with_duplicates_joined(problem: Problem, representations: Sequence[Resolved]) -> Problem:
    """The problem, with rows that have one vector in one fold: they are most likely one text, given twice.

    In a user's table, so are rows that the vectors show to belong together.
    """
    data, splits = problem.data, problem.splits
    if data.time is not None:
        return problem
    units, notes = splits.units, list[str]()
    for step in _readers(representations):
        vectors = np.asarray(blaming(step.name, partial(step.build().transform, source_rows(data))))
        alone = replace(
            data, frame=data.frame[[]], inputs={}, vectors=pd.DataFrame({"vector": list(vectors)})
        )
        before, units = units, join(units, duplicate_sets(alone))
        if repeats := int(before.max() - units.max()):
            notes.append(f"{repeats:,} rows repeat another row's vector; copies stay in one fold.")
        if data.infers_groups and (found := find_groups(replace(data, groups=units), vectors)).groupings:
            notes += wrapped([explained(data, found)])
            units = found.units
    if not notes:
        return problem
    joined = assign_folds(replace(data, groups=units), None, len(splits.outer))
    return replace(problem, splits=replace(joined, kept=splits.kept, notes=(*joined.notes, *notes)))


def check_savable(problem: Problem, representation: Resolved) -> None:
    """A saved model has only the new rows' own columns."""
    row = source_rows(problem.data).iloc[:1]
    row.attrs = {"rows": 0}
    for step in _readers([representation]):
        try:
            step.build().transform(row)
        except InputError:
            raise InputError(
                f"{representation.spec} has vectors for these rows alone, so a saved model could predict no "
                "others. Put the vectors in a column of the table."
            ) from None


def _readers(representations: Sequence[Resolved]) -> Iterator[Step]:
    nodes = (node for resolved in representations for tree in resolved.trees for node in walk(tree))
    stages = (node for node in nodes if isinstance(node, Stage) and node.source == Input("source"))
    yield from {stage.step.identity: stage.step for stage in stages if stage.step.frozen}.values()


def remarks(cells: Sequence[CellPlan], library: Library, table_spec: str) -> list[str]:
    """What the stages that read one dataset have to say about it, and which of its inputs none reads."""
    lines, read = [], set()
    for cell in cells:
        staging = cell.staging
        lines += [remark for head in cell.heads for remark in head.remarks]
        for node in (node for tree in cell.representation.trees for node in walk(tree)):
            if isinstance(node, Stage) and isinstance(node.source, Input):
                read.add(node.source.kind)
                if "review" in node.step.methods:
                    lines += _review(node, node.source, staging, library)
    data = cells[0].problem.data
    if read and read <= set(data.inputs) and (unread := len(data.frame.columns)):
        spec = cells[0].representation.spec
        lines.append(
            f'Not used: {counted(unread, "other column")}. "{spec}+{table_spec}" would use them too.'
        )
    return list(dict.fromkeys(lines))


def _review(stage: Stage, source: Input, staging: Staging, library: Library) -> list[str]:
    stored = staging.lower(source, stage.step.name)
    key = make_key("review", stage.step.identity, stored.chunks, stored.places)
    if (lines := library.cache.get(key)) is None:
        said = blaming(stage.step.name, lambda: list(stage.step.build().review(staging.rows_of(source))))
        lines = library.cache[key] = list(map(str, said))
    return lines
