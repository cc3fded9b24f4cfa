"""A folder of values by key: atomic to write, memory-mapped to read, checksummed, and capped in size."""

import hashlib
import json
import mmap
import os
import pickle
import re
import struct
import time
import uuid
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slbench.errors import DiskError, InputError
from slbench.files import DRAFT_PREFIX, home, replacing

# Raise this with any change to the engine that can change a cached value.
ENGINE_VERSION = 2
DEFAULT_GIGABYTES = 10.0

_ALIGNMENT = 64
_FOOTER = struct.Struct("<QQI")  # where the table of parts starts, how many parts, and the CRC of all before
_ONCE = re.compile(r"once-[0-9a-f]{32}")
_ABANDONED_SECONDS = 24 * 3600


def single_use() -> str:
    """Stands in for the hash of code that has no source. Keys made from it are never found by another run."""
    return f"once-{uuid.uuid4().hex}"


def make_key(*ingredients: Any) -> str:
    """The key for a value that these JSON values decide."""
    text = json.dumps([ENGINE_VERSION, *ingredients], sort_keys=True)
    digest = hashlib.sha256(text.encode()).hexdigest()[:40]
    once = _ONCE.search(text)
    return f"{once.group()}.{digest}" if once else digest


class Absent(KeyError):
    """The cache has no sound entry under a key."""


@dataclass(frozen=True)
class Usage:
    entries: int
    size: int


class Cache:
    """Values are pickles whose arrays lie apart, so that workers share them through the page cache."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home() / "cache"
        self._sound: set[tuple[str, int, int]] = set()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Cache, (self.folder,)

    def __contains__(self, key: str) -> bool:
        return self.read_bytes(key) is not None

    def __getitem__(self, key: str) -> Any:
        """The value, with arrays that are private to the caller: writing to them changes no file."""
        view = self.read_bytes(key)
        if view is None:
            raise Absent(key)
        table, count, _ = _FOOTER.unpack(view[-_FOOTER.size :])
        spans = struct.iter_unpack("<QQ", view[table : table + 16 * count])
        head, *buffers = (view[start : start + size] for start, size in spans)
        return pickle.loads(head, buffers=buffers)

    def __setitem__(self, key: str, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        head = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self.write_bytes(key, _lay_out([memoryview(head), *(buffer.raw() for buffer in buffers)]))

    def get(self, key: str) -> Any:
        try:
            return self[key]
        except Absent:
            return None

    def read_bytes(self, key: str) -> memoryview | None:
        """An entry's file, or None where it is absent or damaged."""
        path = self.folder / key
        try:
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        except (FileNotFoundError, ValueError):  # an empty file can't be mapped
            return None
        identity = (key, status.st_ino, status.st_size)
        if identity not in self._sound:
            if len(view) < _FOOTER.size or zlib.crc32(view[:-4]) != int.from_bytes(view[-4:], "little"):
                return None
            self._sound.add(identity)
        with suppress(OSError):
            os.utime(path)  # pruning goes by last use
        return view

    def write_bytes(self, key: str, pieces: Iterable[bytes | memoryview]) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self.folder / key) as draft, draft.open("wb") as file:
                file.writelines(pieces)
        except OSError as error:
            if key not in self:  # Windows can't replace a file that another worker has written and mapped
                raise DiskError(
                    f"Can't write to {self.folder}: {error.strerror}. Free some space (slbench cache prune) "
                    "or set SLBENCH_HOME, then run again to resume."
                ) from error

    def usage(self) -> Usage:
        sizes = [status.st_size for _, status in self._files()]
        return Usage(len(sizes), sum(sizes))

    def prune(self, limit: int | None = None, keep: Collection[str] = ()) -> Usage:
        """Remove what was used longest ago until `limit` bytes remain. Returns what was removed."""
        files = sorted(self._files(), key=lambda file: file[1].st_mtime)
        excess = sum(status.st_size for _, status in files) - (size_limit() if limit is None else limit)
        entries = size = 0
        for path, status in files:
            writing = path.name.startswith(DRAFT_PREFIX)
            abandoned = "." in path.name and time.time() - status.st_mtime > _ABANDONED_SECONDS
            if abandoned or (size < excess and not writing and path.name not in keep):
                with suppress(OSError):
                    path.unlink()
                    entries, size = entries + 1, size + status.st_size
        return Usage(entries, size)

    def forget(self, token: str) -> None:
        """Remove the entries whose keys were made from this `single_use` token."""
        for path in self.folder.glob(f"{token}.*"):
            with suppress(OSError):
                path.unlink()

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                yield path, path.stat()


def size_limit() -> int:
    """The cap in bytes, from `SLBENCH_CACHE_GB`."""
    named = os.environ.get("SLBENCH_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        return int(float(named) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f'SLBENCH_CACHE_GB is "{named}"; it must be a number of gigabytes.') from None


def _lay_out(parts: list[memoryview]) -> Iterator[bytes | memoryview]:
    pieces: list[bytes | memoryview] = []
    table, position = b"", 0
    for part in parts:
        padding = bytes(-len(part) % _ALIGNMENT)
        pieces += [part, padding]
        table += struct.pack("<QQ", position, len(part))
        position += len(part) + len(padding)
    checksum = 0
    for piece in (*pieces, table, struct.pack("<QQ", position, len(parts))):
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield struct.pack("<I", checksum)
