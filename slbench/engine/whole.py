"""A tree fitted on one set of rows in this process, and kept to transform others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slbench.engine.features import fit_stage, matrices, stage_input
from slbench.engine.scaling import Scaler
from slbench.engine.spotcheck import checked_output, count
from slbench.plugin.nodes import Node, Scaled, Stage

# The rows of an input. For any other node: its output where that is already known, else None.
Supply = Callable[[Node], Any]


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
