"""Which of the first rows holds the column names, if any does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slbench.tables.cells import DASHES, MISSING_AMONG_VALUES, Style
from slbench.tables.numbers import each_number, is_number

TOP_ROWS = 50
COLUMNS_TO_JUDGE_BY = 200
_YEARS = (1900, 2100)


def find_header(places: Sequence[int], rows: list[list[str]]) -> tuple[int, bool]:
    """The place of the header among a file's first filled rows, and whether a row of units follows it.

    >>> find_header([0, 2, 3], [["Sales"], ["shop", "sum"], ["Oslo", "12"]])
    (2, False)
    """
    width, at = usual_width(rows), below_titles(rows)
    if len(rows) < at + 6:
        return int(places[at]), False

    width = min(width, COLUMNS_TO_JUDGE_BY)
    cells = np.array([(row + [""] * width)[:width] for row in rows], dtype=object)
    flat = pd.Series(cells.ravel(), dtype="str")
    number = is_number(flat).to_numpy(bool).reshape(cells.shape)
    word = ~number & ~flat.str.lower().isin(MISSING_AMONG_VALUES).to_numpy(bool).reshape(cells.shape)
    body = (at + len(rows)) // 2
    numeric = number[body:].any(axis=0) & ~word[body:].any(axis=0)
    if not numeric.any():
        return int(places[at]), False

    # Export details and names of groups of columns are followed by a row with more names.
    names = [len(set(row) - {""}) for row in cells]
    for row in range(at + 1, body):
        follows = row == at + 1 or places[row] > places[row - 1] + 1
        if follows and word[row, numeric].all() and names[row] > names[at]:
            at = row
    # What looked like a title over a row of data is a header with few names.
    if at and number[at, numeric].all() and places[at - 1] + 1 == places[at] and names[at - 1] > 1:
        at -= 1

    below = at + 1
    is_unit = numeric & (word[below] | np.isin(cells[below], DASHES))
    only_units = width > 1 and (is_unit | (cells[below] == "")).all()
    words_for_numbers = numeric.sum() > 1 and word[below, numeric].all() and not number[below].any()
    return int(places[at]), bool(only_units or words_for_numbers)


def usual_width(rows: list[list[str]]) -> int:
    return int(np.bincount([len(row) for row in rows]).argmax())


def below_titles(rows: list[list[str]]) -> int:
    """The first row that is no comment and is over half full."""
    width = usual_width(rows)
    filled = [len(row) - row.count("") for row in rows]
    fullest = min(max(filled), width)
    for at, row in enumerate(rows):
        is_comment = row[0].startswith("#") and len(row) != width
        over_an_index = not row[0] and filled[at] + 1 == fullest == width
        if not is_comment and (2 * filled[at] > fullest or over_an_index):
            return at
    return 0


def is_data(cells: np.ndarray) -> bool:
    """Whether the first of these rows is like the others, and so holds no names.

    >>> body = [["4.9", "3.0", "setosa"], ["6.3", "3.3", "virginica"]] * 10
    >>> [is_data(np.array([first, *body])) for first in (["5.1", "3.5", "setosa"], ["2020", "2021", "kind"])]
    [True, False]
    """
    flat = pd.Series(cells.ravel(), dtype="str")
    filled = ~flat.str.lower().isin(MISSING_AMONG_VALUES).to_numpy(bool).reshape(cells.shape)
    values = each_number(flat, Style()).to_numpy(float).reshape(cells.shape)
    number = np.isfinite(values)
    numeric = number[1:].sum(axis=0) > 0.9 * filled[1:].sum(axis=0)
    met_again = (cells[1:] == cells[0]).any(axis=0)
    if (numeric & filled[0] & ~number[0] & ~met_again).any():
        return False
    named_by_numbers = values[:, number[0]]
    if np.array_equal(values[0], np.arange(cells.shape[1])) or _is_sequence(named_by_numbers):
        return False
    votes = [
        _number_fits(values[0, at], values[1:, at][number[1:, at]])
        if numeric[at] and number[0, at]
        else _word_fits(cells[0, at], pd.Series(cells[1:, at][filled[1:, at]], dtype="str"))
        for at in np.flatnonzero(filled[0] & filled[1:].any(axis=0))
    ]
    return sum(votes) > 0


def _is_sequence(values: np.ndarray) -> bool:
    """Whether the first row rises or falls as years and wavelengths do, and the other rows do not."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values)
        if not steps.shape[1] or not steps[0].all():
            return False
        ordered = (np.sign(steps) == np.sign(steps[0, 0])).all(axis=1)
        even = np.asarray(np.isclose(steps, steps[0, 0] if steps.shape[1] > 1 else 1).all(axis=1))
    return bool(
        (ordered[0] and ordered[1:].mean() < 0.002 and steps.shape[1] > 3)
        or (even[0] and even[1:].mean() < 0.02)
    )


def _number_fits(first: float, others: np.ndarray) -> int:
    """1 if the number could be one of the others, and −1 if not."""
    low, high = others.min(), others.max()
    is_year = first % 1 == 0 and _YEARS[0] <= first <= _YEARS[1]
    if is_year and np.mean((others >= _YEARS[0]) & (others <= _YEARS[1])) < 0.2:
        return -1
    return 1 if low - (high - low) <= first <= high + (high - low) else -1


def _word_fits(first: str, others: pd.Series) -> int:
    """1 if the cell could be one of the others, −1 if not, and 0 if there is no telling."""
    if (others == first).any():
        return 1
    # The share of cells that occur once is the chance that a further cell is new (Good and Turing).
    if (others.value_counts() == 1).sum() < 0.05 * len(others):
        return -1
    if others.str.contains("[0-9]").mean() > 0.95:
        return 1 if any(map(str.isdigit, first)) else -1
    if others.str.count(" ").mean() >= 3:
        return 1 if (others.str.len() <= len(first)).mean() > 0.05 and " " in first else -1
    return 0
