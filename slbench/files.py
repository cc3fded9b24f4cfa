"""Writing a file whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, with the same suffixes, which takes its place if nothing is raised."""
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
