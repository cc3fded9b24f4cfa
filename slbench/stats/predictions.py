"""Out-of-fold predictions: what every score is computed from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    """One cell's predictions, an entry for each row of its dataset.

    Attributes:
        rows: Each row's position in its source.
        folds: Each row's outer fold. With a time column the first blocks are negative: they are never tested,
            and their predictions are zeros that mean nothing.
        units: What the bootstrap keeps whole (a group, a set of duplicates, a stretch of time), from 0.
        target: int64 class codes, or float64 values.
        heads: Each head's predicted class code, or float32 value.
        scores: Each head's float32 (rows, classes) continuous scores, where the metric needs them.
    """

    rows: np.ndarray
    folds: np.ndarray
    units: np.ndarray
    target: np.ndarray
    heads: Mapping[str, np.ndarray]
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
