"""How closely a network finds abalone's exact contexture, beside Zhai et al. (arXiv 2505.01557, §4.2).

    python benchmarks/alignment.py [--widths 128 512] [--steps 600] [--outputs 256] [--seeds 1]

As published: 70% of the rows, the K = 30 nearest neighbours among all of them, the non-contrastive loss, three
hidden layers, and the top 128 functions by the post-hoc eigenproblem. Smaller than published: 256 outputs for
512, batches of 512 rows for the full batch, and one seed for 15. The network has GELU for tanh, and whitens
its output in place of VICReg's penalties. SLBENCH_DATA names the data folder.
"""

import argparse

import numpy as np
from sklearn.preprocessing import StandardScaler

from slbench.data.pinned import load_pinned
from slbench_contexture.contexts import KNN
from slbench_contexture.diagnostics import canonical_correlations, mutual_neighbours
from slbench_contexture.learners import Exact, NonContrastive
from slbench_datasets import slbench_datasets
from slbench_tabular.raw import Raw

DIMENSION = 128


def measure(X: np.ndarray, width: int, seed: int, args: argparse.Namespace) -> list[float]:
    train, held_out = np.split(np.random.default_rng(seed).permutation(X), [int(0.7 * len(X))])
    scaler = StandardScaler().fit(train)
    train, held_out = scaler.transform(train), scaler.transform(held_out)
    shared = {"context": KNN(30, landmarks=len(train)), "dimension": DIMENSION, "random_state": seed}
    exact = Exact(**shared).fit(train)
    trained = NonContrastive(
        **shared, spare=args.outputs - DIMENSION, hidden=width, depth=3, steps=args.steps
    )
    trained.fit(train)
    found, wanted = (learner.transform(held_out) for learner in (trained, exact))
    estimates = np.pad(trained.eigenvalues_, (0, DIMENSION))[:DIMENSION]
    error = np.abs(estimates - exact.eigenvalues_[:DIMENSION]).mean()
    # A narrow network gives fewer functions; each that is missing counts as 0.
    squares = canonical_correlations(found, wanted) ** 2
    return [squares.sum() / wanted.shape[1], mutual_neighbours(found, wanted), error]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--widths", type=int, nargs="+", default=[128, 512])
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--outputs", type=int, default=256)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    data = load_pinned(next(dataset for dataset in slbench_datasets() if dataset.name == "abalone"))
    X = Raw().fit_transform(data.frame)

    print("| encoder | R²_CCA | mutual 10-NN | mean error of λ |\n|---|---|---|---|")
    print("| published, best setting | about 0.9 | above 0.8 | |")
    for label, width, steps in [
        ("one step", max(args.widths), 1),
        *(("trained", w, args.steps) for w in args.widths),
    ]:
        settings = argparse.Namespace(outputs=args.outputs, steps=steps)
        figures = np.mean([measure(X, width, seed, settings) for seed in range(args.seeds)], axis=0)
        print(
            f"| {label}, width {width} | " + " | ".join(f"{value:.3f}" for value in figures) + " |",
            flush=True,
        )


if __name__ == "__main__":
    main()
