"""Contexts written out in full."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from slbench import InputError
from slbench_contexture.contexts.base import Conditional


@dataclass(eq=False)
class Table(Conditional):
    """A joint table of weights, with a row for each state of X and a column for each value of A.

    `inputs` holds each state's features, by default its number. Fit a learner on `states`: the table's
    row sums then weight them.
    """

    joint: ArrayLike
    inputs: ArrayLike | None = None

    @property
    def states(self) -> np.ndarray:
        count = len(_weights(self.joint))
        states = np.arange(count) if self.inputs is None else np.asarray(self.inputs)
        if len(states) != count or len(np.unique(states, axis=0)) != count:
            raise InputError(f"The table has {count} states, so `inputs` needs {count} different rows.")
        return states.reshape(count, -1).astype(float)

    def marginal(self, X: np.ndarray) -> np.ndarray:
        found = self._find(X)
        mass = _weights(self.joint).sum(axis=1)[found] / np.bincount(found)[found]
        return mass / mass.sum()

    def conditional(self, X: np.ndarray) -> np.ndarray:
        rows = _weights(self.joint)[self._find(X)]
        return rows / rows.sum(axis=1, keepdims=True)

    def _find(self, X: np.ndarray) -> np.ndarray:
        numbers = {tuple(state): number for number, state in enumerate(self.states.tolist())}
        try:
            return np.array([numbers[tuple(row)] for row in X.tolist()])
        except KeyError:
            raise InputError("A row is none of the table's states. Pass rows of its `states`.") from None


def graph(weights: ArrayLike, inputs: ArrayLike | None = None, lazy: bool = True) -> Table:
    """One step of a random walk on a graph's nodes, each as probable as its degree.

    The lazy walk (I + D⁻¹W) / 2 stays put half of the time. Without that, a function that flips sign along
    every edge is as good a singular function as one that is constant along them.
    """
    joint = _weights(weights)
    if joint.shape[0] != joint.shape[1]:
        raise InputError(f"A graph's weights must be square, not {joint.shape[0]} × {joint.shape[1]}.")
    return Table(joint + np.diag(joint.sum(axis=1)) if lazy else joint, inputs)


def _weights(table: ArrayLike) -> np.ndarray:
    weights = np.asarray(table, dtype=float)
    if (
        weights.ndim != 2
        or not (np.isfinite(weights) & (weights >= 0)).all()
        or not weights.any(axis=1).all()
    ):
        raise InputError("A table must be a matrix of finite weights from 0 up, with some in every row.")
    return weights
