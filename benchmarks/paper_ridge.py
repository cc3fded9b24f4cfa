"""Time `--protocol paper` on flattened modes beside RidgeClassifierCV, on the same folds and features.

python benchmarks/paper_ridge.py [DATASET]

Both sides start from cached token embeddings, and use every core.
"""

import json
import sys
import time

import numpy as np
from sklearn.linear_model import RidgeClassifierCV

import slbench
from slbench.bundle.scoring import Result
from slbench.cache import Cache
from slbench.engine.features import FeatureMaker
from slbench.study.options import Options
from slbench.study.study import Study

SPEC = "dct[svd=0,energies=false]"
ALPHAS = [0.01, 0.1, 1, 10, 100, 1000]


def stock(study: Study, result: Result) -> tuple[float, int]:
    """RidgeClassifierCV's seconds over the five folds, and how many of its predictions differ."""
    plan, seconds, differing = study.cells[0], 0.0, 0
    for outer in plan.splits.outer:
        maker = FeatureMaker(Cache(), plan.labels, outer.split, lambda _: None)
        features = maker.make(plan.trees[0])
        began = time.perf_counter()
        predicted = (
            RidgeClassifierCV(ALPHAS).fit(features.train, plan.data.y[maker.train]).predict(features.held_out)
        )
        seconds += time.perf_counter() - began
        differing += int(np.sum(predicted != result.predictions.heads["ridge-loo"][maker.held_out]))
    return seconds, differing


def main() -> None:
    dataset = sys.argv[1] if len(sys.argv) > 1 else "rotten-tomatoes"
    slbench.run("dct-energies", dataset, protocol="paper")
    study = Study([SPEC], dataset, Options.of(protocol="paper"))
    if not study.workload.seconds:
        sys.exit("The result is cached. Use another SLBENCH_HOME.")
    began = time.perf_counter()
    [result] = study.run().results
    seconds = time.perf_counter() - began
    stock_seconds, differing = stock(study, result)
    figures = {"seconds": seconds, "stock_seconds": stock_seconds, "ratio": stock_seconds / seconds}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()} | {"differing": differing}))


if __name__ == "__main__":
    main()
