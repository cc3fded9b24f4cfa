"""What a Ridge fit on the basis says about the table."""

from typing import Any

import numpy as np
from scipy.linalg import solve

from slbench_tabular.s3m.basis import Rows
from slbench_tabular.s3m.design import Design

LARGEST = 15
CURVE_POINTS = 65


def explain(design: Design, X: np.ndarray, targets: np.ndarray, outputs: list[str]) -> dict[str, Any]:
    """The largest terms and each column's curve, in standard deviations of the target."""
    basis = design.evaluate(X).astype(float)
    basis -= basis.mean(axis=0)
    gram = basis.T @ basis + design.noise * np.eye(basis.shape[1])
    weights = solve(gram, basis.T @ targets, assume_a="pos")
    sizes = basis.std(axis=0) * (weights[:, 0] if len(outputs) == 1 else np.sqrt(np.mean(weights**2, axis=1)))
    largest = np.argsort(-np.abs(sizes))[:LARGEST]
    rows, curves = Rows(X, design.columns), {}
    for j, axis in design.columns.axes.items():
        x = axis.value(np.linspace(0, 1, CURVE_POINTS))
        effects = _partial_dependence(design, rows, j, x).T @ (weights * design.scales[:, None])
        shown = int(np.argmax(effects.var(axis=0)))
        name = design.columns.names[j] + (f" (class {outputs[shown]})" if len(outputs) > 1 else "")
        curves[name] = {"x": x.tolist(), "y": effects[:, shown].tolist()}
    terms = {design.columns.name(design.terms[i]): float(sizes[i]) for i in largest}
    return {"largest terms": terms} | ({"fitted curves": curves} if curves else {})


def _partial_dependence(design: Design, rows: Rows, j: int, x: np.ndarray) -> np.ndarray:
    """(terms, points): each term's mean over the rows with column j set to x, centred.

    A term is a product, so that mean is its factors in j times the mean of its other factors.
    """
    grid = np.tile(design.columns.mean, (len(x), 1))
    grid[:, j] = x
    involved = [i for i, term in enumerate(design.terms) if any(atom.column == j for atom in term)]
    own = [tuple(atom for atom in design.terms[i] if atom.column == j) for i in involved]
    others = [tuple(atom for atom in design.terms[i] if atom.column != j) for i in involved]
    shapes = Rows(grid, design.columns).matrix(own) - rows.matrix(own).mean(axis=1, keepdims=True)
    dependence = np.zeros((len(design.terms), len(x)))
    dependence[involved] = shapes * rows.matrix(others).mean(axis=1, keepdims=True)
    return dependence
