"""The largest and smallest inputs that are accepted."""

from slbench.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 500 * 10**6
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 5_000
MIN_ROWS = 20
MIN_CLASS_ROWS = 5  # one for each of five folds
# A file may grow this many times when it is read, or to this size, whichever is more. Real tables grow far less.
MAX_GROWTH = 1000
MAX_GROWN_BYTES = 200 * 10**6


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"It is over the limit of {limit / 1e6:,.0f} MB. Save a sample of it, or Parquet.")


def room_for(file_bytes: int) -> int:
    return max(MAX_GROWTH * file_bytes, MAX_GROWN_BYTES)


def check_growth(size: int, room: float) -> None:
    if size > room:
        raise InputError(
            f"Read as a table, it would be over the limit of {MAX_GROWTH:,} times its own size, so nearly all "
            "of it is empty or repeated. Save only the rows and columns that matter, or an uncompressed CSV file."
        )


def check_cells(cells: int) -> None:
    _check_count(cells, MAX_CELLS, "cells")


def check_shape(rows: int, columns: int) -> None:
    _check_count(rows, MAX_ROWS, "rows")
    _check_count(columns, MAX_COLUMNS, "columns")
    check_cells(rows * columns)


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"The table is over the limit of {limit:,} {what}. Use a part of it.")
