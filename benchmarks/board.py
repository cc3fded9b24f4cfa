"""Time `slbench leaderboard` on a board of synthetic submissions, against `python -c "import duckdb"`.

    python benchmarks/board.py [--entries 500] [--keep DIR]

The bars, once the board is loaded: under a second, and at most five times the import.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from slbench.results.board import add_submission
from support.bundles import make_board, make_bundle

PROTOCOL = "standard@1"
SLBENCH = [sys.executable, "-c", "import sys; from slbench.cli.main import main; sys.exit(main())"]


def submit(board: Path, number: int, options: dict) -> None:
    linear = 0.7 + 0.2 * (number * 0.618 % 1)
    add_submission(board, make_bundle(f"entry-{number}" if number else "raw", (linear, 0.9), **options))


def seconds(command: list[str], repeats: int = 1) -> tuple[float, float]:
    """The median wall-clock and CPU seconds. Windows reports no CPU time for other processes."""
    runs = []
    for _ in range(repeats):
        start, before = time.perf_counter(), os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        runs.append((time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])))
    wall, cpu = map(statistics.median, zip(*runs, strict=True))
    return wall, cpu


def main(args: argparse.Namespace, folder: Path) -> int:
    os.environ["SLBENCH_HOME"] = str(folder / "home")
    datasets = {f"synthetic-{n}": "r2" if n % 3 == 2 else "accuracy" for n in range(args.datasets)}
    options = {"datasets": datasets, "rows": args.rows, "protocol": PROTOCOL}
    board = make_board(folder / "board", **options)
    for number in range(args.entries - 1):
        submit(board, number, options)

    show = [*SLBENCH, "leaderboard", "--board", str(board)]
    timings = {"first load, verifying all": seconds(show)}
    submit(board, args.entries - 1, options)
    timings["after one more submission"] = seconds(show)
    timings["import duckdb"] = baseline = seconds([sys.executable, "-c", "import duckdb"], repeats=5)
    timings["leaderboard"] = loaded = seconds(show, repeats=5)
    for flags in ("--top 0", "--format csv", "--dataset synthetic-0", "--by head"):
        timings[f"leaderboard {flags}"] = seconds([*show, *flags.split()], repeats=3)

    print(f"{args.entries} submissions, each of {args.datasets} datasets of {args.rows} rows")
    for name, (wall, cpu) in timings.items():
        print(f"{name:<36}{wall:8.2f} s{wall / baseline[0]:8.1f}×{cpu:8.2f} s of CPU")
    return int(loaded[0] > min(1.0, 5 * baseline[0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=500)
    parser.add_argument("--datasets", type=int, default=12)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build in this new folder, and keep it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments, arguments.keep or Path(scratch)))
