"""Is a submission consistent? Decided from its files alone: nothing that it names is imported or run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from slbench.bundle.bundle import content_hash, read_manifest, with_predictions
from slbench.bundle.layout import slug
from slbench.bundle.rules import broken_rules
from slbench.bundle.schema import Cell, Manifest
from slbench.bundle.scoring import Scored, score_cell
from slbench.errors import InputError, one_line
from slbench.registry import FOLDS, Suite, find_protocol
from slbench.stats.metrics import METRICS
from slbench.stats.predictions import Predictions, folds_fingerprint

# Room for floating-point sums taken in another order.
TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Verification:
    """A consistent submission has no `reasons`, but a manifest, a content hash and each cell's draws."""

    folder: Path
    reasons: list[str]
    manifest: Manifest | None = None
    hash: str = ""
    draws: dict[str, dict[str, bytes | None]] = field(default_factory=dict)


def verify(folder: Path, suites: Mapping[str, Suite]) -> Verification:
    """Never raises on a bad submission. Cheap checks come first, and the first kind that fails ends it."""
    try:
        manifest = read_manifest(folder)
        if manifest.suite is None:
            raise InputError("It is a run, not a submission: it names no suite. Use `slbench submit`.")
        if (suite := suites.get(manifest.suite)) is None:
            raise InputError(f'The board has no suite "{manifest.suite}".')
        reasons = [
            *_misplaced(manifest, folder),
            *broken_rules(manifest, suite, find_protocol(suite.protocol)),
        ]
        if reasons:
            return Verification(folder, reasons)
        bundle, draws = with_predictions(manifest, folder), {}
        for cell in manifest.cells:
            if not (found := list(_unfounded(cell, bundle.predictions.get(cell.dataset)))):
                scored = score_cell(bundle.predictions[cell.dataset], cell.heads, cell.metric, cell.margin)
                found, draws[cell.dataset] = list(_miscounted(cell, scored)), scored.draws
            reasons += [f"{cell.dataset}: {reason}" for reason in found]
        if reasons:
            return Verification(folder, reasons)
        return Verification(folder, [], manifest, content_hash(folder), draws)
    except Exception as error:  # whatever a submission's values provoke, it fails alone
        return Verification(folder, [one_line(error)])


def _misplaced(manifest: Manifest, folder: Path) -> Iterator[str]:
    """On a board the folder's name is the entry's, so it must not pose as another."""
    proper = (slug(manifest.suite or ""), slug(manifest.representation))
    if folder.parent.parent.name == "submissions" and folder.parts[-2:] != proper:
        yield f"It belongs in submissions/{'/'.join(proper)}."


def _unfounded(cell: Cell, predictions: Predictions | None) -> Iterator[str]:
    if predictions is None:
        yield "the predictions are missing."
        return
    if folds_fingerprint(predictions.target, predictions.folds, predictions.units) != cell.folds_fingerprint:
        yield "the folds or targets in the predictions are not those of its fingerprint."
    elif set(np.unique(predictions.folds[predictions.folds >= 0])) != set(range(FOLDS)):
        yield f"the predictions don't have {FOLDS} folds."
    outputs = predictions.scores if METRICS[cell.metric].needs_scores else predictions.heads
    for name, head in cell.heads.items():
        if not head.error and name not in outputs:
            yield f"head {name} has no predictions."
        elif (
            cell.task == "classification"
            and not head.error
            and predictions.heads[name].max() > predictions.target.max()
        ):
            yield f"head {name} predicts a class that no row has."


def _miscounted(cell: Cell, scored: Scored) -> Iterator[str]:
    for name, head in scored.heads.items():
        for part in ("mean", "folds"):
            yield from _differs(f"{name}'s {part}", getattr(cell.heads[name], part), getattr(head, part))
    for part, value in scored.summary:
        yield from _differs(part, getattr(cell.summary, part), value)


def _differs(what: str, stated: Any, computed: Any) -> Iterator[str]:
    if not _same(stated, computed):
        yield f"{what}: stated as {_brief(stated)}, but the predictions give {_brief(computed)}."


def _same(stated: Any, computed: Any) -> bool:
    if isinstance(stated, list | tuple) and isinstance(computed, list | tuple):
        return len(stated) == len(computed) and all(map(_same, stated, computed))
    if isinstance(stated, float) and isinstance(computed, float):
        return isclose(stated, computed, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(stated == computed)


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value[: FOLDS + 1]))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)[:60]
