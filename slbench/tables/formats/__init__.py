"""One reader for each kind of file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """What every reader is told: the keywords of `read_table`, and the bytes that the file may grow to."""

    version: int
    encoding: str | None
    no_header: bool
    plain: bool
    as_text: bool
    room: float
