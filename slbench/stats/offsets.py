"""Class offsets, so that balanced accuracy and macro F1 measure a head and not its threshold."""

import numpy as np

from slbench.stats.bootstrap import SEED
from slbench.stats.metrics import score

STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5)
MAX_ROWS = 100_000  # more rows than this hardly move a threshold
MAX_STEPS = 24  # of one class's offset each, so that many classes cost no more than a few
MIN_CLASS_ROWS = 10
CAUTION = 1.0  # standard errors that a step must gain
NEGLIGIBLE = 1e-4  # probabilities below this are much alike


def offset_scale(scores: np.ndarray) -> np.ndarray:
    """(..., classes) scores on the scale that offsets suit, with the same class on top in every row.

    Reweighting classes multiplies probabilities, so those of three or more classes become asinh(p/ε): a
    logarithm that allows zero. Use it both for tuning offsets and for adding them, or for neither.
    """
    known = _known(scores)
    if scores.shape[-1] < 3 or not np.allclose(np.where(known, scores, 0).sum(axis=-1), 1, atol=1e-3):
        return scores
    return np.where(known, np.arcsinh(scores.astype(np.float64) / NEGLIGIBLE), scores)


def tune_offsets(metric: str, target: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(classes,) offsets such that argmax(scores + offsets) does well on the metric.

    First one number is tuned: how much of each class's mean score to take away, which undoes the head's
    preference for common classes. Then single offsets move, but only for a gain beyond the noise.
    """
    if len(target) > MAX_ROWS:
        rows = np.random.RandomState(SEED).permutation(len(target))[:MAX_ROWS]
        target, scores = target[rows], scores[rows]
    scores = np.asarray(scores, dtype=np.float64)
    counts = np.bincount(target, minlength=scores.shape[1])
    known = _known(scores)
    mean_scores = np.where(known, scores, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)

    def quality(offsets: np.ndarray) -> float:
        return score(metric, target, (scores + offsets).argmax(axis=1))

    offsets = max((-strength * mean_scores for strength in STRENGTHS), key=quality)
    best = quality(offsets)
    movable = np.flatnonzero((counts >= MIN_CLASS_ROWS) & known.any(axis=0))
    commonest_first = movable[np.argsort(-counts[movable], kind="stable")]
    for code in np.tile(commonest_first, 2)[:MAX_STEPS]:
        moved = offsets.copy()
        moved[code] += _step(metric, target, scores + offsets, code)
        if moved[code] != offsets[code] and (reached := quality(moved)) > best:
            offsets, best = moved, reached
    return offsets


def _known(scores: np.ndarray) -> np.ndarray:
    """False where a score only marks a class that the head never saw."""
    return scores > -1e5


def _step(metric: str, target: np.ndarray, scores: np.ndarray, code: int) -> float:
    """The change of one class's offset with the best gain less its standard error. Overwrites `scores`."""
    own = scores[:, code].copy()
    scores[:, code] = -np.inf
    rival = scores.argmax(axis=1)
    needed = scores[np.arange(len(own)), rival] - own
    order = np.argsort(needed, kind="stable")
    needed, rival, target = needed[order], rival[order], target[order]
    now = int(np.searchsorted(needed, 0))

    # gains[i]: what the sum of the class scores gains when row i goes from its rival to this class.
    counts = np.bincount(target, minlength=scores.shape[1])
    is_own, is_rivals = target == code, target == rival
    if metric == "macro-f1":
        predicted = np.where(np.arange(len(own)) < now, code, rival)
        sizes = np.maximum(counts + np.bincount(predicted, minlength=len(counts)), 1)
        f1 = 2 * np.bincount(target, target == predicted, len(counts)) / sizes
        own_f1 = 2 * np.cumsum(is_own) / (counts[code] + np.arange(1, len(own) + 1))
        gains = np.diff(own_f1, prepend=0) - (2 * is_rivals - f1[rival]) / sizes[rival]
    else:
        gains = (is_own.astype(np.float64) - is_rivals) / counts[target]
    gain, variance = np.cumsum(np.r_[0, gains]), np.cumsum(np.r_[0, gains**2])
    merit = gain - gain[now] - CAUTION * np.sqrt(np.abs(variance - variance[now]))
    cuts = np.flatnonzero((np.diff(needed) > 0) & _known(-np.abs(needed))[1:] & _known(needed)[:-1]) + 1
    if not len(cuts) or merit[cut := cuts[merit[cuts].argmax()]] <= 0:
        return 0.0
    return float(needed[cut - 1] + needed[cut]) / 2
