"""A bundle: a folder that holds `bundle.json` and a Parquet file of predictions for each cell."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from slbench.bundle.layout import MANIFEST, cell_file, check_replaceable, visible, write_text
from slbench.bundle.parquet import read_predictions, write_predictions
from slbench.bundle.schema import FORMAT, Manifest
from slbench.errors import InputError, one_line
from slbench.files import replacing_folder
from slbench.stats.predictions import Predictions

MAX_MANIFEST_BYTES = 8 << 20
MAX_BYTES = 512 << 20
MAX_VALUES = 100_000_000


@dataclass(frozen=True, eq=False)
class Bundle:
    """A manifest, and predictions by dataset name. A cell whose representation failed may have none."""

    manifest: Manifest
    predictions: Mapping[str, Predictions]


def write_manifest(manifest: Manifest, folder: Path) -> None:
    write_text(folder / MANIFEST, manifest.model_dump_json() + "\n")


def write_bundle(bundle: Bundle, folder: Path, replace: bool = True) -> None:
    """Write the whole bundle or none of it. Without `replace`, a folder in the way raises FileExistsError."""
    check_replaceable(folder)
    with replacing_folder(folder, replace) as draft:
        for position, cell in enumerate(bundle.manifest.cells):
            if cell.dataset in bundle.predictions:
                write_predictions(bundle.predictions[cell.dataset], draft / cell_file(position))
        write_manifest(bundle.manifest, draft)


def read_bundle(folder: Path) -> Bundle:
    """Read a bundle that anyone may have written."""
    return with_predictions(read_manifest(folder), folder)


def read_manifest(folder: Path) -> Manifest:
    files = _files(folder)
    if files[MANIFEST].stat().st_size > MAX_MANIFEST_BYTES:
        raise InputError(f"{MANIFEST} is over the limit of {MAX_MANIFEST_BYTES >> 20} MB.")
    manifest = parse_manifest(_content(folder / MANIFEST))
    if strangers := files.keys() - {MANIFEST, *map(cell_file, range(len(manifest.cells)))}:
        raise InputError(f'"{min(strangers)}" is no part of the bundle. Remove it.')
    return manifest


def with_predictions(manifest: Manifest, folder: Path) -> Bundle:
    """The rest of the bundle whose manifest `read_manifest` gave."""
    predictions, room = {}, MAX_VALUES
    for position, cell in enumerate(manifest.cells):
        if (path := folder / cell_file(position)).exists():
            predictions[cell.dataset], values = read_predictions(path, cell, room)
            room -= values
    return Bundle(manifest, predictions)


def parse_manifest(content: bytes | str) -> Manifest:
    try:
        return Manifest.model_validate_json(content, strict=True)
    except ValidationError as error:
        faults = error.errors(include_url=False)
    for fault in faults:
        if fault["loc"] == ("format",) and isinstance(fault["input"], int) and fault["input"] > FORMAT:
            raise InputError(
                f"The bundle has format {fault['input']}, and this slbench reads up to {FORMAT}. "
                "Upgrade slbench."
            )
    place = ".".join(map(str, faults[0]["loc"]))
    raise InputError(one_line(InputError(f"{MANIFEST}: {place}{': ' * bool(place)}{faults[0]['msg']}")))


def content_hash(folder: Path) -> str:
    """SHA-256 over the names and contents of a bundle's files."""
    hashes = {name: hashlib.sha256(_content(folder / name)).hexdigest() for name in _files(folder)}
    return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()


def _content(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path.name}: {error.strerror}.") from error
    # Git may change the line ending at checkout.
    return content.rstrip(b"\r\n") if path.name == MANIFEST else content


def _files(folder: Path) -> dict[str, os.DirEntry[str]]:
    if folder.is_symlink():
        raise InputError("The bundle's folder is a symbolic link. Put the folder itself there.")
    files = {item.name: item for item in visible(folder)}
    if MANIFEST not in files:
        raise InputError(f"There is no {MANIFEST} in {folder}.")
    for name, item in files.items():
        if not item.is_file(follow_symlinks=False):
            raise InputError(f'"{name}" is a link or a folder, and a bundle holds plain files only.')
    if sum(item.stat().st_size for item in files.values()) > MAX_BYTES:
        raise InputError(f"The bundle is over the limit of {MAX_BYTES >> 20} MB.")
    return files
