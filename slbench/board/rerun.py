"""Running a submission again: what may be run, and how far the new scores lie from the submitted ones."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from slbench.board.rows import cell_conditions
from slbench.bundle.schema import Cell, Manifest
from slbench.errors import InputError
from slbench.plugin.spec import parse, parts

_IMPORT = re.compile(r":\s*\w")


def extra_heads(manifest: Manifest) -> list[str]:
    return list(
        dict.fromkeys(name for cell in manifest.cells for name, head in cell.heads.items() if head.extra)
    )


def check_rerunnable(manifest: Manifest) -> None:
    """Refuse a submission that names code or files, so that a rerun uses only what is installed."""
    for spec in (manifest.representation, *extra_heads(manifest)):
        for part in parts(parse(spec)):
            if ":" in part.name:
                raise InputError(f"{part.name} is unpackaged code. Only installed plugins are rerun.")
            for text in _texts(part.params):
                # os.path.exists, unlike Path's, takes any text.
                if _IMPORT.search(text) or os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
                    raise InputError(f'"{text}" names code or a file. Only installed plugins are rerun.')


def _texts(value: Any) -> Iterator[str]:
    """Every text in a parameter's value, which may itself be a spec."""
    if isinstance(value, str):
        yield value
        with suppress(InputError):
            yield from _texts([part.params for part in parts(parse(value))])
    elif isinstance(value, dict | list | tuple | set):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def largest_difference(submitted: Manifest, rerun: Manifest) -> tuple[float, str]:
    """The most that any head's mean score moved on any dataset, and where."""
    if rerun.supervised != submitted.supervised:
        raise InputError("The installed plugin and the submission differ on whether it is supervised.")
    cells = {cell_conditions(cell): cell for cell in rerun.cells}
    differences = []
    for cell in submitted.cells:
        if (again := cells.get(cell_conditions(cell))) is None:
            raise InputError(f"{cell.dataset}: the rerun's data, folds or metric are not the submission's.")
        if _made_of(again) != _made_of(cell):
            raise InputError(f"{cell.dataset}: the rerun's stages or encoder are not the submission's.")
        for name, head in cell.heads.items():
            if head.mean is None:
                continue
            other = again.heads.get(name)
            if other is None or other.mean is None:
                cause = again.error or (other and other.error) or "it was not run"
                raise InputError(f"{cell.dataset}: the rerun has no score for {name}: {cause}")
            differences.append((abs(other.mean - head.mean), f"{name} on {cell.dataset}"))
    return max(differences)


def _made_of(cell: Cell) -> set[tuple[str, object]]:
    """The frozen stages and their models. Fitted ones may differ, where a close search goes another way."""
    return {(stage.name, str(stage.provenance.get("model"))) for stage in cell.stages if stage.frozen}
