"""A run's answer in plain sentences."""

from slbench.bundle.answer import Answer, Pick, Result
from slbench.stats.metrics import METRICS


def sentences(answer: Answer) -> list[str]:
    """The pipeline to use, one sentence for each representation, and any reason to doubt them."""
    worth_using = any(result.verdict != "no-signal" for result in answer.results)
    picks = [_picks(answer.best, answer.cheapest)] if answer.best and answer.cheapest and worth_using else []
    cautions = [f"Caution. {caution}." for caution in answer.cautions]
    return [*picks, *map(verdict_sentence, answer.results), *cautions]


def verdict_sentence(result: Result) -> str:
    cell, summary, name = result.cell, result.cell.summary, result.representation
    metric = METRICS[cell.metric].label
    if cell.error:
        return f"No answer for {name}: {cell.error.rstrip('.')}."
    failed = [
        f"{head} {_failure(own.error)}" for head, own in cell.heads.items() if own.error and not own.extra
    ]
    if failed:
        return f"No answer for {name}: {'; '.join(failed)}."
    if summary.delta is None or summary.interval is None:
        absent = "nonlinear" if summary.nonlinear is None else "linear"
        return f"There is no Δ for {name}, as no {absent} head was run."
    low, high = summary.interval
    margin = f"the margin of {cell.margin:g}"
    match result.verdict:
        case "no-signal":
            return f"No head clearly beats a constant guess on {name}, so there is nothing to be linear in."
        case "nonlinear-wins":
            return (
                f"A linear head is not enough on {name}: {summary.nonlinear_head} gains {summary.delta:.3f} in "
                f"{metric} over {summary.linear_head} (95% interval {low:.3f} to {high:.3f})."
            )
        case "lossy":
            return f"{name} loses information: its best head is clearly below the best on {cell.reference}."
        case "linear-suffices":
            most = f"gain {high:.3f} in {metric} at most" if high > 0 else "do no better"
            return f"A linear head is enough on {name}: the nonlinear heads {most}, within {margin}."
    more = f"about {summary.rows_to_settle:,} rows would settle it" if summary.rows_to_settle else None
    return (
        f"These rows can't tell whether a linear head is enough on {name}: Δ is between {low:+z.3f} and "
        f"{high:+z.3f}, on both sides of {margin}; {more or 'it is too near the margin for more rows to help'}."
    )


def curve_sentence(result: Result) -> str:
    """Whether more labels look likely to change the answer, from the last doubling."""
    before, now = result.curve[-2].summary, result.curve[-1].summary
    if before.delta is None or now.delta is None or now.interval is None:
        return ""
    change, noise = now.delta - before.delta, (now.interval[1] - now.interval[0]) / 2
    if abs(change) <= noise:
        return f"Doubling the labels last moved Δ by {change:+z.3f}, which is within its noise."
    trend = "favour the nonlinear heads" if change > 0 else "favour the linear head"
    return f"Doubling the labels last moved Δ by {change:+z.3f}, so more labels are likely to {trend}."


def _failure(error: str) -> str:
    """An exception's message starts with its name; the harness's own start with a verb."""
    return error if error[0].islower() else f"failed ({error.rstrip('.')})"


def _picks(best: Pick, cheapest: Pick) -> str:
    named = f"Best: {best.head} on {best.representation} ({best.score:.3f})"
    if cheapest == best:
        return f"{named}, which is also the cheapest within the margin."
    return f"{named}. Cheapest within the margin: {cheapest.head} on {cheapest.representation} ({cheapest.score:.3f})."
