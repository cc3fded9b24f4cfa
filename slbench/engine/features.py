"""Fitting a representation. Everything learned is fitted on the training rows of one split."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slbench.cache import Cache, make_key
from slbench.data.splits import Split
from slbench.engine.outputs import Scaler, checked_output, checked_transform, count, take
from slbench.errors import InputError, one_line
from slbench.plugin.nodes import Node, Scaled, Stage, Step, Stored
from slbench.plugin.target import seeded

# Features are kept where reading them back beats making them again. Large ones must have cost far more, so
# that a large table is not stored fifteen times.
_LARGE_BYTES = 32e6
_BYTES_PER_SECOND = {False: 500e6, True: 10e6}

# The rows of an input. For any other node: its output where that is already known, else None.
Supply = Callable[[Node], Any]


@dataclass(frozen=True)
class Labels:
    """The cache key of a dataset's targets, number of classes and splits; and the splits' own key."""

    key: str
    splits_key: str


@dataclass(frozen=True, eq=False)
class Features:
    """`seconds` is by stage, so that a stage that serves several blocks or heads is counted once."""

    train: Any
    held_out: Any
    seconds: dict[str, float] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Chunk:
    rows: Any
    seconds: dict[str, float] = field(default_factory=dict)


def tree_key(node: Node, labels: Labels) -> str:
    """All that decides a tree's features, apart from the split."""
    if isinstance(node, Stage):
        labelled = node.step.supervised or "diagnostics" in node.step.methods
        rows = labels.key if labelled else labels.splits_key
        return make_key(node.step.identity, rows, tree_key(node.source, labels))
    if isinstance(node, Scaled):
        return make_key(node.rules, labels.splits_key, [tree_key(block, labels) for block in node.blocks])
    assert isinstance(node, Stored)
    return make_key(node.chunks, node.places)


def fit_stage(step: Step, train: Any, y: np.ndarray) -> tuple[Any, Any]:
    """A new transformer, fitted, and what it makes of its training rows. Only a supervised one sees labels."""

    def fit() -> tuple[Any, Any]:
        transformer, arguments = step.build(), (train, y.copy()) if step.supervised else (train,)
        if step.frozen:
            return transformer, transformer.transform(train)
        if hasattr(transformer, "fit_transform"):
            return transformer, transformer.fit_transform(*arguments)
        transformer.fit(*arguments)
        return transformer, transformer.transform(train)

    transformer, output = seeded(fit)
    return transformer, checked_output(output, count(train), step.name)


def stage_input(source: Node, rows: Any) -> Any:
    """Scaled features reach a stage in float64: kernel maps and whitening turn float32's rounding into noise."""
    return rows.astype(np.float64) if isinstance(source, Scaled) else rows


def matrices(node: Scaled, outputs: list[Any]) -> list[np.ndarray]:
    """The blocks' outputs, which must be matrices by now: tokens have to be pooled first."""
    for block, output in zip(node.blocks, outputs, strict=True):
        stage = block.origin if isinstance(block, Stored) else block
        if isinstance(stage, Stage) and isinstance(output, list):
            raise InputError(
                f"{stage.step.name} gives a matrix for each row, and a head needs a vector. "
                "Name a representation that pools it."
            )
    return outputs


