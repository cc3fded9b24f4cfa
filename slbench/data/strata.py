"""Choosing units and dealing them to folds, so that each stratum keeps its share.

Only integers and single divisions decide anything here, so every platform gives the same answer.
"""

import numpy as np

from slbench.data.dataset import Data
from slbench.data.shuffle import random_keys
from slbench.data.units import renumber
from slbench.registry import FOLDS

QUANTILES = 10
PLACED_ONE_BY_ONE = 2000  # any further unit is too small to unbalance a fold
DEALING, SAMPLING = 0, 1  # streams of random keys


def strata_of(data: Data) -> np.ndarray:
    """Each row's class, or the decile of its target (ties together), as codes from 0."""
    if data.task != "regression":
        return renumber(data.y)
    quantiles = min(QUANTILES, len(data) // FOLDS)
    _, value, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    twice_midrank = 2 * np.cumsum(counts) - counts
    return renumber(twice_midrank[value] * quantiles // (2 * len(data)))


def sample(units: np.ndarray, strata: np.ndarray, rows: int) -> np.ndarray:
    """Ascending positions of whole units that hold `rows` rows, or as nearly as they fit.

    The shuffled units of each stratum are laid end to end on [0, 1], and all are taken in that order.
    """
    sizes = np.bincount(units)
    place = np.empty(len(sizes))
    shuffled = np.argsort(random_keys(len(sizes), SAMPLING))
    for members in _by_stratum(shuffled, _rarest_stratum(units, strata)):
        ends = np.cumsum(sizes[members])
        place[members] = (2 * ends - sizes[members]) / (2 * ends[-1])
    waiting = np.argsort(place, kind="stable")
    taken = np.zeros(len(sizes), dtype=bool)
    while len(waiting := waiting[~taken[waiting] & (sizes[waiting] <= rows)]):
        fitting = waiting[np.cumsum(sizes[waiting]) <= rows]
        taken[fitting] = True
        rows -= int(sizes[fitting].sum())
    return np.flatnonzero(taken[units])


def deal(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each row's fold. Weighty units are placed one by one, and the rest level the folds."""
    sizes, totals = np.bincount(units), np.bincount(strata)
    keys, rarest = random_keys(len(sizes), DEALING), _rarest_stratum(units, strata)
    pairs, counts = np.unique(units * len(totals) + strata, return_counts=True)
    pair_unit, pair_stratum = np.divmod(pairs, len(totals))
    starts = np.searchsorted(pair_unit, np.arange(len(sizes) + 1))
    largest_share = np.maximum.reduceat(counts / totals[pair_stratum], starts[:-1])
    order = np.lexsort((keys, -largest_share))

    fold_of = np.full(len(sizes), -1, dtype=np.int8)
    held = np.zeros((FOLDS, len(totals)), dtype=np.int64)
    for unit in order[sizes[order] > 1][:PLACED_ONE_BY_ONE]:
        own = slice(starts[unit], starts[unit + 1])
        fold_of[unit] = _best_fold(held, totals, pair_stratum[own], counts[own])
        held[fold_of[unit], pair_stratum[own]] += counts[own]

    fold_sizes = held.sum(axis=1)
    for members in _by_stratum(order[fold_of[order] < 0], rarest):
        fold_of[members] = _level(held[:, rarest[members[0]]], fold_sizes, sizes[members])
        np.add.at(fold_sizes, fold_of[members], sizes[members])
    return fold_of[units]


def _best_fold(held: np.ndarray, totals: np.ndarray, strata: np.ndarray, counts: np.ndarray) -> int:
    """The fold that lacks most of a unit's strata, then the one where Σ share² grows least.

    The sum is over each fold's share of each stratum, and of all rows.
    """
    scale = 2**48
    crowding = held[:, strata] @ (counts * (scale // totals[strata] ** 2))
    crowding += held.sum(axis=1) * counts.sum() * (scale // totals.sum() ** 2)
    return int(np.lexsort((crowding, np.count_nonzero(held[:, strata], axis=1)))[0])


def _level(held: np.ndarray, fold_sizes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Folds for one stratum's units: each goes where the stratum has fewest rows, then to the smallest."""
    smallest_first = np.argsort(fold_sizes, kind="stable")
    # What each fold would hold before each further unit of the mean size, times the number of units.
    levels = held[smallest_first, None] * len(sizes) + np.arange(len(sizes)) * sizes.sum()
    return smallest_first[np.argsort(levels, axis=None, kind="stable")[: len(sizes)] // len(sizes)]


def _rarest_stratum(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each unit, the rarest stratum among its rows."""
    rarest_first = np.argsort(np.bincount(strata), kind="stable")
    rank = np.full(units.max() + 1, len(rarest_first))
    np.minimum.at(rank, units, np.argsort(rarest_first)[strata])
    return rarest_first[rank]


def _by_stratum(units: np.ndarray, stratum_of: np.ndarray) -> list[np.ndarray]:
    """These units, split by stratum and otherwise in the order given."""
    units = units[np.argsort(stratum_of[units], kind="stable")]
    return np.split(units, np.flatnonzero(np.diff(stratum_of[units])) + 1) if len(units) else []
