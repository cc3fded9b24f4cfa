"""Putting a dataset where workers can read it, and laying frozen stages over its chunks."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slbench.cache import Cache, make_key
from slbench.data.dataset import Data
from slbench.data.fingerprint import array_fingerprint, frame_fingerprint, texts_fingerprint
from slbench.data.splits import Splits
from slbench.engine.features import Chunk, Labels
from slbench.errors import InputError
from slbench.plugin.nodes import Input, Node, Scaled, Stage, Stored

# Small enough to keep every worker busy to the end, and few enough to be mapped at once.
_CHUNK_CHARACTERS = 24_000
_MOST_CHUNKS = 200
_SPREAD_TEXTS = 32


class Staging:
    """A dataset's inputs under keys made from their content, written to the cache only when a task needs them."""

    def __init__(self, data: Data, cache: Cache) -> None:
        self.data, self.cache = data, cache
        self._values: dict[str, Any] = {}

    def labels(self, splits: Splits) -> Labels:
        y, classes, splits_key = self.data.y, len(self.data.classes), splits.key
        key = make_key(splits_key, array_fingerprint(y), classes)
        return Labels(self._hold(key, (y, classes, splits)), splits_key)

    def lower(self, node: Any, wanted_by: str = "") -> Any:
        """The tree with its inputs, and the frozen stages directly on them, replaced by their cache entries."""
        if isinstance(node, Input):
            return self._input(node.kind, wanted_by)
        if isinstance(node, Scaled):
            return replace(node, blocks=tuple(map(self.lower, node.blocks)))
        stage = Stage(node.step, self.lower(node.source, wanted_by or node.step.name))
        if not (stage.step.frozen and isinstance(stage.source, Stored)):
            return stage
        chunks = tuple(make_key(stage.step.identity, chunk) for chunk in stage.source.chunks)
        return Stored(chunks, stage.source.places, origin=stage)

    def rows_of(self, node: Input) -> Any:
        """An input as a stage receives it."""
        data = self.data
        if node.kind == "texts":
            return [] if data.texts is None else data.texts.tolist()
        if node.kind == "frame":
            frame = data.frame.reset_index(drop=True)
            frame.attrs = {}  # only the `source` input has attrs, and with them it keeps its index
            return frame
        return source_rows(data)

    def write(self, keys: list[str]) -> None:
        """Make sure that those of the keys which are inputs are in the cache."""
        for key in keys:
            if key in self._values and key not in self.cache:
                self.cache[key] = self._values[key]

    def _input(self, kind: str, wanted_by: str) -> Node:
        if kind == "texts" and self.data.texts is None:
            raise InputError(
                f"{wanted_by} needs text, and {self.data.name} has none. Name a column with --text."
            )
        if kind == "frame" and self.data.frame.columns.empty:
            hint = "The target, --time, --group and --drop are not inputs"
            hint = hint if self.data.texts is None else "For text, chain it after an encoder"
            raise InputError(f"{wanted_by} needs a table's columns, and {self.data.name} has none. {hint}.")
        return getattr(self, f"_{kind}")

    @cached_property
    def _frame(self) -> Stored:
        frame = self.rows_of(Input("frame"))
        key = make_key("frame", frame_fingerprint(frame), list(frame.columns), list(map(str, frame.dtypes)))
        return Stored((self._hold(key, Chunk(frame)),))

    @cached_property
    def _source(self) -> Stored:
        source = self.rows_of(Input("source"))
        content = [
            frame_fingerprint(source),
            list(source.columns),
            array_fingerprint(source.index.to_numpy(np.int64)),
        ]
        return Stored((self._hold(make_key("source", content, source.attrs), Chunk(source)),))

    @cached_property
    def _texts(self) -> Stored:
        """Each distinct text once, with those of like length together, so that little is spent on padding.

        The first chunk is of all lengths: it is the one that is spot-checked.
        """
        texts = self.rows_of(Input("texts"))
        distinct = sorted(set(texts), key=lambda text: (-len(text), text))
        stride = -(-len(distinct) // _SPREAD_TEXTS)
        chunks = [distinct[stride // 2 :: stride]]
        del distinct[stride // 2 :: stride]
        size = max(_CHUNK_CHARACTERS, sum(map(_weight, distinct)) // _MOST_CHUNKS)
        filled = size
        for text in distinct:
            if filled >= size:
                chunks.append([])
                filled = 0
            chunks[-1].append(text)
            filled += _weight(text)
        place = {text: (home, at) for home, chunk in enumerate(chunks) for at, text in enumerate(chunk)}
        places = np.array([place[text] for text in texts], np.int32).T.copy()
        keys = [self._hold(make_key("texts", texts_fingerprint(chunk)), Chunk(chunk)) for chunk in chunks]
        return Stored(tuple(keys), self._hold(make_key("places", array_fingerprint(places)), places))

    def _hold(self, key: str, value: Any) -> str:
        self._values[key] = value
        return key


def source_rows(data: Data) -> pd.DataFrame:
    source = data.vectors.copy(deep=False)
    source.attrs = {"rows": data.source_rows}
    return source


def _weight(text: str) -> int:
    """Roughly what a text costs an encoder, which cuts long ones short."""
    return min(len(text), 600) + 10
