"""Which rows are not independent, so that splitting them would score memory. Decided once, before any fitting.

The finest grouping that leaks is taken. Then neighbours are sought again outside its groups, until none leaks.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256

import numpy as np
import pandas as pd

from slbench.cache import Cache, make_key
from slbench.data import leaking_rows
from slbench.data.dataset import Data
from slbench.data.evidence import SMALL, Outcomes, Search
from slbench.data.fingerprint import data_fingerprint, frame_fingerprint
from slbench.data.groupings import LONGEST_CHAIN, Grouping
from slbench.data.leaking_columns import LeakingColumns
from slbench.data.neighbours import Space, embedded, measured, nearest, worded
from slbench.data.units import duplicate_sets, is_small_grid, join, renumber
from slbench.errors import DiskError
from slbench.tables import READING

ROUNDS = 3
_WORTH_CACHING = 1000  # rows


@dataclass(frozen=True, eq=False)
class Findings:
    """The groupings that were taken, and the `units` that they form with duplicates and the given groups.

    `drifts` says that rows which are near in the file are still alike, though they form no units.
    """

    groupings: list[Grouping]
    units: np.ndarray
    drifts: bool = False


def find_groups(data: Data, vectors: np.ndarray | None = None) -> Findings:
    """Rows are compared by each kind of input, or by these `vectors` alone."""
    others = pd.DataFrame({name: column.loc[data.frame.index] for name, column in data.left_out.items()})
    if len(data) < _WORTH_CACHING:
        return _search(data, others, vectors)
    brought = None if vectors is None else sha256(np.ascontiguousarray(vectors)).hexdigest()
    tables = [frame_fingerprint(table) for table in (data.frame, others)]
    cache, key = Cache(), make_key(__name__, READING, data_fingerprint(data), *tables, brought)
    if (found := cache.get(key)) is None:
        found = _search(data, others, vectors)
        with suppress(DiskError):  # `slbench folds` needs no disk
            cache[key] = found
    return found


def _search(data: Data, others: pd.DataFrame, vectors: np.ndarray | None) -> Findings:
    duplicates = duplicate_sets(data)
    units = known = duplicates if data.groups is None else join(duplicates, data.groups)
    inputs, taken = data.frame.drop(columns=list(data.indicators)), list[Grouping]()
    spaces = list(_spaces(data)) if vectors is None else [("vectors", embedded(vectors))]
    if not spaces:
        return Findings(taken, units)
    outcomes, leaking_columns = Outcomes(data), LeakingColumns(inputs, others)
    # On a small grid, rows are close by design.
    is_grid = data.texts is None and vectors is None and is_small_grid(data)
    for _ in range(ROUNDS):
        searches = [Search(outcomes, kind, space, units, nearest(space, units)) for kind, space in spaces]
        copies, blocks = list[Grouping](), list[Grouping]()
        for search in [] if is_grid else searches:
            copies += leaking_rows.copies(search, data, inputs, again=bool(taken))
            if not taken:
                blocks += leaking_rows.blocks(search, data, inputs)
        if not (
            chosen := _finest(units, leaking_columns(searches, units), _unchained(units, copies), blocks)
        ):
            return Findings(taken, units, any(map(leaking_rows.drifts, searches)))
        if chosen[0].column is not None:
            taken = [grouping for grouping in taken if not _holds(chosen[0], grouping)]
        taken += chosen
        units = reduce(join, (grouping.codes for grouping in taken), known)
    return Findings(taken, units)


def _spaces(data: Data) -> Iterator[tuple[str, Space]]:
    if data.texts is not None:
        yield "text", worded(data.texts)
    for _, column in data.frame.items():
        if column.dtype == "str":
            yield "text", worded(column.fillna("").to_numpy(object))
    for _, column in data.vectors.items():
        yield "vectors", embedded(np.stack(column.tolist()))
    if (space := measured(data.frame)).points.shape[1]:
        yield "table", space


def _unchained(units: np.ndarray, copies: list[Grouping]) -> list[Grouping]:
    """Without those that would link the units into long chains."""
    kept, longest = [], max(LONGEST_CHAIN, np.bincount(units).max())
    for grouping in copies:
        joined = join(units, grouping.codes)
        if joined.max() < units.max() and np.bincount(joined).max() <= 2 * longest:
            kept.append(grouping)
            units = joined
    return kept


def _finest(
    units: np.ndarray, named: list[Grouping], copies: list[Grouping], blocks: list[Grouping]
) -> list[Grouping]:
    """Copies before all else, unless a column names much the same groups: its bounds are exact."""

    def count(*groupings: Grouping) -> int:
        return int(reduce(join, (grouping.codes for grouping in groupings), units).max()) + 1

    if copies:
        # Copies that lie side by side are found more surely as short stretches.
        short = (block for block in blocks if block.kind == "stretches" and block.sizes.mean() <= SMALL)
        finest = [*(block for block in short if _holds(block, *copies)), *copies]
    else:
        finest = sorted([*named, *blocks], key=count)[-1:]
    alike = [column for column in named if 2 * count(column) >= count(*finest) and _holds(column, *finest)]
    return sorted(alike, key=count)[-1:] or finest


def _holds(outer: Grouping, *inner: Grouping) -> bool:
    """Whether most rows that the inner groupings join are in one outer group."""
    codes = reduce(join, (grouping.codes for grouping in inner))
    both = renumber(outer.codes * len(codes) + codes)
    return bool(len(codes) - 1 - both.max() >= 0.6 * (len(codes) - 1 - codes.max()))
