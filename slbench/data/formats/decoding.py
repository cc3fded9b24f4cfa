"""A file's bytes as lines of text."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from charset_normalizer import from_bytes

from slbench.data import limits
from slbench.data.formats import ReadOptions
from slbench.errors import InputError

# Among all encodings, Western European text is often taken for Central European or Chinese.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


@dataclass(frozen=True)
class Text:
    utf8: bytes
    notes: list[str]

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8")


def decode(path: Path, options: ReadOptions) -> Text:
    """The text of a file, which may be compressed."""
    content = bytearray()
    with pa.input_stream(path) as stream:
        while block := stream.read(2**24):
            content += block
            limits.check_bytes(len(content), limits.MAX_BYTES)
    if options.encoding:
        return Text(content.decode(options.encoding).removeprefix("\ufeff").encode(), [])
    # However odd its characters look, a file that is valid UTF-8 is UTF-8.
    matches = from_bytes(content, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError("It is not text in a known encoding. Save it as CSV in UTF-8.")
    guessed = match.encoding.startswith("cp")
    notes = [f"Read as Windows-{match.encoding[2:]}. If letters look wrong, save the file as UTF-8."]
    return Text(str(match).encode(), notes if guessed else [])
