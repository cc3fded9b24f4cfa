"""The order in which the basis is learned: lines and cosines, then steps, then products."""

from dataclasses import dataclass

import numpy as np

from slbench_tabular.s3m.basis import BANDWIDTHS, Atom, Columns, Rows, Term, cosine
from slbench_tabular.s3m.prior import Feature, Model
from slbench_tabular.s3m.products import find_products
from slbench_tabular.s3m.screen import PENALTY
from slbench_tabular.s3m.thresholds import find_thresholds

# On wider tables the most relevant columns are taken, which bounds both the width and the time.
MOST_CURVES = 32
MOST_FLAGS = 96
MOST_MODELLED = 512
# Mode k has the prior spread k^−DECAY: that of a curve with kinks and small jumps.
DECAY = 1.25
# Lines are made this much larger than the evidence asks: a help where they suffice, at little cost.
LINE_FAVOUR = 2


@dataclass(frozen=True)
class Parts:
    """Which features to build. A part that is switched off has the count 0."""

    linear: bool
    modes: int
    thresholds: int
    pairs: int
    order: int
    ranks: float
    relevance: bool


@dataclass(frozen=True)
class Design:
    """A learned basis. Ridge on it, with the penalty `noise`, is the fit that chose its scales."""

    columns: Columns
    terms: list[Term]
    scales: np.ndarray
    noise: float

    def evaluate(self, X: np.ndarray) -> np.ndarray:
        values = Rows(X, self.columns).matrix(self.terms)
        values *= self.scales.astype(np.float32)[:, None]
        return values.T


def learn(X: np.ndarray, names: list[str], targets: np.ndarray, parts: Parts) -> Design:
    columns = Columns.fit(X, names)
    ranked = _by_relevance(X, columns, targets)
    curved = [j for j in ranked if not columns.two_valued[j]][:MOST_CURVES]
    flags = [j for j in ranked if columns.two_valued[j]][:MOST_FLAGS]
    straight = [j for j in ranked if parts.linear or columns.two_valued[j]]
    columns = columns.with_axes(X, sorted(curved), parts.ranks)
    model = Model(Rows(X, columns), targets)

    _add_smooth(model, sorted(straight[:MOST_MODELLED]), parts)
    thresholds = _add_steps(model, parts)
    atoms = [atom for j in curved for atom in _factors(j, thresholds[j], parts)]
    variances = _add_products(model, atoms + [Atom(j, "flag") for j in flags], parts)

    rest = sorted(straight[MOST_MODELLED:])
    usual = np.median(variances[1 : 1 + MOST_MODELLED]) if rest else 0.0
    terms = [feature.term for feature in model.features] + [(Atom(j, "linear"),) for j in rest]
    scales = np.sqrt(np.r_[variances, np.full(len(rest), usual)])
    scales[[bool(term) and term[0].kind == "linear" for term in terms]] *= LINE_FAVOUR
    if len(terms) > 1:  # the leading constant is kept only where there is nothing else
        terms, scales = terms[1:], scales[1:]
    return Design(columns, terms, scales, model.noise)


def _by_relevance(X: np.ndarray, columns: Columns, targets: np.ndarray) -> list[int]:
    """The columns that vary, by how much of the targets a few cosines of each explain alone."""
    u = np.clip((X - columns.mean) / (6 * columns.spread) + 0.5, 0, 1).astype(np.float32)
    relevance = np.zeros(X.shape[1])
    for k in (1, 2, 3, 4):
        mode = cosine(u, k)
        mode -= mode.mean(axis=0)
        relevance += np.sum((targets.T.astype(np.float32) @ mode) ** 2, axis=0) / (
            np.sum(mode**2, axis=0) + 1e-6
        )
    return [j for j in np.argsort(-relevance, kind="stable").tolist() if columns.low[j] < columns.high[j]]


def _add_smooth(model: Model, straight: list[int], parts: Parts) -> None:
    def group(j: int) -> int | None:
        return j if parts.relevance else None

    axes = model.rows.columns.axes
    model.add(
        [Feature((Atom(j, "linear"),), "linear", group(j)) for j in straight], 0.5 / max(len(straight), 1)
    )
    cosines = [
        Feature((Atom(j, "cos", k),), "cos", group(j), k**-DECAY)
        for j, axis in axes.items()
        for k in range(1, parts.modes + 1)
        if k < axis.distinct
    ]
    model.add(cosines, 0.2 / max(len(axes), 1))
    model.learn_prior(3)


def _add_steps(model: Model, parts: Parts) -> dict[int, list[float]]:
    """Each column's thresholds are sought in the targets less the fitted effects of the other columns."""
    weights = model.solve().weights
    residual = model.residual(weights)
    owners = np.array([f.term[0].column if f.term else -1 for f in model.features])
    thresholds = {}
    for j, u in model.rows.positions.items():
        effect = residual + model.values[owners == j].T @ weights[owners == j]
        thresholds[j] = find_thresholds(u, effect / np.sqrt(model.noise), parts.thresholds, parts.modes > 0)
    steps = [
        Feature((Atom(j, "step", t, bandwidth),), "step", (j, t))
        for j in thresholds
        for t in thresholds[j]
        for bandwidth in BANDWIDTHS
    ]
    model.add(steps, 0.01 * model.noise)
    model.learn_prior(3)
    return thresholds


def _factors(j: int, thresholds: list[float], parts: Parts) -> list[Atom]:
    """A column's atoms for products. Two steps at fixed places serve columns that matter only together."""
    atoms = [Atom(j, "ramp")] if parts.linear else []
    atoms += [Atom(j, "cos", k) for k in range(1, min(parts.modes, 2) + 1)]
    atoms += [Atom(j, "step", t, 0.01) for t in thresholds]
    return atoms + [Atom(j, "step", t, 0.1) for t in (1 / 3, 2 / 3) if parts.thresholds]


def _add_products(model: Model, atoms: list[Atom], parts: Parts) -> np.ndarray:
    """Returns the prior variances of all features, with two guards against the optimism of the search.

    Products were picked for fitting these very labels, so the evidence overrates them. Each round is cut down
    to the share that chance does not explain, and no earlier feature loses weight to them.
    """
    before = model.variances
    rounds = find_products(model, atoms, parts.pairs, parts.order) if parts.pairs and atoms else []
    if not rounds:
        return before
    products = [Feature(term, "product", i) for i, found in enumerate(rounds) for term in found.terms]
    model.add(products, model.noise / PENALTY)
    model.learn_prior(2, rounds[-1].noise)
    earlier, later = np.split(model.variances, [len(before)])
    return np.r_[np.maximum(before, earlier), later * [found.trust for found in rounds for _ in found.terms]]
