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
