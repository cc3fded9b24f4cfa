"""Each representation's seconds with one Ridge fit a fold, from the shell and from Python.

    python benchmarks/representations.py small tall wide trec:500 banking77:4000 [--only SPEC...]

An input is a made-up table's shape, or a text DATASET:ROWS. Each run starts from a cold cache, except that
`sentence` encodes the texts for the representations after it. A representation's own search is included.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from timing import SHAPES, SLBENCH, made_table, timed

import slbench

HEAD = "ridge[penalty=0.0001]"
TABLES = (
    "raw pca lda random-projection s3m meta-ridge contexture contexture-supervised contexture-teacher "
    "svme svme-supervised kise kise-supervised spectral-contrastive spectral-contrastive-supervised "
    "non-contrastive non-contrastive-supervised balanced-mse auto"
)
TEXTS = "sentence mean max cls length dct dct-energies tfidf"


def from_shell(spec: str, name: str, home: Path) -> float:
    dataset, _, rows = name.partition(":")
    data = [dataset, "--rows", rows] if rows else [home.parent / "rows.csv", "--target", "label"]
    return timed([*SLBENCH, "run", spec, "--on", *data, "--heads", HEAD], home)[0]


def from_python(spec: str, name: str, home: Path) -> float:
    dataset, _, rows = name.partition(":")
    os.environ["SLBENCH_HOME"] = str(home)
    data, options = (
        (dataset, {"rows": int(rows)}) if rows else (made_table(*SHAPES[name]), {"target": "label"})
    )
    began = time.perf_counter()
    assert slbench.run(spec, data, heads=HEAD, progress=False, **options).complete
    return time.perf_counter() - began


WAYS = {"shell": from_shell, "python": from_python}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--only", nargs="+", metavar="SPEC")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    args = parser.parse_args()
    for name in args.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            is_table, first = name in SHAPES, {}
            if is_table:
                made_table(*SHAPES[name]).to_csv(Path(scratch, "rows.csv"), index=False)
            for number, spec in enumerate(args.only or (TABLES if is_table else TEXTS).split()):
                figures = []
                for way in args.ways:
                    seconds = WAYS[way](spec, name, Path(scratch, f"{way}-{number * is_table}"))
                    figures.append(f"{way} {seconds:6.1f} s {seconds / first.setdefault(way, seconds):5.1f}×")
                print(f"{name:<16}{spec:<33}{'   '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
