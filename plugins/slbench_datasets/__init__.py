"""Public datasets pinned by checksum, small ones that need no download, and OpenML."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files

import slbench


@slbench.hookimpl
def slbench_datasets() -> Iterator[slbench.Dataset]:
    catalogue = files("slbench_registry").joinpath("datasets.toml").read_text(encoding="utf-8")
    for name, fields in tomllib.loads(catalogue).items():
        pinned = tuple(slbench.File(**file) for file in fields.pop("files", ()))
        yield slbench.Dataset(name, files=pinned, **fields)
