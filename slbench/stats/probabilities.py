"""Calibrated probabilities from any classifier's scores, learned on rows that it was not fitted on.

Each class's score gets a slope and an intercept, and then comes a softmax. The intercepts undo class weights.
With two classes this is Platt's scaling of a margin, or the beta calibration of a probability.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from slbench.stats.offsets import tune_offsets

# Added to a probability before its logarithm is taken: no vote among ten neighbours is not "impossible".
FLOORS = (1e-12, 1e-4, 1e-2, 1e-1, 1.0)
SLOPE_SPREAD = 0.3  # how far the logarithm of a class's slope is expected to lie from the others'
LOG_SLOPES = (-7.0, 7.0)  # on standardised scores. Slopes stay positive, so that scores keep their order.
_NEVER = -1e30  # the logit of a class that the classifier did not know


@dataclass(frozen=True, eq=False)
class Calibration:
    """`floor` is None where the scores are margins, not probabilities."""

    slopes: np.ndarray
    intercepts: np.ndarray
    floor: float | None

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return _unbounded(scores, self.floor) * self.slopes + self.intercepts

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.logits(scores), axis=1)


def calibrate(target: np.ndarray, scores: np.ndarray, probabilistic: bool) -> Calibration:
    """The calibration with the least log loss.

    Args:
        target: The held-out rows' class codes.
        scores: (rows, classes), NaN for a class that was not among the rows that the classifier was fitted on.
        probabilistic: Whether the scores are probabilities.
    """
    answerable = ~np.isnan(scores[np.arange(len(target)), target])
    target, scores = target[answerable], scores[answerable]
    shares = _smoothed(target, ~np.isnan(scores))
    fits = [_fit(shares, scores, floor) for floor in (FLOORS if probabilistic else [None])]
    return min(fits, key=lambda fit: fit[0])[1]


def decision_offsets(metric: str, target: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """What to add to calibrated logits, so that the largest does well on balanced accuracy or macro F1."""
    seen, logits = ~np.isnan(logits).all(axis=0), np.nan_to_num(logits, nan=_NEVER)
    offsets = np.zeros(len(seen))
    if metric == "balanced-accuracy":  # best, if the probabilities are right: each over its class's share
        offsets[seen] = -np.log(softmax(logits, axis=1).mean(axis=0)[seen])
    offsets += tune_offsets(metric, target, logits + offsets)
    return np.where(seen, offsets, offsets[seen].mean())


def _unbounded(scores: np.ndarray, floor: float | None) -> np.ndarray:
    scores = np.asarray(scores, np.float64)
    return scores if floor is None else np.log(np.maximum(scores, 0) + floor)


def _smoothed(target: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Platt's soft labels: about two rows in all count as wrong, so that a few rows never give certainty."""
    classes = known.shape[1]
    doubt = 2 / classes / (np.bincount(target)[target] + 2)
    shares = known * (doubt / (known.sum(axis=1) - 1))[:, None]
    shares[np.arange(len(target)), target] = 1 - doubt
    return shares


def _fit(shares: np.ndarray, scores: np.ndarray, floor: float | None) -> tuple[float, Calibration]:
    values, known, classes = _unbounded(scores, floor), ~np.isnan(scores), scores.shape[1]
    centres = np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1)
    scale = np.nanstd(values - centres) or 1.0
    standard, hidden = np.where(known, (values - centres) / scale, 0), np.where(known, 0, _NEVER)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_slopes, biases = parameters.reshape(2, classes)
        scaled, apart = standard * np.exp(log_slopes), (log_slopes - log_slopes.mean()) / SLOPE_SPREAD
        logs = log_softmax(scaled + biases + hidden, axis=1)
        errors = np.exp(logs) - shares
        gradient = np.r_[(errors * scaled).sum(axis=0) + apart / SLOPE_SPREAD, errors.sum(axis=0)]
        return apart @ apart / 2 - (shares * logs).sum(), gradient

    start = np.r_[np.zeros(classes), np.log1p(shares.sum(axis=0))]
    bounds = [LOG_SLOPES] * classes + [(-np.inf, np.inf)] * classes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    log_slopes, biases = found.x.reshape(2, classes)
    slopes, seen = np.exp(log_slopes) / scale, known.any(axis=0)
    intercepts = biases - slopes * centres
    # A class that came too late in time to be scored is treated as the others are.
    intercepts[~seen] = intercepts[seen].mean()
    return found.fun, Calibration(slopes, intercepts, floor)
