"""Columns, and parts of IDs, whose rows give each other's target away.

A real category may have a strong effect too. So the more a column looks like one, the more evidence it takes:
as an input, with large groups, and with words for its labels.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.data.evidence import SMALL, Bar, Leak, Neighbourhood, partners
from slbench.data.groupings import Grouping, by_column
from slbench.data.neighbours import measured
from slbench.data.summary import NEARLY_ALL, compared
from slbench.data.units import join, random_keys
from slbench.tables import cells
from slbench.tables.columns import ID_NAME

_CLEAR = Bar(0.02, 0.9, cohesion=0.8)
SMALL_IDS = (_CLEAR, Bar(0.03, 0.6, cohesion=0.4), Bar(0.03, 0.4, cohesion=0.1))
LARGE_IDS = (_CLEAR, Bar(0.05, 0.6, cohesion=0.25))
SMALL_INPUTS = (_CLEAR, Bar(0.03, 0.6, cohesion=0.3))
LARGE_CODES = (Bar(0.03, 0.7, cohesion=0.8), Bar(0.15, 0.5, cohesion=0.3), Bar(0.05, 0.05, cohesion=0.3))
LARGE_NAMES = (Bar(0.05, 0.05, cohesion=0.9), Bar(0.15, 0.05, cohesion=0.3))
DIGITS = (Bar(0.05, 0.3, cohesion=0.5),)
LOOSE_IDS = Bar(0.03, 0.6)
_MOST_PAIRS = 1000
_MOST_NUMBERS = 2  # numeric inputs that are tried as IDs, since each takes a search of its own

_SUBJECT_NAME = re.compile(
    r"(?i)(?:customer|client|user|member|patient|subject|employee|student|participant|respondent)"
    r"(?:[\W_]?(?:id|code|ref))?|pid|u?subjid"
)


@dataclass(frozen=True, eq=False)
class _Candidate:
    grouping: Grouping
    column: pd.Series
    is_input: bool
    is_code: bool

    @property
    def is_number(self) -> bool:
        """Whether it is a coordinate of the rows, and so makes rows with one value near by itself."""
        return self.is_input and self.column.dtype.kind in "fM"

    @property
    def bars(self) -> tuple[Bar, ...]:
        if self.grouping.kind == "digits" and self.is_input:
            return DIGITS
        if self.grouping.usual_size <= SMALL:
            return SMALL_INPUTS if self.is_input else SMALL_IDS
        if not self.is_input and (self.is_code or self.grouping.kind != "value"):
            return LARGE_IDS
        return LARGE_CODES if self.is_code else LARGE_NAMES


class LeakingColumns:
    """Asked once in each round. What finer groups leave of a column's leak counts at any size.

    `real` gathers the categories that only seemed to leak, through inputs that describe them.
    """

    def __init__(self, inputs: pd.DataFrame, others: pd.DataFrame) -> None:
        self.inputs, self.suspects, self.real = inputs, list[Grouping](), list[Grouping]()
        self.candidates = [
            candidate
            for name, column in (*inputs.select_dtypes(exclude="str").items(), *others.items())
            for candidate in _candidates(str(name), column, name in inputs)
        ]

    def __call__(self, searches: list[Neighbourhood], units: np.ndarray) -> list[Grouping]:
        eligible = [candidate for candidate in self.candidates if _joins_neatly(candidate.grouping, units)]
        numbers = {candidate: _sameness(candidate, searches) for candidate in eligible if candidate.is_number}
        likeliest = sorted(filter(numbers.get, numbers), key=numbers.__getitem__)[-_MOST_NUMBERS:]
        self.suspects = [
            candidate.grouping
            for candidate in eligible
            if candidate in likeliest or not candidate.is_number
            if any(self._leaks(candidate, search) for search in searches)
            or _is_memorable_id(candidate, searches[0])
            or _is_loose_id(candidate, searches)
        ]
        return self.suspects

    def _leaks(self, candidate: _Candidate, search: Neighbourhood) -> bool:
        grouping, bars = candidate.grouping, candidate.bars
        if grouping in self.suspects:
            bars = tuple(replace(bar, gain=0) for bar in bars)
        if (cohesion := search.cohesion(grouping)) < min(bar.cohesion for bar in bars):
            return False
        # IDs that were given out in order have prefixes too, where the rows merely drift.
        if search.kind == "table" and grouping.example and not _sameness(candidate, [search]):
            return False
        if search.kind == "table" and candidate.is_number:
            search = search.among(measured(self.inputs.drop(columns=grouping.column)))
            cohesion = search.cohesion(grouping)
        leak = search.leak(grouping)
        if not any(bar.is_met(leak, cohesion) for bar in bars):
            return False
        is_category = candidate.is_input and grouping.usual_size > SMALL and not _is_exact(leak, search)
        if search.kind == "table" and is_category and self._is_only_described(grouping, search):
            self.real.append(grouping)
            return False
        # Copies agree in an input such as age, but so do unrelated rows. Only under a real ID does a random
        # mate predict the target about as well as the nearest one.
        return (
            not candidate.is_input
            or search.leak(grouping, partners(grouping.codes)).ratio <= leak.ratio + 0.5
        )

    def _is_only_described(self, grouping: Grouping, search: Neighbourhood) -> bool:
        """Whether its rows are alike only in columns that are constant in it, such as a shop's size."""
        varies = self.inputs.groupby(grouping.codes).nunique().max() > 1
        if (~varies).sum() <= 1:  # the column itself
            return False
        return not varies.any() or search.among(measured(self.inputs.loc[:, varies])).cohesion(grouping) < 0.3


