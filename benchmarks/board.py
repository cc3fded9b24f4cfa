"""Time the commands on a board of synthetic submissions, against `python -c "import duckdb"`.

    python benchmarks/board.py [--entries 500] [--keep DIR]

The bars: `site` under a minute; once the board is loaded, `leaderboard` under a second and five times the import.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import SLBENCH, timed

from slbench.board.board import add_submission
from support.bundles import make_board, make_bundle

PROTOCOL = "standard@1"
LOADED = (
    *("leaderboard --top 0", "leaderboard --format csv", "leaderboard --dataset synthetic-0"),
    *("leaderboard --by head", "show entry-1", "compare raw entry-1", "verify", "site --out loaded"),
)


def submit(board: Path, number: int, options: dict) -> None:
    linear = 0.7 + 0.2 * (number * 0.618 % 1)
    add_submission(board, make_bundle(f"entry-{number}" if number else "raw", (linear, 0.9), **options))


def main(args: argparse.Namespace, folder: Path) -> int:
    datasets = {f"synthetic-{n}": "r2" if n % 3 == 2 else "accuracy" for n in range(args.datasets)}
    options = {"datasets": datasets, "rows": args.rows, "protocol": PROTOCOL}
    board = make_board(folder / "board", **options)
    for number in range(args.entries - 1):
        submit(board, number, options)

    def seconds(command: list, repeats: int = 1) -> float:
        return statistics.median(timed(command, folder / "home", folder)[0] for _ in range(repeats))

    def slbench(words: str, repeats: int = 1) -> float:
        return seconds([*SLBENCH, *words.split(), "--board", board], repeats)

    timings = {"site, verifying all first": slbench("site --out cold")}
    submit(board, args.entries - 1, options)
    timings["after one more submission"] = slbench("leaderboard")
    timings["import duckdb"] = unit = seconds([sys.executable, "-c", "import duckdb"], repeats=5)
    timings["leaderboard"] = loaded = slbench("leaderboard", repeats=5)
    timings |= {words: slbench(words) for words in LOADED}

    print(f"{args.entries} submissions, each of {args.datasets} datasets of {args.rows} rows")
    for name, taken in timings.items():
        print(f"{name:<36}{taken:8.2f} s{taken / unit:8.1f}×")
    return int(loaded > min(1.0, 5 * unit) or timings["site, verifying all first"] > 60)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=500)
    parser.add_argument("--datasets", type=int, default=12)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build in this new folder, and keep it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments, arguments.keep or Path(scratch)))
