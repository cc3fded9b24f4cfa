"""Cutting time into consecutive blocks, with ties together."""

from math import isqrt

import numpy as np

from slbench.errors import InputError
from slbench.registry import FOLDS

UNTESTED = 2  # the first block trains the first inner split, and the second validates it
BLOCKS = UNTESTED + FOLDS


def time_blocks(time: np.ndarray) -> np.ndarray:
    """Each row's block, from −2 to 4. Each block takes, as nearly as ties allow, its share of the rows left.

    >>> time_blocks(np.array([0, 0, 0, 1, 2, 3, 4, 5, 6])).tolist()
    [-2, -2, -2, -1, 0, 1, 2, 3, 4]
    """
    _, moment, counts = np.unique(time, return_inverse=True, return_counts=True)
    if len(counts) < BLOCKS:
        raise InputError(
            f"The time column has {len(counts)} distinct times; five folds that train on the past need "
            f"{BLOCKS}. Use a finer time column, or leave out --time."
        )
    rows_before = np.concatenate([[0], np.cumsum(counts)])
    cuts = [0]
    for blocks_left in range(BLOCKS, 1, -1):
        allowed = np.arange(cuts[-1] + 1, len(counts) - blocks_left + 2)
        sizes, rows_left = rows_before[allowed] - rows_before[cuts[-1]], len(time) - rows_before[cuts[-1]]
        cuts.append(int(allowed[np.argmin(np.abs(sizes * blocks_left - rows_left))]))
    return (np.searchsorted(cuts, moment, side="right") - 1 - UNTESTED).astype(np.int8)


def stretches(time: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """A label for each row's stretch of time: a block of m rows is cut into about √m, ties together."""
    labels = np.empty(len(time), dtype=np.int64)
    for block in range(-UNTESTED, FOLDS):
        rows = np.flatnonzero(blocks == block)
        earlier = np.searchsorted(np.sort(time[rows]), time[rows])
        labels[rows] = earlier * isqrt(len(rows)) // max(len(rows), 1) * BLOCKS + block
    return labels


def earliest_row(time: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the position of its group's earliest row."""
    in_time = np.argsort(time, kind="stable")
    codes, first = np.unique(groups[in_time], return_index=True)
    return in_time[first][np.searchsorted(codes, groups)]
