"""A quick look at very many products, to shortlist the few that are worth an exact one."""

from collections.abc import Iterator, Sequence

import numpy as np

from slbench_tabular.s3m.basis import Atom, Rows, Term

# Ridge's penalty on a product while searching, in rows. It holds back rules that few rows obey.
PENALTY = 3.0
MOST_PARENTS = 320
RESIDUAL_DIRECTIONS = 2


class ProductScreen:
    """Scores each of a pool of parents against each atom, with one matrix product.

    For the residual r, parent p and atom a, the score is (Σ r·p·(a − ā))² / (Σ p²·(a − ā)² + penalty),
    where ā is the mean of a under the weights p². Taking ā out keeps a product from scoring on its parent's
    merit.
    """

    def __init__(self, rows: Rows, atoms: Sequence[Atom]) -> None:
        self.rows = rows
        self.atoms = sorted(atoms)
        self.atom_values = rows.matrix([(atom,) for atom in self.atoms])
        self.atom_squares = self.atom_values**2
        _, self.column_starts, self.column_of = np.unique(
            [atom.column for atom in self.atoms], return_index=True, return_inverse=True
        )
        self.parents: dict[int, Term] = {}
        self.parent_values = np.zeros((MOST_PARENTS, len(rows)), np.float32)
        self.means = np.zeros((MOST_PARENTS, len(atoms)), np.float32)
        self.spreads = np.zeros_like(self.means)
        self.promise = np.full(MOST_PARENTS, -1.0)

    def admit(self, parents: Sequence[Term]) -> None:
        """Add parents. When the pool is full they replace those whose products last scored worst."""
        slots = np.argsort(self.promise, kind="stable")[: len(parents)]
        parents = parents[: len(slots)]
        self.parents.update(zip(slots.tolist(), parents, strict=True))
        self.parent_values[slots] = values = self.rows.matrix(parents)
        weights = values**2
        mass = weights.sum(axis=1, keepdims=True) + 1e-6
        self.means[slots] = means = weights @ self.atom_values.T / mass
        self.spreads[slots] = np.maximum(weights @ self.atom_squares.T - mass * means**2, 0)

    def ranked(self, residual: np.ndarray) -> Iterator[Term]:
        """Products from the best down. A gate is turned to its rarer side, the sparser feature."""
        scores = self._scores(residual)
        self.promise[: len(scores)] = scores.max(axis=1)
        # A column's atoms score alike; only its best for each parent keeps the shortlist varied.
        best_of_column = np.maximum.reduceat(scores, self.column_starts, axis=1)[:, self.column_of]
        slots, places = np.nonzero((scores == best_of_column) & (scores > 0))
        for i in np.argsort(-scores[slots, places], kind="stable"):
            parent, atom = self.parents[slots[i]], self.atoms[places[i]]
            if len(parent) > 1 or parent[0].column != atom.column:
                yield (
                    *parent,
                    atom._replace(negated=atom.is_gate and bool(self.means[slots[i], places[i]] > 0.5)),
                )

    def _scores(self, residual: np.ndarray) -> np.ndarray:
        if residual.shape[1] > RESIDUAL_DIRECTIONS:
            # With many classes, each round looks where the most is left to explain.
            residual = residual @ np.linalg.eigh(residual.T @ residual).eigenvectors[:, -RESIDUAL_DIRECTIONS:]
        used = len(self.parents)
        parents, means = self.parent_values[:used], self.means[:used]
        overlaps = [
            parents @ (self.atom_values * r).T - means * (parents @ r)[:, None] for r in residual.T.copy()
        ]
        return np.sum(np.square(overlaps), axis=0) / (self.spreads[:used] + PENALTY)
