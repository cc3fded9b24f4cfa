"""Keeps runs."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from slbench.home import home
from slbench.results.layout import digest, slug

if TYPE_CHECKING:
    from slbench.results.bundle import Bundle

_TIMINGS = {"created": True, "cells": {"__all__": {"seconds": True, "heads": {"__all__": {"seconds"}}}}}


def save_run(bundle: "Bundle") -> Path:
    """Keep a run, unless one that differs only in its timings is kept already. The database reads it later."""
    from slbench.results.bundle import write_bundle

    identity = digest(bundle.manifest.model_dump_json(exclude=_TIMINGS))
    folder = home() / "runs" / f"{slug(bundle.manifest.representation).partition('--')[0]}-{identity[:10]}"
    if not folder.exists():
        with suppress(FileExistsError):
            write_bundle(bundle, folder, replace=False)
    return folder
