"""Checking a representation, stage by stage."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from slbench.conformance.findings import Fault, Finding, gathered, rowwise_faults, same, skill_by_leak
from slbench.conformance.samples import ROWS, sample_folds, sample_inputs, sample_labels
from slbench.engine.features import fit_stage, fit_tree, node_input
from slbench.engine.outputs import HALF_PRECISION, Scaler, checked_transform, is_ragged, take
from slbench.plugin.discovery import installed
from slbench.plugin.nodes import Input, Node, Stage, Step, walk
from slbench.plugin.resolving import Resolved


def check_representation(resolved: Resolved, debug: bool = False) -> list[Finding]:
    """Every stage of its first and last candidates. A stage on a faulty one is not checked."""
    read = {node.kind for tree in resolved.trees for node in walk(tree) if isinstance(node, Input)}
    inputs = sample_inputs(kind for kind in installed().input_kinds.values() if kind.name in read)
    y = sample_labels(_task(resolved), inputs["frame"]["a"].to_numpy())
    trees = (resolved.trees[0], resolved.trees[-1])
    stages = {node.step.identity: node for tree in trees for node in walk(tree) if isinstance(node, Stage)}

    def supply(node: Node) -> Any:
        return copy.deepcopy(inputs[node.kind]) if isinstance(node, Input) else None

    def stage_faults(stage: Stage) -> Iterator[Fault]:
        yield from _faults(stage.step, node_input(stage, [fit_tree(stage.source, supply, y)[1]]), y)

    for stage in stages.values():
        if faults := gathered(stage_faults(stage), stage.step.name, debug):
            return [Finding(stage.step.name, *fault) for fault in faults]
    return []


def _task(resolved: Resolved) -> str:
    return next(node.step.task for node in walk(resolved.trees[0]) if isinstance(node, Stage))


def _faults(step: Step, rows: Any, y: np.ndarray) -> Iterator[Fault]:
    tolerance = 0.1 if step.provenance.get("precision") in HALF_PRECISION else 2e-3
    training, held_out = sample_folds()[0]
    train, new = take(rows, training), take(rows, held_out)

    transform = partial(checked_transform, step)
    given = copy.deepcopy(train)
    fitted, features = fit_stage(step, given, y[training])
    if not same(train, given):
        yield "inputs", "it changes the rows that it is fitted on"
    output = transform(fitted, copy.deepcopy(new))
    if not is_ragged(output) and output.shape[1] != features.shape[1]:
        yield (
            "output",
            f"it gave {features.shape[1]} columns for the training rows and {output.shape[1]} for new ones",
        )
        return
    found = list(rowwise_faults(partial(transform, fitted), new, tolerance))
    yield from found
    again, features_again = fit_stage(step, copy.deepcopy(train), y[training])
    if not found and not (
        same(features, features_again, tolerance)
        and same(output, transform(again, copy.deepcopy(new)), tolerance)
    ):
        yield "repeatable", "two fits on the same rows give different features"
    if step.supervised and not is_ragged(output):
        yield from _label_faults(step, rows)


def _label_faults(step: Step, rows: Any) -> Iterator[Fault]:
    """With shuffled labels, Ridge on its features must do no better than chance on held-out rows."""
    y = sample_labels(step.task)
    signs = np.where(y > np.median(y), 1.0, -1.0)
    hits, copied = np.zeros(ROWS, bool), False
    for training, held_out in sample_folds():
        fitted, features = fit_stage(step, copy.deepcopy(take(rows, training)), y[training])
        new = checked_transform(step, fitted, copy.deepcopy(take(rows, held_out)))
        scaler = Scaler.fit([features], ["columns"])
        X, X_new = scaler.transform([features]), scaler.transform([new])
        weights = X.T @ np.linalg.solve(X @ X.T + len(X) * np.eye(len(X)), signs[training])
        hits[held_out] = np.sign(X_new @ weights) == signs[held_out]
        correlations = (
            (y[training] - y[training].mean())
            @ X
            / (y[training].std() * np.linalg.norm(X, axis=0).max() + 1e-12)
        )
        copied |= bool(np.abs(correlations).max() > 0.99 * np.sqrt(len(X)))
    if leak := skill_by_leak(hits):
        yield leak
    elif copied:
        yield (
            "copied labels",
            "it has skill on shuffled labels: a feature of the training rows is their label",
        )
