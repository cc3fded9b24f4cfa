"""Groups that no column names, and whose rows give each other's target away: copies, clusters and stretches.

Independent rows have close neighbours too, and a smooth target makes those agree. So the less clearly a group is
set apart from the other rows, the more it must leak.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.data.evidence import SMALL, VOTERS, Bar, Neighbourhood, Outcomes, partners
from slbench.data.groupings import Grouping, clusters, equal_targets, near_copies, stretches
from slbench.data.neighbours import measured, most_alike
from slbench.data.units import components, join, units_by_class
from slbench.tables.limits import MIN_CLASS_ROWS
from slbench.tables.wild import FINE_GRAINED

# Three widths of the gap around copies, from the widest, and the bars for each.
GAPS, GAPS_IN_CELLS = (5, 2.5, 1), (10, 6, 3.5)
COPIES = (
    (Bar(0.075, 0.7), Bar(0.02, 0.3, share=0.25), Bar(0.015, 0.95, share=0.5)),
    (Bar(0.14, 0.3, share=0.15), Bar(0.2, 0.6, share=0.15), Bar(0.06, 0.6, share=0.4)),
    (Bar(0.15, 0.16, share=0.6), Bar(0.2, 0.3, share=0.8), Bar(0.3, 0.5, share=0.85)),
)
COPIED_TEXTS = ((Bar(0.03, 0.7), Bar(0.01, 0.3, share=0.15)), *COPIES[1:])
EQUAL_TARGETS = 0.08  # of the rows
CLUSTERS = Bar(0.2, 0.6)
STRETCHES = (Bar(0.05, 0.6, share=0.5),)
SHARP_STRETCHES = (Bar(0.05, 0.9, share=0.5), Bar(0.09, 0.6, cohesion=0.65))
LEFT_IN_BLOCKS = Bar(0.05, 0.6)
RUNS = Bar(0.1, 0.3, cohesion=0.15)


def copies(search: Neighbourhood, data: Data, inputs: pd.DataFrame, again: bool) -> list[Grouping]:
    """When asked `again`, among units of several rows, only the widest gap is evidence."""
    bars: tuple[tuple[Bar, ...], ...] = COPIED_TEXTS if search.kind == "text" else COPIES
    if again:
        bars = (bars[0], (), ())
    found = []
    if data.task == "regression":
        grouping, near, far = equal_targets(search.neighbours, data.y)
        if near - far >= max(EQUAL_TARGETS, 25 / len(data), min(3 * far, 0.3)):
            found.append(grouping)
    found += _set_apart(search, GAPS, bars, found[0] if found else None)
    if search.kind == "table":
        units = reduce(join, (grouping.codes for grouping in found), search.units)
        if alike := most_alike(inputs, units):
            found += _set_apart(replace(search, units=units, neighbours=alike), GAPS_IN_CELLS, bars)
        # With hardly a continuous column, a few groups for each class are combinations of categories.
        if found and _continuous(inputs, FINE_GRAINED).shape[1] < 3 and not _are_many(data, units):
            return []
    return found


def _set_apart(
    search: Neighbourhood,
    gaps: tuple[float, ...],
    bars: tuple[tuple[Bar, ...], ...],
    found: Grouping | None = None,
) -> list[Grouping]:
    """Once copies are `found`, fainter ones are taken for as long as they share their target nearly as well."""
    taken, most, first = [], 0.5, search.neighbours.rows[:, 0]
    for proposed, enough in zip(near_copies(search.neighbours, gaps), bars, strict=False):
        grouping = _without_classes(proposed, search.outcomes)
        if found:
            is_new = found.codes[first] != found.codes
            more = search.leak(grouping, np.where(is_new, first, np.arange(len(first))))
            if more.share and more.ratio > most:
                break
        else:
            leak = search.leak(grouping)
            if not any(bar.is_met(leak) for bar in enough):
                continue
            most = max(most, leak.ratio + 0.35)
        found, taken = grouping, [grouping]
    return taken


def _without_classes(grouping: Grouping, outcomes: Outcomes) -> Grouping:
    """Rows that are most of their class, and nothing else, only show that the class is tight."""
    if not outcomes.classify:
        return grouping
    classes = outcomes.strata
    mates = outcomes.in_stratum(grouping.codes, np.arange(len(classes)), classes)
    return grouping.without((mates > np.bincount(classes)[classes] / 2) & (mates == grouping.sizes))


def blocks(search: Neighbourhood, data: Data, inputs: pd.DataFrame) -> Iterator[Grouping]:
    """Groups that are too loose or too large for copies. Texts form those by their topic, which is no leak."""
    if search.kind == "text":
        found = [_stretches(search)]
    else:
        found = [_stretches(search) or _runs(search, data), _clusters(search, inputs)]
    for grouping in filter(None, found):
        # A few blocks for each class are the class's own clusters, or the marks of sorting.
        if _are_many(data, join(search.units, grouping.codes)):
            yield grouping


def _are_many(data: Data, units: np.ndarray) -> bool:
    return bool(np.median(units_by_class(data, units)) >= MIN_CLASS_ROWS)


def _continuous(inputs: pd.DataFrame, values: int) -> pd.DataFrame:
    """The columns with over so many different numbers."""
    numbers = inputs.select_dtypes("float")
    return numbers.loc[:, numbers.nunique() > values]


def is_pattern(search: Neighbourhood) -> bool:
    """Whether the rows lie in cells of a pattern such as XOR: the next cell tells the opposite of their target.

    With real groups, such as people, the next group's target tells nothing.
    """
    near = search.neighbours.rows[:, :VOTERS]
    islands = components(len(near), np.repeat(np.arange(len(near)), VOTERS), near.ravel())
    return bool(islands.any()) and search.leak(Grouping("clusters", islands)).to_stranger >= 1.6


def still_leaks(block: Grouping, searches: list[Neighbourhood]) -> bool:
    """Whether a block's rows tell each other's target across the units that were found in it."""
    return any(LEFT_IN_BLOCKS.is_met(search.leak(block, partners(block.codes))) for search in searches)


def _clusters(search: Neighbourhood, inputs: pd.DataFrame) -> Grouping | None:
    """In a unit, any other row tells the target. In a region of a smooth function, only a near one does."""
    best, bar = None, CLUSTERS
    for grouping, purity in clusters(search.neighbours):
        if not grouping.could_be_units:
            continue
        # Classes have clusters of their own, but seldom as pure.
        least = 0.75 if not search.outcomes.classify else 0.85 if grouping.usual_size <= SMALL else 0.9
        if purity >= least and bar.is_met(leak := search.leak(grouping, partners(grouping.codes))):
            best, bar = grouping, replace(bar, gain=leak.gain)
    if best and search.kind == "table":
        # The combinations of a few categories are clusters too, and so are the towns on a map.
        fine = _continuous(inputs, 2 * best.count)
        if fine.shape[1] < 3 or search.among(measured(fine)).cohesion(best) < 0.7:
            return None
    return best


def _stretches(search: Neighbourhood) -> Grouping | None:
    """The shortest stretches that hold about as many neighbours as longer ones do."""
    best, least = None, 0.6
    for grouping in stretches(search.neighbours):
        is_short = grouping.sizes.mean() <= SMALL
        if not grouping.could_be_units or (search.kind == "text" and not is_short):
            continue
        if (cohesion := search.cohesion(grouping)) < least:
            continue
        # Many short stretches may each be a sweep, such as a test at several speeds.
        if not (is_short and grouping.count >= 50) and _drifts_within(search, grouping):
            continue
        step, fresh = _breaks(search, grouping)
        is_sharp = step >= 2 and fresh >= 0.8
        if is_sharp or (step >= 1.5 and (fresh >= 0.7 if is_short else fresh >= 0.85 and cohesion >= 0.8)):
            leak = search.leak(grouping)
            if any(bar.is_met(leak, cohesion) for bar in (SHARP_STRETCHES if is_sharp else STRETCHES)):
                best, least = grouping, cohesion + 0.05
    return best


def _drifts_within(search: Neighbourhood, grouping: Grouping) -> bool:
    """Whether adjacent rows are more alike than others of their stretch, as houses along a street are."""
    codes, mates = grouping.codes, partners(grouping.codes)
    rows = np.flatnonzero((codes == np.roll(codes, 1)) & (codes == codes[mates]))
    adjacent, others = (np.median(search.space.between(rows, them)) for them in (rows - 1, mates[rows]))
    return bool(adjacent < 0.7 * others)


def _runs(search: Neighbourhood, data: Data) -> Grouping | None:
    """Adjacent rows with one target. The target marks their ends, so their rows need be only a little alike."""
    grouping = Grouping("runs", np.cumsum(np.diff(data.y, prepend=data.y[0]) != 0))
    if not grouping.could_be_units or search.cohesion(grouping) < RUNS.cohesion:
        return None
    step, fresh = _breaks(search, grouping)
    return grouping if step >= 1 and fresh >= 0.85 and RUNS.is_met(search.leak(grouping)) else None


def _breaks(search: Neighbourhood, grouping: Grouping) -> tuple[float, float]:
    """The squared step across a cut, over two others. Both ratios are small where rows merely drift.

    The first is from a stretch's first row to its last, and the second is to a random row of the next class.
    """
    between, codes = search.space.between, grouping.codes
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    ends = np.append(starts[1:], len(codes)) - 1
    across = np.median(between(ends[:-1], starts[1:]))
    along = np.median(between(starts[ends > starts], ends[ends > starts]))
    at_random = np.median(between(ends[:-1], partners(search.outcomes.strata)[starts[1:]]))
    return float(across / max(along, 1e-9)), float(across / max(at_random, 1e-9))


def drifts(search: Neighbourhood) -> bool:
    """Whether a row's nearest neighbour often lies in its own fiftieth of the file."""
    rows = len(search.units)
    return rows >= 100 and search.cohesion(Grouping("stretches", np.arange(rows) * 50 // rows)) >= 0.25
