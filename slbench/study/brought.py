"""Vectors that a representation brings from outside the table, and so that the folds have not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from slbench.data.folds import assign_folds
from slbench.data.inferred_groups import explained
from slbench.data.leakage import find_groups
from slbench.data.look import wrapped
from slbench.data.units import duplicate_sets, join
from slbench.engine.staging import source_rows
from slbench.errors import InputError
from slbench.plugin.library import blaming
from slbench.plugin.nodes import Input, Stage, Step, walk
from slbench.plugin.representations import Resolved
from slbench.study.sources import Problem


def with_duplicates_joined(problem: Problem, representations: Sequence[Resolved]) -> Problem:
    """The problem, with rows that have one vector in one fold: they are most likely one text, given twice.

    In a user's table, so are rows that the vectors show to belong together.
    """
    data, layout = problem.data, problem.layout
    if data.time is not None:
        return problem
    units, notes = layout.units, list[str]()
    for step in _readers(representations):
        vectors = np.asarray(blaming(step.name, partial(step.build().transform, source_rows(data))))
        alone = replace(
            data, frame=data.frame[[]], texts=None, vectors=pd.DataFrame({"vector": list(vectors)})
        )
        before, units = units, join(units, duplicate_sets(alone))
        if repeats := int(before.max() - units.max()):
            notes.append(f"{repeats:,} rows repeat another row's vector; copies stay in one fold.")
        if data.infers_groups and (found := find_groups(replace(data, groups=units), vectors)).groupings:
            notes += wrapped([explained(data, found)])
            units = found.units
    if not notes:
        return problem
    folds = assign_folds(replace(data, groups=units))
    return replace(problem, layout=replace(folds, kept=layout.kept, notes=(*folds.notes, *notes)))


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