def _is_exact(leak: Leak, search: Neighbourhood) -> bool:
    """Whether mates have one target, apart from a few errors."""
    return leak.ratio <= (0.05 if search.outcomes.classify else 0.001)


def _candidates(name: str, column: pd.Series, is_input: bool) -> Iterator[_Candidate]:
    for grouping in by_column(name, column):
        if grouping.could_be_units:
            is_code = bool(cells.strings(cells.sample(column)).str.fullmatch(r"(?:\S+ )?\S*[0-9]\S*").all())
            if is_code or not is_input or grouping.kind == "value":
                yield _Candidate(grouping, column, is_input, is_code)


def _joins_neatly(grouping: Grouping, units: np.ndarray) -> bool:
    """Whether it joins some units, without linking them into long chains."""
    before, after = units.max() + 1, join(units, grouping.codes).max() + 1
    return bool(min(grouping.count, before) / 2 <= after < before)


def _is_memorable_id(candidate: _Candidate, search: Neighbourhood) -> bool:
    """Rows need not be alike if an input's ID tells their target. With over six rows each, it must do so exactly."""
    grouping = candidate.grouping
    if not (candidate.is_input and candidate.is_code and grouping.kind == "value"):
        return False
    is_small = grouping.usual_size <= 6
    if grouping.count < (20 if is_small or ID_NAME.search(str(grouping.column)) else 50):
        return False
    leak = search.leak(grouping, partners(grouping.codes))
    tells = Bar(0.05, 0.5).is_met(leak) and (is_small or _is_exact(leak, search))
    return tells and _Pairs(candidate, search.units).is_arbitrary(search)


def _is_loose_id(candidate: _Candidate, searches: list[Neighbourhood]) -> bool:
    """Among few inputs, an ID's rows may be alike and yet seldom nearest. Trees still find them again."""
    grouping = candidate.grouping
    if not candidate.is_code or grouping.usual_size > SMALL or grouping.kind == "digits":
        return False
    mates = partners(grouping.codes)
    if not LOOSE_IDS.is_met(searches[0].leak(grouping, mates)):
        return False
    pairs = _Pairs(candidate, searches[0].units)
    return any(pairs.ratio(search.space.between) <= 0.5 for search in searches)


class _Pairs:
    """Rows of different units that have one value in a column, and rows that have successive values."""

    def __init__(self, candidate: _Candidate, units: np.ndarray) -> None:
        column, codes = candidate.column, candidate.grouping.codes
        ranks = (column if column.dtype.kind in "fM" else cells.strings(column)).rank(method="dense")
        by_value = (random_keys(len(codes)), codes, ranks.groupby(codes).transform("min").to_numpy())
        self.order = np.lexsort(by_value)[: column.count()]
        is_equal, is_apart = np.diff(codes[self.order]) == 0, np.diff(units[self.order]) != 0
        self.equal, self.unequal = np.flatnonzero(is_apart & is_equal), np.flatnonzero(is_apart & ~is_equal)

    def is_arbitrary(self, search: Neighbourhood) -> bool:
        """Whether the next value's target is any target, as with an ID. An age's is much the same."""
        at = self.unequal
        return len(at) > 0 and 0.6 <= search.outcomes.error(self.order[at], self.order[at + 1]).mean() <= 1.6

    def ratio(self, distance: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> float:
        """The mean distance within a value, over that to the next. It is near 1 for an amount or a date."""
        if not len(self.equal) or not len(self.unequal):
            return 1
        some = (at[:: 1 + len(at) // _MOST_PAIRS] for at in (self.equal, self.unequal))
        within, across = (distance(self.order[at], self.order[at + 1]).mean() for at in some)
        return float(within / across) if across else 1


def _sameness(candidate: _Candidate, searches: list[Neighbourhood]) -> float:
    """Above 0 if rows with one value are far more alike than those with the next value, as with IDs alone."""
    pairs = _Pairs(candidate, searches[0].units)
    least = min(pairs.ratio(search.space.between) for search in searches)
    if pairs.ratio(searches[0].outcomes.error) < 0.05 and pairs.is_arbitrary(searches[0]):
        least = min(least, 0.5)
    most = 0.85 if candidate.grouping.usual_size <= SMALL else 0.7
    return max(most - least, 0) * len(pairs.equal) / len(candidate.column)


def subject_column(data: Data, others: Mapping[str, pd.Series]) -> str | None:
    """Version 1 of the reading knew groups by a column's name, and suites stored under it keep their folds.

    It is a repeating ID whose rows share their target. It may be among `others`, which are no inputs.
    """
    classify = data.task == "classification"
    left_out = ((name, column.loc[data.frame.index]) for name, column in others.items())
    for name, column in (*data.frame.items(), *left_out):
        is_named = ID_NAME.search(str(name)) or _SUBJECT_NAME.fullmatch(str(name))
        if is_named and column.dtype != object and 20 <= column.nunique() < 0.95 * column.count():
            y, by_chance = compared(data.y, classify)
            keys = pd.factorize(column)[0]
            order = np.argsort(keys, kind="stable")
            steps = np.diff(y[order])[(np.diff(keys[order]) == 0) & (keys[order][1:] >= 0)]
            distances = steps != 0 if classify else steps**2
            if len(steps) >= len(y) / 4 and 1 - distances.mean() / by_chance >= NEARLY_ALL[data.task]:
                return str(name)
    return None
