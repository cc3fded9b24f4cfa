"""Checks on any function from rows to rows: a fitted transformer's or a fitted head's."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from slbench.conformance.findings import Fault, same
from slbench.engine.spotcheck import count, is_ragged, take

_ALONE = 6


def rowwise_faults(apply: Callable[[Any], Any], rows: Any, tolerance: float) -> Iterator[Fault]:
    """Each fault would also trip the checks after it, so only the first is reported."""
    given = copy.deepcopy(rows)
    together = apply(given)
    if not same(rows, given):
        yield "inputs", "it changes the rows that it is given"

    def on(positions: np.ndarray) -> Any:
        return apply(copy.deepcopy(take(rows, positions)))

    everyone = np.arange(count(rows))
    shuffled = np.random.RandomState(0).permutation(everyone)
    if not same(together, on(everyone), tolerance):
        yield "repeatable", "the same rows give other output the second time"
    elif not same(take(together, shuffled), on(shuffled), tolerance):
        yield "order", "a row's output changes with the order of the rows"
    else:
        alone = [on(everyone[row : row + 1]) for row in range(_ALONE)]
        if not same(together, _replaced(together, alone), tolerance):
            if _only_lengths_matter(apply, rows, alone[0], tolerance):
                yield "padding", "a text's output changes with the length of the texts beside it"
            else:
                yield "batch", "a row's output changes with the rows that are sent with it"


def _replaced(together: Any, alone: list[Any]) -> Any:
    if isinstance(together, list):
        return [output[0] for output in alone] + together[len(alone) :]
    if any(output.shape[1:] != together.shape[1:] for output in alone):
        return np.empty(0)
    return np.concatenate([*alone, together[len(alone) :]])


def _only_lengths_matter(apply: Callable[[Any], Any], rows: Any, first_alone: Any, tolerance: float) -> bool:
    """Whether the first row comes out as it does alone once the others have its length."""
    if not is_ragged(rows):
        return False
    output = apply([np.resize(row, rows[0].shape) for row in rows])
    return same(output, _replaced(output, [first_alone]), tolerance)
