"""Small made-up inputs with the traits of real ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from slbench.plugin.components import InputKind

ROWS = 200


def sample_inputs(kinds: Iterable[InputKind] = ()) -> dict[str, Any]:
    """A `frame`, a `source`, and items of these kinds, for the same rows."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.normal(size=(ROWS, 5)) * [1, 1, 10, 0.1, 1000], columns=list("abcde"))
    frame.loc[::17, "b"] = np.nan
    frame["colour"] = pd.Categorical(random.choice(["red", "green", "blue"], ROWS))
    source = pd.DataFrame({"vector": list(random.normal(size=(ROWS, 8)).astype(np.float32))})
    source.attrs = {"rows": ROWS}
    return {"frame": frame, "source": source, **{kind.name: list(kind.sample(ROWS)) for kind in kinds}}


def sample_labels(task: str, signal: np.ndarray | None = None) -> np.ndarray:
    """Two equal classes, or values, that follow the signal; without one they are shuffled."""
    values = np.random.RandomState(1).normal(size=ROWS) if signal is None else signal
    return values.astype(float) if task == "regression" else (values > np.median(values)).astype(np.int64)


def sample_folds() -> list[tuple[np.ndarray, np.ndarray]]:
    folds = np.arange(ROWS) % 5
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(5)]
