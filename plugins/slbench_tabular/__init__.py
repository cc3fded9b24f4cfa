"""Representations for tables."""

from collections.abc import Iterator

import slbench


@slbench.hookimpl
def slbench_representations() -> Iterator[slbench.Representation]:
    yield slbench.Representation(
        "raw",
        "slbench_tabular.raw:Raw",
        on="frame",
        summary="The table's columns, imputed and one-hot encoded",
    )
    yield slbench.Representation(
        "precomputed",
        "slbench_tabular.precomputed:Precomputed",
        on="source",
        frozen=True,
        summary="Embeddings that you bring: [file=x.npy] or [column=name]",
    )
    yield slbench.Representation(
        "pca",
        "slbench_tabular.projections:Principal",
        scale="global",
        summary="The directions of greatest variance: [n=64]",
        width=lambda columns, n=64: min(columns, n),
        cost=lambda rows, columns: 0.005 + 2e-10 * rows * columns * min(columns, 500),
    )
    yield slbench.Representation(
        "lda",
        "slbench_tabular.projections:Discriminant",
        supervised=True,
        scale="global",
        summary="The directions that best separate the classes, one fewer than there are classes",
        width=lambda columns: min(columns, 8),
        cost=lambda rows, columns: 0.005 + 2e-10 * (rows + columns) * columns**2,
    )
    yield slbench.Representation(
        "random-projection",
        "slbench_tabular.projections:RandomProjection",
        scale="global",
        summary="Random orthonormal directions, a control for other ways to narrow: [n=64]",
        width=lambda columns, n=64: min(columns, n),
        cost=lambda rows, columns: 0.005 + 5e-9 * rows * columns,
    )
    yield slbench.Representation(
        "s3m",
        "slbench_tabular.s3m:S3M",
        on="frame",
        supervised=True,
        scale="global",
        candidates=[
            # The standardised columns alone, for tables where nothing does better than a line.
            {"pairs": 0, "cosines": False, "steps": False, "relevance": False},
            *({"pairs": pairs} for pairs in (0, 24, 96, 384)),
        ],
        summary="Cosines, steps at learned thresholds, and their products",
        width=lambda columns, pairs=96: columns + 10 * min(columns, 32) + pairs,
        cost=lambda rows, columns: 0.03 + rows * (2e-5 + 1e-6 * min(columns, 100) + 1e-7 * columns),
    )
    yield slbench.Representation(
        "meta-ridge",
        "slbench_tabular.meta_ridge:MetaRidge",
        supervised=True,
        scale="global",
        summary="A small network trained through a closed-form Ridge solve (R2-D2)",
        width=lambda columns, width=64: columns + width,
        cost=lambda rows, columns: 1.2 + 0.002 * columns,
    )
