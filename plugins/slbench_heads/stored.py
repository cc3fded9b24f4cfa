"""Readers for what 0.2.0's saved models hold of classes that this package no longer has."""

from typing import Any

import numpy as np

from slbench_heads.base import probabilities


class StoredTrees:
    """The boosted trees of an `hgb` head that 0.2.0 saved. It predicts, and is never fitted.

    Attributes:
        classes: Their number, or 0 for regression.
        stages: The (leaves, rounds) of each candidate.
        start: Each output's value before the first round.
        edges: For each column, the upper edges of all its bins but the last.
        runs: By number of leaves, a list of rounds. A round has a tree for each output, as an array of nodes.
    """

    classes: int
    stages: list[tuple[int, int]]
    start: np.ndarray
    edges: list[np.ndarray]
    runs: dict[int, list[list[np.ndarray]]]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if bins := vars(self).pop("bins", None):
            # 0.2.0 stored the arrays inside scikit-learn's objects. Saved again, they stand alone.
            self.edges = bins.bin_thresholds_
            self.runs = {
                leaves: [[tree.nodes for tree in trees] for trees in run]
                for leaves, run in state["runs"].items()
            }

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        binned = np.array([np.searchsorted(*pair) for pair in zip(self.edges, X.T, strict=True)], np.uint8)
        outputs = []
        for leaves, rounds in self.stages:
            total = np.tile(self.start, (len(X), 1))
            for trees in self.runs[leaves][:rounds]:
                total += np.column_stack([_leaf_values(nodes, binned) for nodes in trees])
            outputs.append(probabilities(total) if self.classes else total[:, 0])
        return outputs


def _leaf_values(nodes: np.ndarray, binned: np.ndarray) -> np.ndarray:
    """The value of the leaf that each row reaches. `binned` is (columns × rows)."""
    values = np.empty(binned.shape[1])
    pending = [(nodes[0], np.arange(len(values)))]
    while pending:
        node, rows = pending.pop()
        if node["is_leaf"]:
            values[rows] = node["value"]
        elif len(rows):
            left = binned[node["feature_idx"], rows] <= node["bin_threshold"]
            pending += [(nodes[node["left"]], rows[left]), (nodes[node["right"]], rows[~left])]
    return values


# From a (module, name) in a pickle of 0.2.0 to what reads it now.
MOVED: dict[tuple[str, str], Any] = {("slbench_heads.hgb_kernels", "Boosted"): StoredTrees}