class FeatureMaker:
    """`load` is called before each stage is fitted, so that importing it is not part of its cost."""

    def __init__(self, cache: Cache, labels: Labels, split: Split, load: Callable[[Step], None]) -> None:
        self.cache, self.labels, self.split, self.load = cache, labels, split, load
        self.y, self.classes, self.splits = cache[labels.key]
        self.train, self.held_out = self.splits.training(split), self.splits.held_out(split)

    def make(self, node: Node) -> Features:
        if isinstance(node, Stage):
            return self._stage(node)
        if isinstance(node, Scaled):
            return self._scaled(node)
        assert isinstance(node, Stored)
        return self._stored(node)

    def _scaled(self, node: Scaled) -> Features:
        blocks = [self.make(block) for block in node.blocks]
        train = matrices(node, [block.train for block in blocks])
        scaler = Scaler.fit(train, node.rules)
        return Features(
            scaler.transform(train),
            scaler.transform(matrices(node, [block.held_out for block in blocks])),
            {stage: seconds for block in blocks for stage, seconds in block.seconds.items()},
            {name: figure for block in blocks for name, figure in block.diagnostics.items()},
        )

    def _stage(self, node: Stage) -> Features:
        key = make_key("features", tree_key(node, self.labels), self.split.train, self.split.held_out)
        if (kept := self.cache.get(key)) is not None:
            return kept
        source, y = self.make(node.source), self.y[self.train]
        self.load(node.step)
        began = time.process_time()
        given = stage_input(node.source, source.train)
        transformer, train = fit_stage(node.step, given, y)
        held_out = checked_transform(node.step, transformer, stage_input(node.source, source.held_out))
        seconds = time.process_time() - began
        features = Features(train, held_out, source.seconds | {key: seconds}, source.diagnostics)
        if "diagnostics" in node.step.methods and self.split == self.splits.outer[0].split:
            figures = _diagnose(node.step, transformer, given, y)
            features = replace(features, diagnostics=source.diagnostics | figures)
        size = _size(train) + _size(held_out)
        if size < (time.process_time() - began) * _BYTES_PER_SECOND[size > _LARGE_BYTES]:
            self.cache[key] = features
        return features

    def _stored(self, node: Stored) -> Features:
        both = gather(self.cache, node, np.concatenate([self.train, self.held_out]))
        cut = len(self.train)
        if not hasattr(both.rows, "iloc"):
            return Features(both.rows[:cut], both.rows[cut:], both.seconds)
        # Numbered afresh, since a row's place in a sorted file would give its label away.
        parts = [both.rows.iloc[:cut], both.rows.iloc[cut:]]
        train, held_out = (part if part.attrs else part.reset_index(drop=True) for part in parts)
        for name in train.select_dtypes("category"):  # the levels of held-out rows are unknown in training
            known = train[name].cat.remove_unused_categories().cat.categories
            new = held_out[name].cat.categories.difference(known)
            if len(new):
                train[name] = train[name].cat.set_categories(known)
                held_out[name] = held_out[name].cat.set_categories(known.append(new))
        return Features(train, held_out, both.seconds)


def gather(cache: Cache, node: Stored, rows: np.ndarray) -> Chunk:
    """A copy of these rows of a dataset, from the chunks that hold them."""
    if node.places is None:
        whole: Chunk = cache[node.chunks[0]]
        return Chunk(take(whole.rows, rows), whole.seconds)
    homes, positions = cache[node.places][:, rows]
    gathered: Any = None
    seconds: dict[str, float] = {}
    for index, key in enumerate(node.chunks):
        chunk: Chunk = cache[key]
        ragged = isinstance(chunk.rows, list)
        if gathered is None:
            shape = len(rows) if ragged else (len(rows), chunk.rows.shape[1])
            gathered = np.empty(shape, object if ragged else chunk.rows.dtype)
        wanted = np.flatnonzero(homes == index)
        found = take(chunk.rows, positions[wanted])
        gathered[wanted] = np.fromiter(found, object, len(found)) if ragged else found
        for stage, spent in chunk.seconds.items():
            seconds[stage] = seconds.get(stage, 0.0) + spent
    return Chunk(gathered.tolist() if gathered.dtype == object else gathered, seconds)


def _diagnose(step: Step, transformer: Any, train: Any, y: np.ndarray) -> dict[str, Any]:
    try:
        return {f"{step.name}: {name}": figure for name, figure in transformer.diagnostics(train, y).items()}
    except Exception as error:  # figures are a courtesy; the scores stand without them
        return {f"{step.name}: diagnostics failed": one_line(error)}


def _size(output: Any) -> int:
    return sum(row.nbytes for row in output) if isinstance(output, list) else output.nbytes


@dataclass(frozen=True, eq=False)
class Fitted:
    node: Node
    state: Any = None
    sources: tuple["Fitted", ...] = ()

    def transform(self, supply: Supply) -> Any:
        if (known := supply(self.node)) is not None:
            return known
        inputs = [source.transform(supply) for source in self.sources]
        if isinstance(self.node, Scaled):
            return self.state.transform(matrices(self.node, inputs))
        assert isinstance(self.node, Stage)
        rows = stage_input(self.node.source, inputs[0])
        return checked_output(self.state.transform(rows), count(rows), self.node.step.name)


def fit_tree(node: Node, supply: Supply, y: np.ndarray) -> tuple[Fitted, Any]:
    """The fitted tree, and the features of the rows that it was fitted on."""
    if (known := supply(node)) is not None:
        return _frozen(node), known
    if isinstance(node, Stage):
        source, rows = fit_tree(node.source, supply, y)
        transformer, output = fit_stage(node.step, stage_input(node.source, rows), y)
        return Fitted(node, transformer, (source,)), output
    assert isinstance(node, Scaled)
    sources, outputs = zip(*(fit_tree(block, supply, y) for block in node.blocks), strict=True)
    blocks = matrices(node, list(outputs))
    scaler = Scaler.fit(blocks, node.rules)
    return Fitted(node, scaler, sources), scaler.transform(blocks)


def _frozen(node: Node) -> Fitted:
    return (
        Fitted(node, node.step.build(), (_frozen(node.source),)) if isinstance(node, Stage) else Fitted(node)
    )
