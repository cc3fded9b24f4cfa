"""The light commands' times, as multiples of `python -c "import duckdb"`.

python benchmarks/start_up.py [--board DIR]
"""

import argparse
import subprocess
import sys
import time
from statistics import median

REPEATS = 9


def seconds(*arguments: str) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default="leaderboard")
    board = ["--board", parser.parse_args().board]
    unit = seconds("-c", "import duckdb")
    print(f"import duckdb: {unit:.3f} s")
    for command in (
        ["--help"],
        ["list"],
        ["leaderboard", *board],
        ["sql", "FROM leaderboard", *board],
        ["cache"],
    ):
        taken = seconds("-m", "slbench", *command)
        print(f"{command[0]}: {taken:.3f} s, {taken / unit:.1f}×")


if __name__ == "__main__":
    main()
