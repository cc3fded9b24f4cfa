"""Which of the first rows holds the column names."""

import numpy as np
import pandas as pd

from slbench.data.cells import DASHES, MISSING_AMONG_VALUES
from slbench.data.numbers import is_number

_COLUMNS_TO_JUDGE_BY = 200


def find_header(places: np.ndarray, rows: list[list[str]]) -> tuple[int, bool]:
    """The place of the header among a file's first filled rows, and whether a row of units follows it.

    >>> find_header(np.array([0, 2, 3]), [["Sales"], ["shop", "sum"], ["Oslo", "12"]])
    (2, False)
    """
    width = int(np.bincount([len(row) for row in rows]).argmax())
    at = _below_titles(rows, width)
    if len(rows) < at + 6:
        return int(places[at]), False

    width = min(width, _COLUMNS_TO_JUDGE_BY)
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


def _below_titles(rows: list[list[str]], width: int) -> int:
    """The first row that is no comment and is over half full."""
    filled = [len(row) - row.count("") for row in rows]
    fullest = min(max(filled), width)
    for at, row in enumerate(rows):
        is_comment = row[0].startswith("#") and len(row) != width
        over_an_index = not row[0] and filled[at] + 1 == fullest == width
        if not is_comment and (2 * filled[at] > fullest or over_an_index):
            return at
    return 0
