"""Bundles with the things that pages show."""

from dataclasses import replace

from slbench.bundle.schema import Curve, StageRecord
from slbench.bundle.scoring import Result, answer
from slbench.registry import Rules

FIGURES = {
    "mean_tokens": 19.25,
    "remark": "all is well",
    "spectrum": [1.0, 0.5, 0.25],
    "largest terms": {"cos(age, 2)": 0.4, "step(dose)": -0.2},
    "energy": {"measured": Curve(x=[0, 1], y=[0.9, 0.1]), "white noise": Curve(x=[0, 1], y=[0.5, 0.5])},
    "fitted curves": {"age": Curve(x=[20, 60], y=[0, 1]), "dose": Curve(x=[1, 2, 3], y=[1, 0, 1])},
}


def with_cells(bundle, only=None, **fields):
    """The bundle with these fields changed, in every cell or in that of the dataset `only`."""
    cells = [c.model_copy(update=fields) if only in (None, c.dataset) else c for c in bundle.manifest.cells]
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"cells": cells}))


def with_encoder(bundle, model):
    bundle = with_cells(bundle, stages=[StageRecord(name="tokens", provenance={"model": model})])
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"encoder_training": "none"}))


def answers(bundles, **fields):
    """What a run of these bundles answers. `fields` are those of every result."""
    return [
        answer(
            [
                Result(b.manifest.representation, b.manifest.cells[at], b.predictions[cell.dataset], **fields)
                for b in bundles
            ],
            Rules(),
        )
        for at, cell in enumerate(bundles[0].manifest.cells)
    ]
