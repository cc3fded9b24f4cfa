"""Each command's own time, in seconds and as a multiple of `python -c "import duckdb"`.

    python benchmarks/commands.py [--board DIR]

The board is loaded and the fits are cached first. The last part repeats the runs through the Python API.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from timing import SHAPES, SLBENCH, made_table, timed

import slbench

HEADS = "ridge,knn"


def on_a_board(board: Path) -> dict[str, list]:
    commands = ["leaderboard", "leaderboard --by head", "show starter/s3m", "compare raw s3m"]
    commands += ["verify", "site --out site"]
    named = {command: [*command.split(), "--board", board] for command in commands}
    return named | {"sql": ["sql", "FROM leaderboard", "--board", board]}


def on_a_file(shape: str) -> dict[str, list]:
    data = ["--on", f"{shape}.csv", "--target", "label"]
    run = ["run", *data, "--heads", HEADS]
    options = ["--dry-run", "--json", "--predictions p.csv", "--report r.html", "--save-model m.pkl"]
    named = {f"run {option.split()[0]}": [*run, *option.split()] for option in options}
    return {f"{name}, {shape}": command for name, command in {"folds": ["folds", *data], **named}.items()}


def in_python(shape: str, folder: Path) -> dict[str, float]:
    table = made_table(*SHAPES[shape])
    run = partial(slbench.run, data=table, target="label", heads=HEADS, progress=False)
    report = run()
    calls = {
        "run": run,
        "predictions": report.predictions,
        "to_html": partial(report.to_html, folder / "r.html"),
        "model": report.model,
        "predict": partial(report.model().predict, table),
    }
    seconds = {}
    for name, call in calls.items():
        began = time.perf_counter()
        call()
        seconds[f"Python: {name}, {shape}"] = time.perf_counter() - began
    return seconds


def main(board: Path, folder: Path) -> None:
    home = folder / "home"
    os.environ["SLBENCH_HOME"] = str(home)

    def seconds(command: list) -> float:
        first = timed(command, home, folder)[0]
        return median(timed(command, home, folder)[0] for _ in range(5 if first < 0.5 else 1))

    unit = seconds([sys.executable, "-c", "import duckdb"])

    def show(name: str, taken: float) -> None:
        print(f"{name:<32}{taken:7.2f} s{taken / unit:7.1f}×", flush=True)

    show("import duckdb", unit)
    show("new", timed([*SLBENCH, "new", "my-basis"], home, folder)[0])
    commands = {name: name.split() for name in ("--help", "list", "cache", "check s3m", "check xgboost")}
    commands |= on_a_board(board)
    for shape, size in SHAPES.items():
        made_table(*size).to_csv(folder / f"{shape}.csv", index=False)
        commands |= on_a_file(shape)
    for name, command in commands.items():
        show(name, seconds([*SLBENCH, *command]))
    for shape in SHAPES:
        for name, taken in in_python(shape, folder).items():
            show(name, taken)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--board", type=Path, default=Path("leaderboard"))
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().board.resolve(), Path(scratch))
