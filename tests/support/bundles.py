"""Synthetic submissions whose heads have a chosen skill. Nothing is fitted; the scoring is the real one."""

import json
import zlib
from datetime import UTC, datetime

import numpy as np

from slbench.board.board import add_submission
from slbench.bundle.files import Bundle
from slbench.bundle.schema import Cell, HeadResult, Manifest, Search
from slbench.bundle.scoring import score_cell
from slbench.cli.main import build_parser
from slbench.plugin.components import settings
from slbench.registry import find_protocol
from slbench.stats.metrics import Predictions, folds_fingerprint
from slbench_heads import slbench_heads

DATASETS = {"pets": "accuracy", "rents": "r2"}
ROWS = 400
CANDIDATES = {head.name: settings(head.candidates) for head in slbench_heads()}


def generator(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def truth(dataset, metric, rows=ROWS):
    """A dataset's targets, folds and units."""
    rng = generator(dataset)
    target = rng.normal(size=rows) if metric == "r2" else rng.integers(2, size=rows)
    return target, rng.permutation(rows) % 5, np.arange(rows)


def predict(target, skill, rng):
    """Predictions whose accuracy or R² is about `skill`."""
    if target.dtype.kind == "f":
        return (target + rng.normal(scale=(1 - skill) ** 0.5, size=len(target))).astype(np.float32)
    return np.where(rng.random(len(target)) < skill, target, 1 - target)


def make_cell(dataset, metric, skills, *, seed="", rows=ROWS, extra=(), protocol="quick@1"):
    """`skills` is (linear, nonlinear); `extra` maps further heads to their skills."""
    rules, task = find_protocol(protocol), "regression" if metric == "r2" else "classification"
    target, folds, units = truth(dataset, metric, rows)
    skill = {head: skills[head in rules.nonlinear] for head in rules.heads(task)} | dict(extra)
    outputs, heads = {}, {}
    for name in skill:
        rng = generator(dataset, name, seed)
        outputs[name] = predict(target, skill[name], rng)
        candidates = CANDIDATES.get(name, [{"alpha": 10.0**power} for power in range(-3, 5)])
        inner = rng.random((5, len(candidates)))
        search = Search(candidates=candidates, inner=inner.tolist(), chosen=inner.argmax(axis=1).tolist())
        kind = "linear" if name in rules.linear else "nonlinear"
        heads[name] = HeadResult(kind=kind, extra=name in extra, search=search, seconds=1.0)
    scores = (
        {h: np.eye(2, dtype=np.float32)[out] for h, out in outputs.items()} if metric == "roc-auc" else {}
    )
    predictions = Predictions(np.arange(rows), folds, units, target, outputs, scores)
    heads, summary, _ = score_cell(predictions, heads, metric, rules.rules)
    cell = Cell(
        dataset=dataset,
        status="complete",
        task=task,
        classes=0 if metric == "r2" else 2,
        rows=rows,
        data_fingerprint=f"data of {dataset}",
        folds_fingerprint=folds_fingerprint(target, folds, units),
        metric=metric,
        margin=0.01,
        reference="raw",
        widths=[10 + len(seed)] * 5,
        seconds=0.5,
        diagnostics={"spectrum": [1.0, 0.5]},
        heads=heads,
        summary=summary,
    )
    return cell, predictions


def make_bundle(spec="raw", skills=(0.7, 0.9), *, datasets=DATASETS, seed=None, about=(), **options):
    """`about` overrides fields of the manifest; the other options are those of `make_cell`."""
    made = [
        make_cell(name, metric, skills, seed=seed or spec, **options) for name, metric in datasets.items()
    ]
    fields = {
        "created": datetime(2027, 1, 1, tzinfo=UTC),
        "status": "complete",
        "representation": spec,
        "supervised": False,
        "protocol": options.get("protocol", "quick@1"),
        "suite": "lab@1",
        "author": "the lab",
        "packages": {},
        "cells": [cell for cell, _ in made],
    }
    return Bundle(Manifest(**fields | dict(about)), {cell.dataset: predictions for cell, predictions in made})


def make_board(folder, *bundles, pinned=True, datasets=DATASETS, rows=ROWS, protocol="quick@1"):
    """A board with the suite `lab` and these submissions."""
    lines = [f'protocol = "{protocol}"']
    for name, metric in datasets.items():
        lines += ["[[datasets]]", f'name = "{name}"']
        if pinned:
            fingerprint = folds_fingerprint(*truth(name, metric, rows))
            lines += [f'data_fingerprint = "data of {name}"', f'folds_fingerprint = "{fingerprint}"']
            lines += [f'metric = "{metric}"']
    (folder / "suites").mkdir(parents=True)
    (folder / "suites" / "lab.toml").write_text("\n".join(lines))
    for bundle in bundles:
        add_submission(folder, bundle)
    return folder


def edit(folder, change):
    """Let `change` alter a bundle's manifest, as someone with an editor would."""
    manifest = json.loads((folder / "bundle.json").read_text(encoding="utf-8"))
    change(manifest)
    (folder / "bundle.json").write_text(json.dumps(manifest))


def command(name, *arguments):
    """Run one command, and return its exit status. Bad input is raised, not printed."""
    args = build_parser([name]).parse_args([name, *map(str, arguments)])
    return args.command(args)
