"""The verdict: the first that applies of no-signal, nonlinear-wins, lossy, linear-suffices, inconclusive."""

from collections.abc import Collection
from math import ceil
from typing import Literal

from slbench.stats.paired import difference
from slbench.stats.predictions import Predictions

Verdict = Literal["no-signal", "nonlinear-wins", "lossy", "linear-suffices", "inconclusive"]

MAX_GROWTH = 1000  # an estimate of more than this many times the rows only says that Δ is at the margin


def decide(interval: tuple[float, float], margin: float, has_signal: bool) -> Verdict:
    """A cell's own verdict, from the interval of Δ.

    >>> decide((0.02, 0.05), 0.01, has_signal=True), decide((0.0, 0.02), 0.01, has_signal=True)
    ('nonlinear-wins', 'inconclusive')
    """
    low, high = interval
    if not has_signal:
        return "no-signal"
    if low > margin:
        return "nonlinear-wins"
    return "linear-suffices" if high < margin else "inconclusive"


def with_loss(verdict: Verdict | None, lost: tuple[float, float], margin: float) -> Verdict | None:
    """The verdict, given the interval of the reference's best score minus the cell's."""
    return "lossy" if _may_be_lossy(verdict) and lost[0] > margin else verdict


def against_reference(
    verdict: Verdict | None,
    predictions: Predictions,
    reference: Predictions,
    metric: str,
    margin: float,
    heads: Collection[str] | None = None,
) -> Verdict | None:
    """A cell's own verdict, or `lossy` where its best head is clearly over a margin below the reference's.

    Only `heads` count on either side, if they are given: extra heads should be left out.
    """
    ours, theirs = (
        [h for h in cell.heads if heads is None or h in heads] for cell in (predictions, reference)
    )
    if not (_may_be_lossy(verdict) and ours and theirs):
        return verdict
    return with_loss(verdict, difference(reference, theirs, predictions, ours, metric)[1], margin)


def rows_to_settle(delta: float, interval: tuple[float, float], margin: float, rows: int) -> int | None:
    """Rows at which the interval would clear the margin, if Δ stayed put: n · (reach / |Δ − margin|)².

    Rounded up to two figures, and None where Δ is too near the margin to say.

    >>> rows_to_settle(0.0, (-0.025, 0.025), 0.01, rows=300)
    1900
    """
    reach = delta - interval[0] if delta > margin else interval[1] - delta
    distance = abs(delta - margin)
    if reach**2 >= MAX_GROWTH * distance**2:
        return None
    needed = max(ceil(rows * (reach / distance) ** 2), rows + 1)
    step = 10 ** max(len(str(needed)) - 2, 0)
    return ceil(needed / step) * step


def _may_be_lossy(verdict: Verdict | None) -> bool:
    return verdict in ("linear-suffices", "inconclusive")
