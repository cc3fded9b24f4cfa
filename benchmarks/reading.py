"""CPU seconds to read, prepare and encode large tables, beside pandas' own readers.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.data.prepare import prepare
from slbench.plugin.components import Roles
from slbench.tables.read import read_table
from slbench_tabular.raw import Raw


def timed(label: str, function: Callable[..., Any], *arguments: Any) -> Any:
    started = time.process_time()
    result = function(*arguments)
    print(f"{label:<32}{time.process_time() - started:6.2f} s", flush=True)
    return result


def customers(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 8)).round(4)).add_prefix("x")
    return table.assign(
        id=np.arange(rows),
        plan=rng.choice(["free", "basic", "pro"], rows),
        shop="s" + pd.Series(rng.integers(0, 20_000, rows)).astype("str"),
        seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, rows), "s"),
        y=rng.choice(["yes", "no"], rows),
    )


def encode(table: pd.DataFrame) -> None:
    data = timed("  prepare", prepare, table, Roles.of("y"), "table")
    timed("  raw, one fit", Raw().fit_transform, data.frame)


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "customers.csv"
        customers(rows).to_csv(path, index=False)
        print(f"{rows:,} rows × 13 columns, {path.stat().st_size / 1e6:.0f} MB of CSV")
        timed("  pandas.read_csv", pd.read_csv, path)
        encode(timed("  read_table", read_table, path))
        numbers = np.random.default_rng(0).normal(size=(rows, 20)).round(4)
        pd.DataFrame(numbers).add_prefix("x").to_csv(path, index=False)
        print(f"{rows:,} rows × 20 numbers, {path.stat().st_size / 1e6:.0f} MB of CSV")
        timed("  pandas.read_csv", pd.read_csv, path)
        timed("  read_table", read_table, path)
    print("5,000 rows × 3,072 columns in memory")
    embeddings = np.random.default_rng(0).standard_normal((5000, 3072), np.float32)
    encode(pd.DataFrame(embeddings).assign(y=np.arange(5000) % 2))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
