"""Texts, the one kind of input that the harness declares itself."""

import random
from pathlib import Path
from typing import Any

from slbench.plugin.components import InputKind

_WORDS = (
    "the a film plot cast was is not very rather dull slow warm funny sharp long and but although "
    "story music ending scenes moving tired clever flat"
)


def _read(columns: Any, _: Path) -> list[str]:
    """One string for each row: its filled cells, a line each."""
    texts, *others = (column.fillna("") for _, column in columns.items())
    for more in others:
        texts = (texts + "\n" + more).where((texts != "") & (more != ""), texts + more)
    return texts.tolist()


def folded(text: str) -> str:
    """Without case and spacing."""
    return "".join(text.casefold().split())


def _sample(rows: int) -> list[str]:
    """Of many lengths."""
    chance = random.Random(0)
    return [
        " ".join(chance.choices(_WORDS.split(), k=1 + row % 24)) for row in chance.sample(range(rows), rows)
    ]


TEXTS = InputKind(
    "texts",
    option="text",
    read=_read,
    content=lambda text: text.encode("utf-8", "surrogatepass"),
    size=len,
    sample=_sample,
    reference="sentence",
    duplicate_key=folded,
    summary="text for an encoder",
)
