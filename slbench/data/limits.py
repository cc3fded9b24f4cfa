"""The largest and smallest inputs that are accepted."""

from slbench.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 500 * 10**6
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 5_000
MIN_ROWS = 20


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"It is over the limit of {limit / 1e6:,.0f} MB. Save a sample of it, or Parquet.")


def check_shape(rows: int, columns: int) -> None:
    sizes = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (rows * columns, MAX_CELLS),
    }
    for what, (count, limit) in sizes.items():
        if count > limit:
            raise InputError(f"The table is over the limit of {limit:,} {what}. Use a part of it.")
