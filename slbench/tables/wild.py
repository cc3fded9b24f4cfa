"""Wild values in a column of numbers: codes for "missing", and slips such as a misplaced decimal point.

A value is judged by its own column alone. Judged by a model's residuals, the rows that a linear head gets
wrong would go, and the gap with them. `codes` and `tails` find the rules, and a `Screen` keeps them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slbench.tables.codes import find_codes, is_nines
from slbench.tables.tails import (
    FEW,
    FULL_PRECISION,
    decimals_of,
    fits_when_shifted,
    lower_limits,
    upper_limits,
)

_LEAST_ROWS = 25  # Fewer do not show what is ordinary.


@dataclass(frozen=True)
class Screen:
    """What a column has taught about its wild values, so that new rows meet the same rule.

    Attributes:
        codes: Values that stand for "missing".
        body: Where all but the outermost honest values lie.
        decimals: How many the honest values have.
        slips: Beyond these, a value is wild if moving its point would make it an ordinary one.
        fences: Beyond these, any value is wild.
        marked: Whether slips are so many that they get an indicator, in case they are real.
    """

    codes: tuple[float, ...]
    body: tuple[float, float] = (-np.inf, np.inf)
    decimals: int = FULL_PRECISION
    slips: tuple[float, float] = (-np.inf, np.inf)
    fences: tuple[float, float] = (-np.inf, np.inf)
    marked: bool = False

    def is_code(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, self.codes)

    def is_slip(self, values: np.ndarray) -> np.ndarray:
        wild, doubtful = _outside(values, self.fences), _outside(values, self.slips)
        wild[doubtful] |= fits_when_shifted(values[doubtful], self.body, self.decimals)
        # A code that the training rows happened not to have.
        low, high = self.body
        far = _outside(values, (3 * low - 2 * high, 3 * high - 2 * low))
        wild[far] |= np.array([is_nines(value) for value in values[far]], bool)
        return wild & (values != 0) & ~self.is_code(values)


def learn_screen(values: np.ndarray, classes: bool = False) -> Screen:
    """The column's rule. Numbers that name `classes` have no scale, so they have no slips."""
    values = np.sort(values[~np.isnan(values)])
    codes = find_codes(values, classes) if len(values) >= _LEAST_ROWS else ()
    values = values[~np.isin(values, codes)]
    if classes or len(values) < _LEAST_ROWS:
        return Screen(codes)
    decimals = decimals_of(values)
    low, high = lower_limits(values, decimals), upper_limits(values, decimals)
    screen = Screen(codes, (low.body, high.body), decimals, (low.slips, high.slips), (low.fence, high.fence))
    return replace(screen, marked=bool(screen.is_slip(values).mean() > FEW))


def screened(frame: pd.DataFrame, screens: Mapping[str, Screen]) -> pd.DataFrame:
    """The inputs with their wild values missing, and then the indicators that keep what a code said."""
    changed, indicators = {}, {}
    for name, screen in screens.items():
        values = frame[name].to_numpy()
        slips = screen.is_slip(values)
        if (wild := slips | screen.is_code(values)).any():
            changed[name] = np.where(wild, np.nan, values)
        marks = {f"{name} is {code:.15g}": values == code for code in screen.codes}
        if screen.marked:
            marks[f"{name} is far out"] = slips
        for label, mark in marks.items():
            while label in frame:
                label += "_"
            indicators[label] = mark.astype(float)
    if not changed and not indicators:
        return frame
    return pd.DataFrame({**dict(frame.items()), **changed, **indicators}, frame.index)


def _outside(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return (values < ends[0]) | (values > ends[1])
