"""One reader for each kind of file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """What every reader is told. `read_table` explains each."""

    version: int
    encoding: str | None
    no_header: bool
    plain: bool
    as_text: bool
