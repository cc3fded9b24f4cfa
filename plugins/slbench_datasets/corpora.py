"""Readers for the text datasets. Each gives the columns `text` and `label`."""

import tarfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import pandas as pd


def labelled_lines(*paths: Path, encoding: str) -> pd.DataFrame:
    """Lines of a label, a space and a text. Of a label `COARSE:fine`, the coarse part is kept."""
    pairs = (line.split(" ", 1) for path in paths for line in _lines(path, encoding))
    return _table((text, label.partition(":")[0]) for label, text in pairs)


def file_per_label(*paths: Path, labels: list[str], encoding: str) -> pd.DataFrame:
    """One file for each label, with a text on each line."""
    return _table(
        (line, label) for path, label in zip(paths, labels, strict=True) for line in _lines(path, encoding)
    )


def folder_per_label(path: Path, *, encoding: str) -> pd.DataFrame:
    """A tar archive with one folder for each label, and a text in each `.txt` file there."""
    texts = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".txt") and (stream := archive.extractfile(member)):
                texts[member.name] = stream.read().decode(encoding)
    return _table((texts[name], PurePosixPath(name).parent.name) for name in sorted(texts))


def _lines(path: Path, encoding: str) -> list[str]:
    # `splitlines` would also break at Latin-1's 0x85, which these files have inside sentences.
    return [line for line in path.read_text(encoding=encoding).split("\n") if line.strip()]


def _table(rows: Iterable[tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame([(text.strip(), label) for text, label in rows], columns=["text", "label"])
