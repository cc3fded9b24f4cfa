"""Where a column's effect jumps."""

import numpy as np

from slbench_tabular.s3m.basis import BANDWIDTHS, cosine

SMALLEST_SIDE = 5
# A threshold must beat what the best of this many independent tries would gain from noise.
TRIES = 200


def chance_gain(tries: float, outputs: int) -> float:
    """Roughly the largest of so many χ² variables with `outputs` degrees of freedom."""
    log_tries = np.log(tries)
    return float(2 * log_tries + outputs - 1 + np.sqrt(2 * (outputs - 1) * log_tries))


def find_thresholds(u: np.ndarray, effect: np.ndarray, most: int, smooth: bool) -> list[float]:
    """Up to `most` positions of hard steps, each the one that most lowers the squared error so far.

    `effect` is (rows, outputs), in units of the noise. If `smooth`, a line and the first cosines are fitted
    alongside, so that no step is spent on a trend. With Q an orthonormal basis of all that is fitted and
    r the residual, the step h gains ‖hᵀr‖² / (hᵀh − ‖hᵀQ‖²). Running sums over the sorted rows give that for
    every h.
    """
    order = np.argsort(u, kind="stable")
    u, effect = u[order].astype(float), effect[order]
    below = np.flatnonzero(np.diff(u) > 0) + 1
    below = below[(below >= SMALLEST_SIDE) & (below <= len(u) - SMALLEST_SIDE)]
    if not len(below):
        return []
    trend = np.array([np.ones_like(u), *([u, cosine(u, 1), cosine(u, 2)] if smooth else [])])
    variances, directions = np.linalg.eigh(trend @ trend.T)
    real = variances > 1e-9 * variances[-1]
    fitted = (directions[:, real] / np.sqrt(variances[real])).T @ trend

    def sums(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values, axis=-1)[..., below - 1]

    overlap = sums(effect.T - (effect.T @ fitted.T) @ fitted)
    unexplained = below - np.sum(sums(fitted) ** 2, axis=0)
    places = (u[below - 1] + u[below]) / 2
    found = []
    for _ in range(most):
        gains = np.sum(overlap**2, axis=0) / np.maximum(unexplained, 1e-3)
        best = np.argmax(gains)
        if gains[best] <= chance_gain(TRIES, effect.shape[1]):
            break
        found.append(float(places[best]))
        new = (np.arange(len(u)) < below[best]) - fitted[:, : below[best]].sum(axis=1) @ fitted
        new /= np.linalg.norm(new)
        fitted = np.vstack([fitted, new])
        running = sums(new)
        overlap -= np.outer(new @ effect, running)
        unexplained -= running**2
        unexplained[np.abs(places - places[best]) < min(BANDWIDTHS)] = np.inf
    return sorted(found)
