"""Out-of-fold predictions: what every score is computed from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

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

    @cached_property
    def tested_folds(self) -> list[np.ndarray]:
        """The positions of each tested fold's rows, in the order of the folds."""
        positions = (np.flatnonzero(self.folds == fold) for fold in range(int(self.folds.max()) + 1))
        return [rows for rows in positions if len(rows)]


def folds_fingerprint(target: np.ndarray, folds: np.ndarray, units: np.ndarray) -> str:
    """A hash of the targets, the folds and the units: of their values, whatever their dtypes."""
    # Adding zero turns −0 into 0.
    values = np.stack([target, folds, units]).astype(np.float64) + 0.0
    return sha256(values.astype("<f8").tobytes()).hexdigest()
