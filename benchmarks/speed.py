"""Time `slbench run` beside a stock scikit-learn script: same rows and folds, whole process, cold cache.

Run it on a quiet machine, with the path of the baseline script:

    python benchmarks/speed.py PATH/TO/plain.py credit-g phoneme kin8nm rotten-tomatoes rotten-tomatoes:dct

A case is DATASET[:REPRESENTATION[:ROWS]]. Text is capped at 5,000 rows unless ROWS says otherwise.
`small`, `tall` and `wide` are made-up tables.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from timing import SHAPES, SLBENCH, made_table, timed

from slbench.study.options import Options
from slbench.study.sources import open_source

TEXT_ROWS = 5000


def export(dataset: str, rows: int | None, path: Path) -> list[str]:
    """Write a dataset's rows as CSV, and return the options that both sides need to read it."""
    if dataset in SHAPES:
        made_table(*SHAPES[dataset])[:rows].to_csv(path, index=False)
        return ["--target", "label", "--task", "classification"]
    data = open_source(dataset, Options.of(rows=rows)).problems[0].data
    texts = data.inputs.get("texts")
    if texts and rows is None:
        return export(dataset, TEXT_ROWS, path)
    table = data.frame.assign(text=texts.values) if texts else data.frame
    table.assign(label=np.array(data.classes)[data.y] if data.classes else data.y).to_csv(path, index=False)
    return ["--target", "label", "--task", data.task, *(["--text", "text"] if texts else [])]


def commands(case: str, baseline: Path, folder: Path) -> tuple[list, list]:
    """Ours and the baseline's, on the same rows and folds."""
    dataset, representation, rows = [*case.split(":"), "", ""][:3]
    file, folds = folder / "rows.csv", folder / "folds.json"
    columns = export(dataset, int(rows) if rows else None, file)
    representation = representation or ("sentence" if "--text" in columns else "raw")
    folds.write_text(timed([*SLBENCH, "folds", "--on", file, *columns], folder / "other")[1])
    metric = "r2" if "regression" in columns else "accuracy"
    run = [*SLBENCH, "run", representation, "--on", file, *columns, "--metric", metric, "--json"]
    stock = [sys.executable, baseline, file, *columns, "--folds", folds]
    return run, stock + ["--rep", representation] * ("--text" in columns)


def measure(case: str, args: argparse.Namespace, folder: Path) -> dict:
    only, home = ["--heads", args.heads] if args.heads else [], folder / "home"
    run, stock = (command + only for command in commands(case, args.baseline, folder))
    ours_seconds, ours = timed(run, home)
    again_seconds, _ = timed(run, home)
    plain_seconds, plain = timed(stock, home)
    heads, plain_heads = json.loads(ours)["results"][0]["heads"], json.loads(plain)["heads"]
    mlps = [name for name in heads if name.startswith("mlp")]
    # The baseline times each head on all cores, once the features are made and the libraries are loaded.
    mlp_seconds = sum(heads[name]["seconds"] for name in mlps) / os.cpu_count()
    return {
        "case": case,
        "plain_seconds": round(plain_seconds, 1),
        "seconds": round(ours_seconds, 1),
        "ratio": round(plain_seconds / ours_seconds, 2),
        "mlp_ratio": round(sum(plain_heads[name]["seconds"] for name in mlps) / (mlp_seconds or 1), 2),
        "repeat_seconds": round(again_seconds, 2),
        "head_seconds": {
            name: [round(h["seconds"] / os.cpu_count(), 1), plain_heads[name]["seconds"]]
            for name, h in heads.items()
        },
        "scores": {name: [round(head["mean"], 4), plain_heads[name]["mean"]] for name, head in heads.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--heads", metavar="A,B", help="these alone, on both sides")
    args = parser.parse_args()
    results = []
    for case in args.cases:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(case, args, Path(folder)))
        print(json.dumps(results[-1]), flush=True)
    pairs = [pair for result in results for pair in result["scores"].items()]
    leads = {name: round(mean(a - b for head, (a, b) in pairs if head == name), 4) for name, _ in pairs}
    ratio = round(geometric_mean(result["ratio"] for result in results), 2)
    print(json.dumps({"geometric_mean": ratio, "mean_score_minus_baseline": leads}))


if __name__ == "__main__":
    main()
