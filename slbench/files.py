"""Where slbench keeps its files, and writing a file or a folder whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path

DRAFT_PREFIX = ".draft-"
_OLD_PREFIX = ".old-"


def home() -> Path:
    """`SLBENCH_HOME`, or the platform's folder for application data. It may not exist yet."""
    named = os.environ.get("SLBENCH_HOME")
    return Path(named).expanduser().absolute() if named else user_data_path("slbench", appauthor=False)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, with the same suffixes, which takes its place if nothing is raised."""
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, replace: bool = True) -> Iterator[Path]:
    """As `replacing`. Without `replace`, a folder in the way raises FileExistsError.

    Replacing a folder takes two renames. After a kill between them, `finish_replacing` makes the second.
    """
    tag = f"{uuid.uuid4().hex[:12]}-{folder.name}"
    draft, old = folder.with_name(DRAFT_PREFIX + tag), folder.with_name(_OLD_PREFIX + tag)
    draft.mkdir(parents=True)
    try:
        yield draft
        if replace and folder.exists():
            folder.rename(old)
            with suppress(FileNotFoundError):  # a reader has just finished it
                draft.rename(folder)
        else:
            draft.rename(folder)
    except BaseException as error:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        if isinstance(error, OSError) and not replace and folder.exists():
            raise FileExistsError(folder) from error
        raise
    shutil.rmtree(old, ignore_errors=True)


def finish_replacing(parent: Path) -> None:
    """Complete what was killed in `replacing_folder`. A draft is whole once the old folder has made way for it."""
    for old in sorted(parent.glob(f"{_OLD_PREFIX}*-?*")):
        tag = old.name.removeprefix(_OLD_PREFIX)
        with suppress(OSError):  # it is finished already
            (parent / (DRAFT_PREFIX + tag)).rename(parent / tag.partition("-")[2])
            shutil.rmtree(old)
