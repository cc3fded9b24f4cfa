"""The MLPs' scores minus the baseline script's, seed by seed. Cases are as in speed.py; nothing is timed.

python benchmarks/mlp_seeds.py PATH/TO/plain.py credit-g rotten-tomatoes --seeds 42 1 2
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from speed import commands
from timing import timed

MLPS = ("mlp-small", "mlp-large")


def main(args: argparse.Namespace, folder: Path) -> None:
    source, reseeded = args.baseline.read_text(encoding="utf-8"), folder / "reseeded.py"
    for case in args.cases:
        ours, stock = commands(case, reseeded, folder)
        for seed in args.seeds:
            text, found = re.subn(r"(?m)^SEED = \d+$", f"SEED = {seed}", source)
            assert found == 1
            reseeded.write_text(text, encoding="utf-8")
            specs = {name: f"{name}[random_state={seed}]" for name in MLPS}
            run = json.loads(timed([*ours, "--heads", ",".join(specs.values())], folder / "home")[1])
            plain = json.loads(timed([*stock, "--heads", ",".join(MLPS)], folder / "home")[1])
            heads = run["results"][0]["heads"]
            leads = {
                name: round(heads[specs[name]]["mean"] - plain["heads"][name]["mean"], 4) for name in MLPS
            }
            print(json.dumps({"case": case, "seed": seed, **leads}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[42, 1, 2])
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
