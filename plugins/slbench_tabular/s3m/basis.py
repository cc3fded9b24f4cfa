"""The functions of the basis: atoms of one column, and terms that multiply them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

BANDWIDTHS = (0.003, 0.01, 0.03, 0.1)
KNOTS = 17


def cosine(u: np.ndarray, k: float) -> np.ndarray:
    """φ(u) = cos(kπu)."""
    return np.cos(k * np.pi * u)


def step(u: np.ndarray, threshold: float, bandwidth: float) -> np.ndarray:
    """ψ(u) = σ((u − t) / ε), written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh((u - threshold) / (2 * bandwidth))


@dataclass(frozen=True)
class Axis:
    """A column's increasing, piecewise linear map onto [0, 1]. Values out of range go to its ends."""

    knots: np.ndarray
    positions: np.ndarray
    distinct: int

    @classmethod
    def fit(cls, x: np.ndarray, ranks: float) -> "Axis":
        """u = ranks · (share of rows below x) + (1 − ranks) · (x − min) / range.

        Ranks resolve the bulk of a heavy-tailed column, and the range its tail. Tied rows count by the
        root of their number, so that a column of mostly zeros keeps room for its other values.
        """
        values, counts = np.unique(x, return_counts=True)
        mass = np.sqrt(counts)
        below = np.cumsum(mass) - mass / 2
        below = (below - below[0]) / (below[-1] - below[0])
        at = np.unique(np.searchsorted(below, np.linspace(0, 1, KNOTS)))
        knots = values[at]
        by_range = (knots - knots[0]) / (knots[-1] - knots[0])
        return cls(knots, ranks * below[at] + (1 - ranks) * by_range, len(values))

    def position(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.knots, self.positions).astype(np.float32)

    def value(self, u: np.ndarray | float) -> np.ndarray:
        return np.interp(u, self.positions, self.knots)


class Atom(NamedTuple):
    """A function of one column.

    `linear` is the standardised column, `ramp` the same cut off at ±3 and scaled to [−1, 1], `cos` mode
    number `at`, `step` a sigmoid at position `at`, and `flag` is 1 at the larger of a column's two values.
    """

    column: int
    kind: Literal["linear", "ramp", "cos", "step", "flag"]
    at: float = 0
    bandwidth: float = 0
    negated: bool = False

    @property
    def is_gate(self) -> bool:
        """Whether it says yes or no, so that its negation, 1 − atom, is an atom too."""
        return self.kind in ("step", "flag")


Term = tuple[Atom, ...]


@dataclass(frozen=True)
class Columns:
    """What the training rows say of each column. Only those in `axes` have cosines and steps."""

    names: Sequence[str]
    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    two_valued: np.ndarray
    axes: Mapping[int, Axis]

    @classmethod
    def fit(cls, X: np.ndarray, names: Sequence[str]) -> "Columns":
        low, high = X.min(axis=0), X.max(axis=0)
        two_valued = ((low == X) | (high == X)).all(axis=0)
        return cls(
            names, X.mean(axis=0), np.where(low < high, X.std(axis=0), np.inf), low, high, two_valued, {}
        )

    def with_axes(self, X: np.ndarray, chosen: Sequence[int], ranks: float) -> "Columns":
        return replace(self, axes={j: Axis.fit(X[:, j], ranks) for j in chosen})

    def name(self, term: Term) -> str:
        return " * ".join(self._name(atom) for atom in term) or "constant"

    def _name(self, atom: Atom) -> str:
        j, name = atom.column, self.names[atom.column]
        match atom.kind:
            case "cos":
                return f"cos({name}, {atom.at:g})"
            case "step":
                side = "<" if atom.negated else ">"
                return f"step({name}{side}{self._threshold(atom)}, {atom.bandwidth:g})"
            case "ramp":
                return f"ramp({name})"
            case "flag" if (self.low[j], self.high[j]) == (0, 1):
                return f"not({name})" if atom.negated else name
            case "flag":
                return f"{name}={self.low[j] if atom.negated else self.high[j]:g}"
        return name

    def _threshold(self, atom: Atom) -> str:
        """In the column's own units, with just enough digits to place it within its narrowest bandwidth."""
        axis = self.axes[atom.column]
        value = axis.value(atom.at)
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return f"{next(t for t in rounded if abs(axis.position(np.array(t)) - atom.at) < 5e-4):.15g}"


class Rows:
    """Evaluates the basis on some rows, each atom once."""

    def __init__(self, X: np.ndarray, columns: Columns) -> None:
        self.X = X
        self.columns = columns
        self.positions = {j: axis.position(X[:, j]) for j, axis in columns.axes.items()}
        self._atoms: dict[Atom, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.X)

    def matrix(self, terms: Sequence[Term]) -> np.ndarray:
        """(terms, rows), so that each term is contiguous."""
        values = np.empty((len(terms), len(self)), np.float32)
        for row, term in zip(values, terms, strict=True):
            row[:] = reduce(np.multiply, map(self.atom, term)) if term else 1
        return values

    def atom(self, atom: Atom) -> np.ndarray:
        if atom not in self._atoms:
            self._atoms[atom] = self._evaluate(atom).astype(np.float32, copy=False)
        return self._atoms[atom]

    def _evaluate(self, atom: Atom) -> np.ndarray:
        j, columns = atom.column, self.columns
        if atom.negated:
            return 1 - self.atom(atom._replace(negated=False))
        match atom.kind:
            case "cos":
                return cosine(self.positions[j], atom.at)
            case "step":
                return step(self.positions[j], atom.at, atom.bandwidth)
            case "flag":
                return np.clip((self.X[:, j] - columns.low[j]) / (columns.high[j] - columns.low[j]), 0, 1)
            case "ramp":
                return np.clip(self.atom(Atom(j, "linear")) / 3, -1, 1)
        # The cut-off only keeps absurd values finite in single precision.
        return np.clip((self.X[:, j] - columns.mean[j]) / columns.spread[j], -1e12, 1e12)
