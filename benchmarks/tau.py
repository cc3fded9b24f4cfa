"""τ's correlation with downstream error across contexts, beside Table 1 of Zhai et al. (arXiv 2505.01557).

    python benchmarks/tau.py [DATASET ...] [--settings 12] [--rows 800] [--masks 10] [--seed 0]

As published: RBF and KNN contexts, plain and with 20% of the columns masked; the exact top d ≤ 512 functions
at unit variance; a Ridge probe; the test MSE at the best d. Smaller than published: 12 settings of each type
for 35, 10 masks for 50, at most 800 pretraining rows, and d in powers of two. The paper gives neither its
grids nor its splits, scaling or coding of classes, so those are this script's own.
Each figure is given for τ as printed, and for min(τ, 2), which is τ from the top 512 eigenvalues alone and the
range that the paper describes.
SLBENCH_DATA names the data folder.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from slbench.data.dataset import Data
from slbench.data.pinned import load_pinned
from slbench_contexture.contexts import KNN, RBF, Context, Masked
from slbench_contexture.diagnostics import tau
from slbench_contexture.learners import Exact
from slbench_datasets import slbench_datasets
from slbench_tabular.raw import Raw

# Pearson and distance correlation.
PUBLISHED = {
    "credit-approval": (0.583, 0.683),
    "diabetes": (0.737, 0.740),
    "cmc": (0.867, 0.860),
    "kr-vs-kp": (0.543, 0.512),
    "abalone": (0.028, 0.470),
    "spambase": (0.775, 0.858),
    "kin8nm": (0.805, 0.760),
    "cpu-act": (0.709, 0.825),
}
DIMENSIONS = 2 ** np.arange(10)
CAP = 2  # β + 1
PENALTIES = np.logspace(-2, 4, 7)


def contexts(rows: int, args: argparse.Namespace) -> Iterator[Context]:
    """From nearly independent of the input to nearly equal to it."""
    neighbours = np.unique(np.geomspace(2, rows / 2, args.settings).round().astype(int))
    plain = [RBF(gamma, landmarks=rows) for gamma in np.geomspace(0.1, 100, args.settings)]
    for context in plain + [KNN(count, landmarks=rows) for count in neighbours]:
        yield context
        yield Masked(context, masks=args.masks)


def scores(data: Data, args: argparse.Namespace) -> Iterator[tuple[float, float]]:
    """τ and the error of each context. Half of the rows pretrain, a quarter are labelled, a quarter test."""
    order = np.random.default_rng(args.seed).permutation(len(data))[: 2 * args.rows]
    pretrain, labelled, test = np.split(order, [len(order) // 2, 3 * len(order) // 4])
    X = Raw().fit(data.frame.iloc[pretrain]).transform(data.frame)
    X = StandardScaler().fit(X[pretrain]).transform(X)
    y = np.eye(len(data.classes))[data.y] if data.classes else data.y
    for context in contexts(len(pretrain), args):
        learner = Exact(context, power=0, random_state=args.seed).fit(X[pretrain])
        known, new = learner.transform(X[labelled]), learner.transform(X[test])
        predictions = (
            RidgeCV(PENALTIES).fit(known[:, :d], y[labelled]).predict(new[:, :d]) for d in DIMENSIONS
        )
        yield tau(learner.spectrum_)[0], min(np.mean((values - y[test]) ** 2) for values in predictions)


def distance_correlation(first: np.ndarray, second: np.ndarray) -> float:
    tables = [cdist(values[:, None], values[:, None]) for values in (first, second)]
    a, b = (table - table.mean(axis=0) - table.mean(axis=1)[:, None] + table.mean() for table in tables)
    return float(np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean())))


def correlations(taus: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Pearson's and the distance correlation, over the contexts whose τ is finite."""
    finite = np.isfinite(taus)
    taus, errors = taus[finite], errors[finite]
    return np.corrcoef(taus, errors)[0, 1], distance_correlation(taus, errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="DATASET", help=f"of {', '.join(PUBLISHED)}")
    parser.add_argument("--settings", type=int, default=12)
    parser.add_argument("--rows", type=int, default=800)
    parser.add_argument("--masks", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.names) - set(PUBLISHED):
        parser.error(f"no published figure for {', '.join(sorted(unknown))}")
    datasets = {dataset.name: dataset for dataset in slbench_datasets()}

    print("| dataset | Pearson | capped | published | distance correlation | capped | published |")
    print("|---" * 7 + "|")
    rows = []

    def show(name: str, row: np.ndarray) -> None:
        print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in row) + " |", flush=True)

    for name in args.names or PUBLISHED:
        taus, errors = np.array(list(scores(load_pinned(datasets[name]), args))).T
        figures = correlations(taus, errors), correlations(np.minimum(taus, CAP), errors), PUBLISHED[name]
        rows.append(np.transpose(figures).ravel())
        show(name, rows[-1])
    show("mean", np.mean(rows, axis=0))
    show("median", np.median(rows, axis=0))


if __name__ == "__main__":
    main()
