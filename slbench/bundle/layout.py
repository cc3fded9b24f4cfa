"""Names of files and folders. Light to import, unlike the code that reads them."""

import hashlib
import os
import re
from pathlib import Path

from slbench.errors import InputError
from slbench.files import replacing

MANIFEST = "bundle.json"

_PLAIN = re.compile(r"[a-z0-9][a-z0-9_+@-]{0,59}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_WINDOWS_LITTER = ("Thumbs.db", "desktop.ini")


def cell_file(position: int) -> str:
    """Numbered, so that no name in a bundle ever becomes a path."""
    return f"cell-{position:02d}.parquet"


def slug(name: str) -> str:
    """A folder name that is safe on every disk. A name that had to change gains a hash, to stay distinct.

    >>> slug("sentence+dct"), slug("dct[k=16]"), slug("DCT[k=16]")
    ('sentence+dct', 'dct-k-16--c1f55c7699', 'dct-k-16--370b79bb7d')
    """
    if _PLAIN.fullmatch(name) and "--" not in name and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    words = "-".join(re.findall(r"[a-z0-9_+@]+", name.lower()))[:48].strip("-_+@") or "entry"
    return f"{words}--{digest(name)[:10]}"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def visible(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name, without what file managers and unfinished writes leave behind."""
    try:
        with os.scandir(folder) as found:
            kept = [item for item in found if item.name[0] != "." and item.name not in _WINDOWS_LITTER]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(kept, key=lambda item: item.name)


def check_replaceable(folder: Path) -> None:
    """Only a bundle may be overwritten by one."""
    if visible(folder) and not (folder / MANIFEST).exists():
        raise InputError(f"{folder} holds something other than a bundle. Move it away first.")


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, with the same bytes on every system."""
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def stamp(path: Path) -> str:
    """Changes when a file, or a file in a folder, does. Links are not followed."""
    try:
        if path.is_dir() and not path.is_symlink():
            stats = [(item.name, item.stat(follow_symlinks=False)) for item in visible(path)]
        else:
            stats = [(path.name, path.lstat() if path.is_dir() else path.stat())]
    except OSError as error:
        return f"unreadable: {error.errno}"
    return digest([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])
