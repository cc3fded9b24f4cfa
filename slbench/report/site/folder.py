"""Writes a site into a folder that may hold other things.

A ledger there lists the hash of each file that was written. Only a file that still has it is replaced or removed.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import TypeAdapter

from slbench.bundle.layout import write_text
from slbench.errors import InputError

LEDGER = ".slbench-site.json"

Ledger = dict[str, list[str]]


def write_folder(out: Path, files: Mapping[str, str]) -> None:
    """Write these texts, by relative path, and remove what is left of an earlier site."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and a site is a folder. Name one with --out.")
    old = _read_ledger(out)
    new = {name: [sha256(text.encode()).hexdigest()] for name, text in files.items()}
    ours = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    for name in new:
        if obstacle := _obstacle(out, name, ours[name]):
            raise _in_the_way(obstacle)

    out.mkdir(parents=True, exist_ok=True)
    # Both versions are listed meanwhile, so that an interrupted build can be run again.
    write_text(out / LEDGER, json.dumps(ours))
    for name, text in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_text(out / name, text)
    for name in old.keys() - new.keys():
        if not _obstacle(out, name, ours[name]):
            _remove(out, Path(name))
    write_text(out / LEDGER, json.dumps(new))


def _read_ledger(out: Path) -> Ledger:
    try:
        ledger = TypeAdapter(Ledger).validate_json((out / LEDGER).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise _in_the_way(out / LEDGER) from None
    return {name: own for name, own in ledger.items() if not Path(name).anchor and ".." not in name}


def _obstacle(out: Path, name: str, hashes: list[str]) -> Path | None:
    """Whatever is not ours at this path, or on the way to it."""
    for folder in (out / parent for parent in Path(name).parents[:-1]):
        if folder.is_symlink() or folder.is_file():
            return folder
    path = out / name
    if path.is_file() and not path.is_symlink():
        return None if sha256(path.read_bytes()).hexdigest() in hashes else path
    return path if path.is_symlink() or path.exists() else None


def _remove(out: Path, name: Path) -> None:
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):  # a folder that still holds something stays
        for parent in name.parents[:-1]:
            (out / parent).rmdir()


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way: slbench did not write it, or it has changed since. Move it, or choose another --out."
    )
