"""What the timing scripts share: made-up tables, and slbench as a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

SLBENCH = [sys.executable, "-m", "slbench"]
# Rows, columns and classes.
SHAPES = {"small": (500, 10, 2), "tall": (20_000, 20, 2), "wide": (2_000, 300, 40)}


def made_table(rows: int, columns: int, classes: int) -> pd.DataFrame:
    """Each class is two Gaussian clusters, so that there is a gap. The target is `label`."""
    random = np.random.default_rng(0)
    cluster = random.permutation(rows) % (2 * classes)
    centres = random.normal(size=(2 * classes, columns)) * min(1, 4 / columns**0.5)
    X = (centres[cluster] + random.normal(size=(rows, columns))).round(4)
    return pd.DataFrame(X).add_prefix("x").assign(label=[f"class {code}" for code in cluster % classes])


def timed(command: list, home: Path, folder: Path | None = None) -> tuple[float, str]:
    """A command's seconds, and the last line that it printed."""
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, "SLBENCH_HOME": str(home)},
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        sys.exit(done.stderr or done.stdout)
    return time.perf_counter() - began, done.stdout.rstrip().rpartition("\n")[2]
