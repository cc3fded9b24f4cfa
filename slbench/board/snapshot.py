"""The public board's scores, small enough to ship in the package: its records, then an entry a line.

An entry keeps its bootstrap replicates, so that a user's own entries pair with it, but no predictions.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from slbench.board.database import Row
from slbench.board.records import Records
from slbench.bundle.files import parse_manifest
from slbench.bundle.schema import Manifest


@dataclass(frozen=True)
class PublicEntry:
    entry: str
    bundle: str
    manifest: Manifest
    draws: dict[str, Row]  # by dataset: each side's replicates, as the database holds them


def snapshot_text(records: Records, entries: Iterable[PublicEntry]) -> str:
    return "".join(
        f"{line}\n" for line in (json.dumps(records.model_dump(mode="json")), *map(_line, entries))
    )


def read_snapshot(path: Path) -> tuple[Records, list[PublicEntry]]:
    records, *lines = path.read_bytes().splitlines()
    return Records.model_validate_json(records), [_entry(json.loads(line)) for line in lines]


def _line(entry: PublicEntry) -> str:
    manifest = entry.manifest.model_dump(mode="json")
    for cell in manifest["cells"]:
        cell["diagnostics"] = {}
        for searched in (cell, *cell["heads"].values()):
            if searched["search"]:
                searched["search"]["inner"] = []
    draws = {
        dataset: {side: blob and b64encode(blob).decode() for side, blob in sides.items()}
        for dataset, sides in entry.draws.items()
    }
    line = {"entry": entry.entry, "bundle": entry.bundle, "manifest": manifest, "draws": draws}
    return json.dumps(line, separators=(",", ":"))


def _entry(line: dict) -> PublicEntry:
    draws = {
        dataset: {side: text and b64decode(text) for side, text in sides.items()}
        for dataset, sides in line["draws"].items()
    }
    return PublicEntry(line["entry"], line["bundle"], parse_manifest(json.dumps(line["manifest"])), draws)


def same_entries(first: bytes | str, second: bytes | str) -> bool:
    """Whether two snapshots are equal but for their replicates, whose last bits vary between machines."""

    def content(text: bytes | str) -> list[dict]:
        return [json.loads(line) | {"draws": None} for line in text.splitlines()]

    try:
        return content(first) == content(second)
    except (ValueError, TypeError):
        return False
