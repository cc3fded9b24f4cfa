"""Products, chosen greedily on what the features so far leave unexplained.

Each product is a pair: a parent, which is an atom or an earlier product, times one more atom. So rules about
several columns are reached one factor at a time, as in Friedman's MARS (1991).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from slbench_tabular.s3m.basis import Atom, Term
from slbench_tabular.s3m.prior import Model, centred, inverse_root
from slbench_tabular.s3m.screen import PENALTY, ProductScreen
from slbench_tabular.s3m.thresholds import chance_gain

SMALLEST_ROUND, LARGEST_ROUND = 8, 64
LEAST_TRUST = 0.02
# The degrees of freedom that finding and fitting one product uses up: MARS's figure.
SEARCH_COST = 3


@dataclass(frozen=True)
class Round:
    """Products found together.

    `trust` is the share of their gain that so wide a search would not find by chance, and `noise` the
    variance that is then left to explain on new rows.
    """

    terms: list[Term]
    trust: float
    noise: float


def find_products(model: Model, atoms: Sequence[Atom], count: int, order: int) -> list[Round]:
    """Up to `count` products of at most `order` atoms, in rounds that grow as the gains even out."""
    screen, fit = ProductScreen(model.rows, atoms), GrowingFit(model, count)
    screen.admit([(atom,) for atom in atoms] + [side for atom in atoms for side in _other_side((atom,))])
    taken: set[Term] = set()
    rounds, noise = [], model.noise
    while len(taken) < count:
        size = min(max(SMALLEST_ROUND, len(taken) // 2), LARGEST_ROUND, count - len(taken))
        shortlist = _first_new(screen.ranked(fit.residual), taken, 32 + 3 * size // 2)
        picked, gains = fit.extend(model.rows.matrix(shortlist), size)
        if not picked:
            break
        terms = [shortlist[i] for i in picked]
        taken.update(tuple(sorted(term)) for term in terms)
        freedom = max(len(model.rows) - SEARCH_COST * len(taken), 1)
        noise = min(float(np.mean(fit.residual**2)) * len(model.rows) / freedom, noise)
        chance = noise * chance_gain(len(screen.parents) * len(atoms), fit.residual.shape[1])
        rounds.append(Round(terms, max(float(1 - chance / np.mean(gains)), LEAST_TRUST), noise))
        if len(taken) < count:
            screen.admit([side for term in terms if len(term) < order for side in [term, *_other_side(term)]])
    return rounds


def _other_side(term: Term) -> list[Term]:
    """If the last atom is a gate, the term with that gate negated."""
    *rest, last = term
    return [(*rest, last._replace(negated=not last.negated))] if last.is_gate else []


def _first_new(terms: Iterable[Term], taken: set[Term], count: int) -> list[Term]:
    found: dict[Term, Term] = {}
    for term in terms:
        if (factors := tuple(sorted(term))) not in taken:
            found.setdefault(factors, term)
        if len(found) == count:
            break
    return list(found.values())


class GrowingFit:
    """Ridge on the model's features and the products so far, kept exact by growing L⁻¹ a block at a time."""

    def __init__(self, model: Model, room: int) -> None:
        fit = model.solve()
        self.size = len(model.features)
        self.values = np.empty((self.size + room, len(model.rows)), np.float32)
        self.values[: self.size] = model.values
        self.root = np.pad(fit.root, (0, room))
        self.residual = model.residual(fit.weights).astype(np.float32)

    def extend(self, candidates: np.ndarray, count: int) -> tuple[list[int], list[float]]:
        """Add the best `count` candidates one by one. Returns which, and how much each lowered the loss."""
        size, candidates = self.size, centred(candidates)
        root = self.root[:size, :size]
        explained = root @ (self.values[:size] @ candidates.T)
        gram = candidates @ candidates.T - explained.T @ explained + PENALTY * np.eye(len(candidates))
        moments = (candidates @ self.residual).astype(float)
        picked, gains = _forward_select(gram.copy(), moments.copy(), count)
        if picked:
            corner = inverse_root(gram[np.ix_(picked, picked)])
            self.size = end = size + len(picked)
            self.root[size:end, :size] = -corner @ explained[:, picked].T @ root
            self.root[size:end, size:end] = corner
            self.values[size:end] = candidates[picked]
            change = self.root[size:end, :end].T @ (corner @ moments[picked])
            self.residual -= self.values[:end].T @ change.astype(np.float32)
        return picked, gains


def _forward_select(gram: np.ndarray, moments: np.ndarray, count: int) -> tuple[list[int], list[float]]:
    """Gaussian elimination, in place, that pivots on the largest gain ‖moment‖² / diagonal."""
    picked, gains = [], []
    for _ in range(min(count, len(gram))):
        # The penalty alone keeps a diagonal above this until its candidate is picked.
        usable = np.diag(gram) > PENALTY / 2
        scores = np.sum(moments**2, axis=1) / np.where(usable, np.diag(gram), np.inf)
        best = int(np.argmax(scores))
        if scores[best] <= 1e-6:
            break
        picked.append(best)
        gains.append(float(scores[best]))
        slope = gram[best] / gram[best, best]
        moments -= np.outer(slope, moments[best])
        gram -= np.outer(slope, gram[best])
    return picked, gains
