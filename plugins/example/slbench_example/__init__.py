"""One component of each kind."""

from collections.abc import Iterator

import slbench


@slbench.hookimpl
def slbench_representations() -> Iterator[slbench.Representation]:
    yield slbench.Representation(
        "fourier",
        "sklearn.kernel_approximation:RBFSampler",
        candidates={"gamma": [0.01, 0.1, 1.0, 10.0]},
        summary="Random Fourier features",
    )
    yield slbench.Representation(
        "wavelet",
        "slbench_example.wavelet:Pool",
        on="tokens",
        frozen=True,
        scale="global",
        summary="The coarsest Haar wavelets along the tokens",
    )


@slbench.hookimpl
def slbench_heads() -> Iterator[slbench.Head]:
    yield slbench.Head(
        "kernel-ridge",
        linear=False,
        classifier="slbench_example.kernel_ridge:Classifier",
        regressor="slbench_example.kernel_ridge:Regressor",
        candidates={"alpha": [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0]},
        summary="Ridge with an RBF kernel",
    )


@slbench.hookimpl
def slbench_datasets() -> Iterator[slbench.Dataset]:
    yield slbench.Dataset(
        "spirals",
        "slbench_example.spirals:load",
        target="arm",
        synthetic=True,
        summary="Two interlocking spirals",
    )
