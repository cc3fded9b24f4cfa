"""The table within a grid of cells: below titles and its header, and above footnotes."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slbench.errors import InputError
from slbench.tables import limits
from slbench.tables.cells import DASHES, MISSING_AMONG_VALUES, PADDING, Style
from slbench.tables.formats import ReadOptions
from slbench.tables.numbers import (
    FRACTION,
    decimal_mark,
    each_number,
    is_number,
    parse_numbers,
    plain_numbers,
)
from slbench.tables.origin import Origin, lines_of
from slbench.tables.roles import unique_names
from slbench.wording import counted, listed, shown

_ROWS_TO_JUDGE_BY = 500
_FOOTER_ROWS = 8
_MANY_COLUMNS = 1000
TOP_ROWS = 50
_COLUMNS_TO_JUDGE_BY = 200
_YEARS = (1900, 2100)


class Grid:
    """Rows of strings, of any length, held compactly."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        rows = iter(rows)
        cells, widths, height, width, step = [], [np.zeros(0, int)], 0, 0, 10
        while batch := list(islice(rows, step)):
            block = pa.array(batch, pa.large_list(pa.large_string()))
            cells.append(pc.utf8_trim(block.values, PADDING))
            widths.append(np.diff(block.offsets))
            height, width = height + len(batch), max(width, int(widths[-1].max()))
            limits.check_shape(height, width)
            step = max(10, 20_000 // max(width, 1))
        self.cells = pa.chunked_array(cells, pa.large_string()).combine_chunks()
        self.widths = np.concatenate(widths)
        self.starts = np.cumsum(self.widths) - self.widths
        is_filled = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        self.filled = np.zeros(height, int)
        self.filled[self.widths > 0] = np.add.reduceat(is_filled, self.starts[self.widths > 0], dtype=int)

    def row(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.widths[row]).to_pylist()

    def column(self, column: int, rows: np.ndarray) -> pd.Series:
        cells = self.cells.take(pa.array(self.starts[rows] + column, mask=self.widths[rows] <= column))
        return pd.Series(pc.if_else(pc.equal(cells, ""), None, cells), dtype="str")


def table_in(
    grid: Grid, notes: list[str], options: ReadOptions, usual_mark: str | None = "."
) -> pd.DataFrame:
    """The grid's table, with plain numbers as numbers and all else as strings."""
    if not grid.filled.any():
        return pd.DataFrame()
    names, rows, skipped = (_every_row if options.plain else _data_rows)(grid, options)
    limits.check_growth(8 * len(rows) * len(names), options.room)
    if skipped:
        notes = [*notes, listed("Skipped as titles, units or footnotes, rows", [row + 1 for row in skipped])]
    short = int((grid.widths[rows] < len(np.trim_zeros([len(name) for name in names], "b"))).sum())
    if short and len(names) > 1:
        notes = [*notes, f"{counted(short, 'row')} ended early; the cells left off count as missing."]
    names = _fitted_names(grid, rows, names)
    columns = {name: grid.column(position, rows) for position, name in enumerate(unique_names(names))}
    if options.as_text:
        return Origin(tuple(notes), usual_mark, rows + 1).attach(pd.DataFrame(columns, copy=False))
    columns = {
        key: cells for (key, cells), name in zip(columns.items(), names, strict=True) if name or cells.count()
    }
    mark = decimal_mark(columns.values(), usual_mark)
    table = pd.DataFrame({name: plain_numbers(cells, mark) for name, cells in columns.items()}, copy=False)
    written = {name: lines_of(cells) for name, cells in columns.items() if _may_be_codes(table[name], cells)}
    return Origin(tuple(notes), mark, rows + 1, written).attach(table)


def _every_row(grid: Grid, options: ReadOptions) -> tuple[list[str], np.ndarray, list[int]]:
    """The names and the rows, with nothing skipped but blank lines. With one column, those are empty cells."""
    if options.no_header:
        names, start = _numbered(int(grid.widths.max())), 0
    else:
        header = int(np.flatnonzero(grid.filled)[0])
        names, start = grid.row(header), header + 1
    rows = np.arange(start, len(grid.widths))
    return names, rows if len(names) == 1 else rows[(grid.filled[rows] > 0) | (grid.widths[rows] > 1)], []


def _data_rows(grid: Grid, options: ReadOptions) -> tuple[list[str], np.ndarray, list[int]]:
    """The names, the rows of data, and the other filled rows."""
    used = np.flatnonzero(grid.filled)
    top = [grid.row(row) for row in used[:TOP_ROWS]]
    if options.no_header:
        rows = used[_below_titles(top) :]
        header, names = rows[0] - 1, _numbered(_usual_width(top))
    else:
        header, units = find_header(used[:TOP_ROWS].tolist(), top)
        names, rows = grid.row(header), used[used > header]
        if units:
            rows = rows[1:]
        if len(names) > _MANY_COLUMNS and len(rows) < limits.MIN_ROWS:
            raise InputError(
                f"It has {counted(len(rows), 'row')} of {len(names):,} columns, and at least {limits.MIN_ROWS} "
                "rows are needed. If each column is a case, transpose the table."
            )
        rows = rows[~_repeats(grid, rows, names)]
        if options.version >= 2:
            _check_header(grid, header, rows)
        used = used[used != header]
    rows = (_without_footer if options.version >= 2 else _without_footer_in_version_1)(grid, rows, len(names))
    skipped = np.setdiff1d(used, rows, assume_unique=True).tolist()
    if len(names) == 1 and len(rows):
        # With one column, an empty line is an empty cell.
        rows = np.setdiff1d(np.arange(header + 1, rows[-1] + 1), skipped)
    return names, rows, skipped


def _numbered(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def _fitted_names(grid: Grid, rows: np.ndarray, names: list[str]) -> list[str]:
    """A name for each cell of a row. Cells beyond the names mean that a row was split wrongly."""
    long = rows[grid.widths[rows] > len(names)]
    if len(long) == len(rows) > 0 and (grid.widths[rows] == len(names) + 1).all():
        first = pd.to_numeric(grid.column(0, rows), errors="coerce")
        if len(names) > 1 and (first.diff()[1:] >= 1).all() and grid.column(len(names), rows).count():
            return ["", *names]  # R gives its row numbers no heading.
    for position in range(len(names), grid.widths[long].max(initial=0)):
        if (extra := grid.column(position, long).notna().to_numpy()).any():
            row = long[extra.argmax()]
            raise InputError(
                f"Row {row + 1:,} has {grid.widths[row]} cells, but the header has {len(names)}. "
                "Put double quotes around cells that hold the separator"
                + (", or give a column of row names a heading." if len(long) == len(rows) else ".")
            )
    return names


def _may_be_codes(column: pd.Series, cells: pd.Series) -> bool:
    """Whether reading the cells as numbers lost the final zero of what may be a class, such as 1.10."""
    if column.dtype.kind != "f":
        return False
    values = column.to_numpy()
    fractions = values[values > np.floor(values)]
    if not 0 < len(pd.unique(fractions[: 10 * limits.MAX_CLASSES])) <= limits.MAX_CLASSES:
        return False
    return bool(cells.drop_duplicates().str.fullmatch(f"{FRACTION}0").any())


def _repeats(grid: Grid, rows: np.ndarray, names: list[str]) -> np.ndarray:
    """Which rows are the header again, as in files that were joined."""
    same = np.full(len(rows), len(names) > 1)
    for position, name in enumerate(names):
        if not same.any():
            break
        same[same] = grid.column(position, rows[same]).fillna("") == name
    return same


def find_header(places: Sequence[int], rows: list[list[str]]) -> tuple[int, bool]:
    """The place of the header among a file's first filled rows, and whether a row of units follows it.

    >>> find_header([0, 2, 3], [["Sales"], ["shop", "sum"], ["Oslo", "12"]])
    (2, False)
    """
    width, at = _usual_width(rows), _below_titles(rows)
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


def _usual_width(rows: list[list[str]]) -> int:
    return int(np.bincount([len(row) for row in rows]).argmax())


def _below_titles(rows: list[list[str]]) -> int:
    """The first row that is no comment and is over half full."""
    width = _usual_width(rows)
    filled = [len(row) - row.count("") for row in rows]
    fullest = min(max(filled), width)
    for at, row in enumerate(rows):
        is_comment = row[0].startswith("#") and len(row) != width
        over_an_index = not row[0] and filled[at] + 1 == fullest == width
        if not is_comment and (2 * filled[at] > fullest or over_an_index):
            return at
    return 0


def _check_header(grid: Grid, header: int, rows: np.ndarray) -> None:
    if len(rows) < 5:
        return
    # The first rows too, since in a sorted file they alone share the first row's values.
    some = np.unique([header, *rows[:20], *rows[:: 1 + len(rows) // _ROWS_TO_JUDGE_BY]])
    # The last columns too, since the target is often there.
    positions = np.arange(grid.widths[header])
    positions = np.union1d(positions[:_COLUMNS_TO_JUDGE_BY], positions[-10:])
    if _is_data(np.column_stack([grid.column(at, some).fillna("").to_numpy(object) for at in positions])):
        raise InputError(
            f'Row {header + 1:,} ("{shown(", ".join(grid.row(header)))}") looks like data, not column names. '
            "Pass --no-header, which names the columns 1, 2, …, or give them names in words."
        )


def _is_data(cells: np.ndarray) -> bool:
    """Whether the first of these rows is like the others, and so holds no names.

    >>> body = [["4.9", "3.0", "setosa"], ["6.3", "3.3", "virginica"]] * 10
    >>> [_is_data(np.array([first, *body])) for first in (["5.1", "3.5", "setosa"], ["2020", "2021", "kind"])]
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


def _without_footer(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """Without footnotes, and without mostly empty rows whose label stands in a column of numbers."""

    def is_summary(row: int, position: int, label: str) -> bool:
        if not 1 < grid.filled[row] <= width / 2 or label.lower() in MISSING_AMONG_VALUES:
            return False
        above = grid.column(position, rows[:-_FOOTER_ROWS][-_ROWS_TO_JUDGE_BY:]).dropna()
        return len(above) > 0 and is_number(above).all() and not is_number(pd.Series([label])).any()

    return _above_footer(grid, rows, width, is_summary)


def _above_footer(
    grid: Grid, rows: np.ndarray, width: int, is_summary: Callable[[int, int, str], bool]
) -> np.ndarray:
    end = len(rows)
    for at in range(len(rows) - 1, max(len(rows) - _FOOTER_ROWS, 0), -1):
        cells = grid.row(rows[at])
        position, label = next((position, cell) for position, cell in enumerate(cells) if cell)
        alone = grid.filled[rows[at]] == 1 and width > 1
        is_footnote = alone and (len(cells) == 1 or not grid.filled[rows[at] - 1])
        if is_footnote or is_summary(rows[at], position, label):
            end = at
        elif not alone:
            break
    return rows[:end]


def _without_footer_in_version_1(grid: Grid, rows: np.ndarray, width: int) -> np.ndarray:
    """Version 1 knows a total by its label, or as a last row of sums. Version 2 uses `slbench.tables.sums`."""
    labels = (
        "total",
        "totals",
        "grand total",
        "sum",
        "average",
        "mean",
        "summe",
        "gesamt",
        "totaal",
        "totale",
        "合计",
    )

    def is_total(row: int, position: int, label: str) -> bool:
        return label.lower().rstrip(":") in labels and (grid.column(position, rows) == label).sum() == 1

    kept = _above_footer(grid, rows, width, is_total)
    return kept[:-1] if _ends_in_sums(grid, kept) else kept


def _ends_in_sums(grid: Grid, rows: np.ndarray) -> bool:
    """Whether the last row is a total without a label: each of its filled cells is the sum of its column."""
    if len(rows) <= limits.MIN_ROWS:
        return False
    last = pd.Series(grid.row(rows[-1]), dtype="str")
    last = last[last != ""]
    return bool(is_number(last).all()) and all(_ends_in_sum(grid.column(at, rows)) for at in last.index)


def _ends_in_sum(cells: pd.Series) -> bool:
    numbers = plain_numbers(cells, ".")
    if numbers.dtype.kind != "f":
        if (parsed := parse_numbers(cells, ".")) is None:
            return False
        numbers = parsed[0]
    parts, total = numbers.iloc[:-1], numbers.iloc[-1]
    # Cells are saved rounded. Among zeros and ones, a last 0 or 1 can be the sum by chance.
    return math.isclose(sum(parts.dropna().tolist()), total, rel_tol=1e-3) and not (parts == total).any()
