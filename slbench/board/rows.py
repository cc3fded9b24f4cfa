"""A bundle as rows of the database's tables."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC
from statistics import median_low

from slbench.board.database import Row
from slbench.bundle.layout import digest
from slbench.bundle.schema import Cell, Manifest, Search
from slbench.bundle.verification import encoders

TABLES = ("manifests", "gaps", "heads", "searches", "draws")

_SUMMARY = {
    "constant",
    "linear",
    "linear_head",
    "nonlinear",
    "nonlinear_head",
    "delta",
    "delta_selected",
    "verdict",
}


def cell_conditions(cell: Cell) -> tuple[str, ...]:
    """Two cells can be compared only if these are equal."""
    return cell.dataset, cell.data_fingerprint, cell.folds_fingerprint, cell.metric


def protocol_in_effect(manifest: Manifest) -> str:
    """Two bundles can be compared only if this is equal: a best score depends on the heads that took part."""
    heads = sorted({name for cell in manifest.cells for name, head in cell.heads.items() if not head.extra})
    return manifest.protocol + ("" if manifest.protocol_heads else f" with --heads {','.join(heads)}")


def describe(manifest: Manifest) -> Row:
    """The part of a row of `runs` that comes from the manifest."""
    named = {"representation", "supervised", "author", "suite", "protocol", "status"}
    return manifest.model_dump(include=named) | {
        "created": manifest.created.astimezone(UTC).replace(tzinfo=None),
        "encoder": ", ".join(encoders(manifest))[:200] or None,
        "conditions": digest(protocol_in_effect(manifest), sorted(map(cell_conditions, manifest.cells)))[:12],
    }


def details(manifest: Manifest, draws: Mapping[str, Row]) -> Iterator[tuple[str, Row]]:
    """Each further row, with its table, and still without its run."""
    yield "manifests", {"manifest": manifest.model_dump_json()}
    for position, cell in enumerate(manifest.cells):
        dataset = {"dataset": cell.dataset}
        yield "gaps", _gap(cell) | {"position": position}
        if cell.dataset in draws:
            yield "draws", dataset | draws[cell.dataset]
        if cell.search:
            yield "searches", dataset | _search(None, cell.search)
        for name, head in cell.heads.items():
            yield "heads", dataset | {"head": name} | head.model_dump(exclude={"search", "code"})
            if head.search:
                yield "searches", dataset | _search(name, head.search)


def _gap(cell: Cell) -> Row:
    low, high = cell.summary.interval or (None, None)
    return {
        **cell.model_dump(include={"dataset", "task", "metric", "rows", "synthetic", "status", "seconds"}),
        **cell.summary.model_dump(include=_SUMMARY),
        "width": median_low(cell.widths) if cell.widths else None,
        "head_seconds": sum((head.seconds for head in cell.heads.values() if not head.extra), 0.0),
        "delta_low": low,
        "delta_high": high,
    }


def _search(head: str | None, search: Search) -> Row:
    candidates = [json.dumps(candidate) for candidate in search.candidates]
    return {"head": head, "candidates": candidates, "inner_scores": search.inner, "chosen": search.chosen}
