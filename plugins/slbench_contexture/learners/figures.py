"""A fitted learner's diagnostics, as the bundle takes them."""

from typing import Any

import numpy as np

from slbench_contexture import diagnostics
from slbench_contexture.contexts.base import Sample, target_columns
from slbench_contexture.spectrum import adjoint, post_hoc, principal, whiten

# The singular functions that a trained encoder's worst case tells apart.
RESOLVED_FUNCTIONS = 256
NEIGHBOUR_ROWS = 1000


def describe(sample: Sample, root: np.ndarray, dimension: int, features: np.ndarray | None) -> dict[str, Any]:
    """`features` are the encoder's on the sample; None stands for the top `dimension` singular functions."""
    spectrum, axes = principal(root, sample.p)
    figures: dict[str, Any] = {"dimension": dimension, "kappa_squared": diagnostics.complexity(root)}
    if not dimension:
        return figures
    figures["spectrum"] = spectrum[:513].tolist()
    tau, suggested = diagnostics.tau(spectrum)
    if np.isfinite(tau):
        figures |= {"tau": tau, "tau_dimension": suggested}
    # The worst case is over tasks as compatible as this one, or without one, nearly as much as any can be.
    level = 0.9 * float(np.sqrt(spectrum[0]))
    if sample.y is not None and np.ptp(sample.y):
        level = figures["rho"] = diagnostics.compatibility(target_columns(sample.y), root, sample.p)

    if features is None:
        estimates = spectrum[:dimension]
        worst = diagnostics.least_worst_case_error(spectrum, dimension, level)
    else:
        estimates = post_hoc(features, root, sample.p)[0]
        functions = root @ (axes / np.sqrt(spectrum))[:, : max(RESOLVED_FUNCTIONS, dimension)]
        worst = _worst_case(spectrum, functions, whiten(features, sample.p), sample.p, level)
        exact, some = functions[:, :dimension], sample.pick(NEIGHBOUR_ROWS)
        figures["estimated_spectrum"] = estimates.tolist()
        figures["alignment"] = {
            "cca": diagnostics.cca(features, exact, sample.p),
            "mutual_neighbours": diagnostics.mutual_neighbours(features[some], exact[some]),
        }
    gap = diagnostics.trace_gap(spectrum, estimates)
    return figures | {"trace_gap": gap, "worst_case_error": worst, "worst_case_level": level}


def _worst_case(
    spectrum: np.ndarray, functions: np.ndarray, white: np.ndarray, p: np.ndarray, level: float
) -> float:
    """Exact if `functions` are all that have λ > 0. Otherwise the rest get the next λ: an upper bound."""
    known = functions.shape[1]
    inside = adjoint(functions, white, p)
    # What the encoder holds beyond them, in a basis of its own; then one direction that it does not touch.
    variances, axes = principal(white - functions @ inside, p)
    beyond = np.vstack([(axes * np.sqrt(variances)).T, np.zeros(white.shape[1])])
    coordinates = np.vstack([inside, beyond])[: len(p) - 1]
    rest = spectrum[known] if known < len(spectrum) else 0.0
    eigenvalues = np.concatenate([spectrum[:known], np.full(len(coordinates) - known, rest)])
    return diagnostics.worst_case_error(eigenvalues, coordinates, level)
