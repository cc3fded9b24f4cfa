"""A row's features must not depend on the rows that come with it."""

from typing import Any

import numpy as np

from slbench.engine.scaling import as_matrix
from slbench.errors import InputError, OutputError
from slbench.plugin.nodes import Step

_PROBES = 6
HALF_PRECISION = ("bfloat16", "float16")


def take(rows: Any, positions: np.ndarray) -> Any:
    """A copy of some rows of a frame, a matrix or a list."""
    if hasattr(rows, "iloc"):
        return rows.take(positions)
    return [rows[position] for position in positions] if isinstance(rows, list) else rows[positions]


def count(rows: Any) -> int:
    return len(rows) if isinstance(rows, list) else rows.shape[0]


def is_ragged(output: Any) -> bool:
    """Whether a stage gave one matrix for each row, such as its tokens, for a later stage to pool."""
    return isinstance(output, list) and all(isinstance(row, np.ndarray) and row.ndim == 2 for row in output)


def checked_output(output: Any, rows: int, name: str) -> Any:
    if not is_ragged(output):
        return as_matrix(output, rows, name)
    if len(output) != rows or not all(np.isfinite(row).all() for row in output):
        raise OutputError(f"{name} must give one finite array for each of its {rows} inputs.")
    return output


def checked_transform(step: Step, transformer: Any, rows: Any) -> Any:
    """`transform(rows)`, refused if a few of the rows come out otherwise when they are sent on their own."""
    spread = np.unique(np.linspace(0, count(rows) - 1, _PROBES).astype(int))
    probes = [
        (positions, take(rows, positions)) for positions in (spread[:0:-1], spread[:1]) if len(positions)
    ]
    together = checked_output(transformer.transform(rows), count(rows), step.name)
    allowed = _tolerance(step, _stack(together))
    for positions, probe in probes:
        expected = _stack(take(together, positions))
        alone = _stack(checked_output(transformer.transform(probe), len(positions), step.name))
        if alone.shape != expected.shape or (abs(alone - expected) > allowed + 1e-5 * abs(expected)).any():
            raise InputError(
                f"{step.name} is refused: a row's features change with the rows that are sent with it. "
                "Learn statistics in fit, and keep transform free of random draws and of amplified rounding."
            )
    return together


def _stack(output: Any) -> np.ndarray:
    return np.concatenate(output) if isinstance(output, list) else output


def _tolerance(step: Step, features: np.ndarray) -> np.ndarray:
    """A share of each column's spread, as the head will see it, with a floor for columns of rounding noise."""
    sample = features[:: max(1, len(features) // 200)]
    spread = sample.std(axis=0, dtype=np.float64)
    if step.scale == "global":
        spread = np.maximum(spread, np.sqrt(np.mean(spread**2)))
    share = 0.3 if step.provenance.get("precision") in HALF_PRECISION else 0.01
    return share * spread + 1e-5 * np.median(abs(sample).max(axis=0))
