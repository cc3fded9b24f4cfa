"""A file's bytes as lines of text."""

import codecs
import io
import math
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from slbench.errors import InputError
from slbench.tables import limits
from slbench.tables.formats import ReadOptions
from slbench.wording import shown

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_WINDOWS = {"cp1252": "Windows-1252", "cp1251": "Windows-1251"}
# What spreadsheets and databases write. Each rarer one would be a further chance to mistake a few words.
_RIVALS = [
    *("cp1250", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "iso8859-2", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949", "mac-roman", "cp850", "cp866"),
]
# Words with letters beyond ASCII, and the rest of their cell.
# A lone sign, as in £5 or 20°, says nothing of the language.
_FOREIGN_WORDS = re.compile(
    rb"[^,;\0-\x1f]{0,30}(?:[\x80-\xff]{2}|[\x80-\xff][A-Za-z]{2}|[A-Za-z][\x80-\xff][A-Za-z]|[A-Za-z]{2}[\x80-\xff])"
    rb"[^,;\0-\x1f]*"
)
_HELD_UNCOUNTED = 2**28  # bytes that are kept in memory before the file's full size is known
_BYTES_PER_CELL, _BYTES_PER_ROW = 8, 64


@dataclass(frozen=True)
class Text:
    utf8: bytes
    notes: list[str]

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8")


def decode(path: Path, options: ReadOptions) -> Text:
    """The text of a file, which may be compressed."""
    content = _content(path, options)
    encoding = options.encoding or (_encoding if options.version >= 2 else _encoding_in_version_1)(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f'No encoding "{shown(encoding)}". Give --encoding a name like cp1250.') from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} is not text in {encoding}. Name its encoding with --encoding."
        ) from None
    if options.encoding or encoding not in _WINDOWS:
        return Text(text.encode(), [])
    return Text(text.encode(), [f"Read as {_WINDOWS[encoding]}. If letters look wrong, pass --encoding."])


def _content(path: Path, options: ReadOptions) -> bytes:
    if (compression := COMPRESSIONS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    # A large file is measured before it is held, so that refusing it takes no memory.
    blocks, size, parsed = [], 0, 0
    with pa.input_stream(path, compression) as stream:
        while block := stream.read(2**22):
            size += len(block)
            limits.check_bytes(size, limits.MAX_BYTES)
            parsed += _BYTES_PER_CELL * sum(map(block.count, b",;|\t")) + _BYTES_PER_ROW * block.count(b"\n")
            limits.check_growth(max(size, parsed), options.room)
            if size <= _HELD_UNCOUNTED:
                blocks.append(block)
    if size <= _HELD_UNCOUNTED:
        return b"".join(blocks)
    with pa.input_stream(path, compression) as stream:
        return stream.read(size)


def _encoding(content: bytes) -> str:
    """Unicode, or one of two Windows encodings if no other fits the words much better."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-32" if content.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    if content[:40].count(0) > 10:
        raise InputError("It is not text, or is UTF-16 without a byte-order mark. Try --encoding utf-16-le.")
    # Text with a few broken characters is still UTF-8, and decoding it names their line.
    if content.isascii() or _is_mostly_utf8(content):
        return "utf-8"
    import chardet

    lines = islice((line for line in io.BytesIO(content) if not line.isascii()), 2000)
    words = list(dict.fromkeys(word for line in lines for word in _FOREIGN_WORDS.findall(line[:10_000])))
    if not words:
        return "cp1252"
    guesses = chardet.detect_all(
        b" %b " % b" ".join(words),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=[*_WINDOWS, *_RIVALS],
    )
    fit, best = {guess["encoding"]: guess["confidence"] for guess in guesses}, guesses[0]["encoding"]
    for encoding in _WINDOWS:
        alike = best and all(
            word.decode(encoding, "replace") == word.decode(best, "replace") for word in words
        )
        if alike or fit.get(encoding, 0) > 2 / 3 * fit[best]:
            return encoding
    if best is None:
        raise InputError("It is not text in a known encoding. Name one with --encoding.")
    word = min(words, key=lambda word: word.decode(best, "replace") == word.decode("cp1252", "replace"))
    as_best, as_western = (shown(word.decode(encoding, "replace"), 40) for encoding in (best, "cp1252"))
    raise InputError(
        f'It is not text in UTF-8. Name its encoding: --encoding {best} gives "{as_best}", '
        f'and --encoding cp1252 gives "{as_western}".'
    )


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    broken = text.count("\ufffd") - content.count("\ufffd".encode())
    # Other encodings make a valid character of UTF-8 now and then, by chance.
    return not broken or len(text) - len(text.encode("ascii", "ignore")) > 5 * broken


def _encoding_in_version_1(content: bytes) -> str:
    """Any other encoding is taken for one of these four."""
    from charset_normalizer import from_bytes

    known = ["utf_8", "utf_16", *_WINDOWS]
    matches = from_bytes(content, threshold=math.inf, cp_isolation=known, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=lambda name: name != "utf_8", default="utf_8")
