"""What the checks of a user's data do to the real sets, and what they cost.

    python benchmarks/checks.py changes [NAME ...]   # each note that they add to an unspoiled set
    python benchmarks/checks.py share NAME[:ROWS] ...  # their seconds, beside a cold `standard` run's
    python benchmarks/checks.py growth [ROWS ...]    # their seconds on made-up tables of more and more rows

Their time is that of preparing the table, less that of version 1 of the reading, which has no such checks.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from reading import customers
from real_sets import TABLES, TEXTS

import slbench
from slbench.data.prepare import prepare
from slbench.study.options import Options

SETS = TABLES | TEXTS


def cold_seconds(work: Callable[[], object]) -> float:
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLBENCH_HOME"], started = home, time.perf_counter()
        work()
        return time.perf_counter() - started


def check_seconds(table: pd.DataFrame, options: dict) -> float:
    read = partial(prepare, table, Options.of(**options).roles, "table")
    return cold_seconds(read) - cold_seconds(partial(read, version=1))


def changes(*names: str) -> None:
    for name in names or SETS:
        table, options = SETS[name]()
        read = partial(prepare, table, Options.of(**options).roles, name)
        try:
            added = [
                line for before in [read(version=1).notes] for line in read().notes if line not in before
            ]
        except slbench.InputError as error:
            added = [f"STOPS: {error}"]
        print(name, *added, sep="\n    ", flush=True)


def share(*cases: str) -> None:
    print("| data | rows | checks (s) | run (s) | added |\n|---|--:|--:|--:|--:|")
    for case in cases:
        name, _, rows = case.partition(":")
        table, options = SETS[name]()
        table = table.sample(int(rows), random_state=0).sort_index() if rows else table
        checks = check_seconds(table, options)
        run = cold_seconds(partial(slbench.run, None, table, progress=False, **options))
        print(
            f"| {name} | {len(table):,} | {checks:.2f} | {run:.1f} | {checks / (run - checks):.1%} |",
            flush=True,
        )


def growth(*sizes: str) -> None:
    print("| rows | checks (s) | µs / (n log₂ n) |\n|--:|--:|--:|")
    for rows in map(int, sizes or ("10000", "100000", "1000000")):
        seconds = check_seconds(customers(rows), {"target": "y"})
        print(f"| {rows:,} | {seconds:.1f} | {1e6 * seconds / (rows * np.log2(rows)):.1f} |", flush=True)


if __name__ == "__main__":
    {"changes": changes, "share": share, "growth": growth}[sys.argv[1]](*sys.argv[2:])
