"""Turning representations, data and options into cells for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slbench.data.folds import assign_folds
from slbench.data.splits import OUTER_FOLDS, Rows
from slbench.engine.plan import CellPlan
from slbench.engine.staging import Staging
from slbench.errors import InputError
from slbench.plugin.heads import ResolvedHead, resolve_head
from slbench.plugin.library import Library
from slbench.plugin.nodes import steps
from slbench.plugin.representations import Resolved, Setting, resolve
from slbench.study.brought import with_duplicates_joined
from slbench.study.options import Options
from slbench.study.sources import Problem, Source

_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)
_CURVE_LEAST_ROWS = 50


@dataclass(frozen=True, eq=False)
class PlannedCell:
    """`extras` names the heads outside Δ. `smaller` is the same cell with fewer labels, for a learning curve."""

    problem: Problem
    plan: CellPlan
    extras: frozenset[str]
    smaller: Sequence[CellPlan] = ()


def plan_cells(
    representations: Sequence[Any], source: Source, options: Options, library: Library
) -> list[PlannedCell]:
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
        sides = {head.linear for head in heads if head.name not in extras}
        rows = Rows(data.y, len(data.classes), problem.layout.folds, np.ones(len(data), bool))
        staging = Staging(data, library.cache)
        fewer = _fewer_labels(problem, rows) if options.scoring.curve else []
        for representation in resolved:
            plan = CellPlan(staging, rows, representation, heads, selector, problem.metric, len(sides) == 2)
            cells.append(PlannedCell(problem, plan, extras, [replace(plan, rows=part) for part in fewer]))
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
        if len(resolved) < (len(wanted) * (not source.suite) if extra else 1):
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


def _fewer_labels(problem: Problem, rows: Rows) -> list[Rows]:
    """Stratified samples to train and tune on. Every size is tested on all rows, so that sizes compare."""
    smaller = []
    for share in _CURVE_SHARES:
        if (count := round(share * len(rows.y))) < _CURVE_LEAST_ROWS:
            continue
        labelled = np.zeros(len(rows.y), bool)
        try:
            labelled[assign_folds(problem.data, count).kept] = True
        except InputError:  # too few rows of some class at this size
            continue
        if len(np.unique(rows.folds[labelled])) == len(OUTER_FOLDS) + 2 * rows.timed:
            smaller.append(replace(rows, labelled=labelled))
    if not smaller:
        raise InputError(f"{problem.data.name} has too few rows for --curve, which halves them.")
    return smaller
