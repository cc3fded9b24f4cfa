"""Evaluating one cell: the representation's search, then each head's search and refit."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from slbench.data.splits import Outer, Split, Splits
from slbench.engine.dispatch import LINEAR, NONLINEAR, SEARCH, Dispatcher, Work, together
from slbench.engine.plan import CellPlan
from slbench.engine.tasks import Failure, Outcome
from slbench.engine.workers.machine import DEVICE
from slbench.plugin.resolving import ResolvedHead
from slbench.stats.metrics import METRICS, score
from slbench.stats.probabilities import offset_scale, tune_offsets

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Trials:
    """Each candidate's mean inner score, and its class offsets where the metric tunes them."""

    means: list[float]
    offsets: list[np.ndarray]

    @property
    def best(self) -> int:
        return int(np.argmax(self.means))


@dataclass(frozen=True, eq=False)
class Tuned:
    """A search over the outer folds, and what it cost. `trials` is empty where there was nothing to choose."""

    chosen: list[int]
    trials: list[Trials] = field(default_factory=list)
    fit_seconds: dict[str, float] = field(default_factory=dict)
    feature_seconds: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class HeadRun:
    """A head's out-of-fold predictions. `scores` are kept where the metric is computed from them."""

    tuned: Tuned
    predicted: np.ndarray
    scores: np.ndarray | None
    widths: list[int]
    diagnostics: dict[str, Any]
    device: str


@dataclass(eq=False)
class CellRun:
    plan: CellPlan
    search: Tuned
    heads: dict[str, HeadRun | Failure] = field(default_factory=dict)
    failure: Failure | None = None

    @property
    def device(self) -> str:
        """The accelerator that a stage or a head was put on, or else `cpu`."""
        steps = (stage.step for stage in self.plan.representation.stages)
        used = [str(step.params.get("device", step.device)) for step in steps]
        used += [result.device for result in self.heads.values() if isinstance(result, HeadRun)]
        return next((device for device in used if device != "cpu" and DEVICE.fullmatch(device)), "cpu")


class Evaluation:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.plan = dispatcher, dispatcher.plan

    async def run(self) -> CellRun:
        run = CellRun(self.plan, Tuned([0] * len(self.plan.splits.outer)))
        try:
            if self.plan.searched:
                run.search = await self._cached(self.plan.search_key, self._search)
        except Failure as failure:
            message = failure.message
            if failure.blame == "head":
                message = f"{self.plan.selector.name}, choosing among its candidates: {message}"
            run.failure = Failure("representation", message, failure.refused)
        else:
            results = await together(self._head(head, run.search.chosen) for head in self.plan.heads)
            run.heads = {head.name: result for head, result in zip(self.plan.heads, results, strict=True)}
            failures = [result for result in results if isinstance(result, Failure)]
            run.failure = next((failure for failure in failures if failure.blame == "representation"), None)
        self.dispatcher.meter.finish()
        return run

    async def _search(self) -> Tuned:
        work, trees = Work(self.plan.selector, SEARCH), range(len(self.plan.trees))
        by_fold = await together(
            together(self._trials(work, tree, outer) for tree in trees) for outer in self.plan.splits.outer
        )
        self.dispatcher.release(work)
        trials = [Trials([max(each.means) for each in by_tree], []) for by_tree in by_fold]
        return Tuned([each.best for each in trials], trials, work.fit_seconds, work.feature_seconds)

    async def _head(self, head: ResolvedHead, trees: list[int]) -> HeadRun | Failure:
        try:
            result = await self._cached(self.plan.head_key(head), lambda: self._tune_and_refit(head, trees))
        except Failure as failure:
            return failure
        self.dispatcher.meter.scored(head, result.predicted if result.scores is None else result.scores)
        return result

    async def _tune_and_refit(self, head: ResolvedHead, trees: list[int]) -> HeadRun:
        data, splits, metric = self.plan.data, self.plan.splits, METRICS[self.plan.metric]
        work = Work(head, LINEAR if head.linear else NONLINEAR)
        predicted = np.zeros(len(data), np.int32 if data.classes else np.float64)
        scores = np.zeros((len(data), len(data.classes)), np.float32) if metric.needs_scores else None

        async def test(tree: int, outer: Outer) -> tuple[Trials | None, Outcome]:
            trials = await self._trials(work, tree, outer) if self.plan.needs_inner(head) else None
            best = trials.best if trials else 0
            outcome = await self.dispatcher.fit(work, tree, outer.split, (best,))
            output, tested = outcome.predicted[0], splits.held_out(outer.split)
            if scores is not None:
                scores[tested] = output
            offsets = trials.offsets[best] if trials and trials.offsets else None
            predicted[tested] = classify(output, offsets) if output.ndim == 2 else output
            return trials, outcome

        tests = await together(map(test, trees, splits.outer))
        self.dispatcher.release(work)
        chosen = [trials.best if trials else 0 for trials, _ in tests]
        tuned = Tuned(
            chosen, [trials for trials, _ in tests if trials], work.fit_seconds, work.feature_seconds
        )
        widths, first = [outcome.width for _, outcome in tests], tests[0][1]
        return HeadRun(tuned, predicted, scores, widths, first.diagnostics, first.device)

    async def _trials(self, work: Work, tree: int, outer: Outer) -> Trials:
        every = tuple(range(len(work.head.candidates)))
        outcomes = await together(self.dispatcher.fit(work, tree, split, every) for split, _ in outer.inner)
        inner = [(*pair, outcome.predicted) for pair, outcome in zip(outer.inner, outcomes, strict=True)]
        return score_trials(self.plan.data.y, self.plan.splits, self.plan.metric, inner)

    async def _cached(self, key: str, compute: Callable[[], Awaitable[T]]) -> T:
        cache = self.dispatcher.cache
        if (value := cache.get(key)) is None:
            value = cache[key] = await compute()
        return value


def score_trials(
    y: np.ndarray, splits: Splits, metric: str, inner: Sequence[tuple[Split, int, np.ndarray]]
) -> Trials:
    """`inner` holds each split, the fold that it validates on, and its (candidates, held-out rows) outputs.

    A fit's other held-out fold is the outer fold itself. Its rows are dropped here, before anything is scored.
    """
    targets, outputs = [], []
    for split, fold, predicted in inner:
        held_out = splits.held_out(split)
        validating = (splits.folds[held_out] == fold) & splits.labelled[held_out]
        targets.append(y[held_out[validating]])
        outputs.append(predicted[:, validating])
    means, offsets = [], []
    for by_split in zip(*outputs, strict=True):
        if METRICS[metric].tunes_offsets:
            pooled = offset_scale(np.concatenate(by_split))
            offsets.append(tune_offsets(metric, np.concatenate(targets), pooled))
            by_split = tuple(classify(scores, offsets[-1]) for scores in by_split)
        means.append(float(np.mean([score(metric, *pair) for pair in zip(targets, by_split, strict=True)])))
    return Trials(means, offsets)


def classify(scores: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
    """Each row's class, from its (rows, classes) scores."""
    return (scores if offsets is None else offset_scale(scores) + offsets).argmax(axis=1)


def at_edge(candidates: Sequence[dict[str, Any]], chosen: Sequence[int]) -> list[str]:
    """The numeric parameters with three or more values whose winner was the same extreme in most folds.

    >>> at_edge([{"k": 1}, {"k": 2}, {"k": 3}], [2, 2, 2, 1, 0])
    ['k']
    """
    edges = []
    for name in candidates[0]:
        values: list[Any] = [candidate.get(name) for candidate in candidates]
        if all(type(value) in (int, float) for value in values) and len(set(values)) >= 3:
            winners = [values[index] for index in chosen]
            if 2 * max(winners.count(min(values)), winners.count(max(values))) > len(winners):
                edges.append(name)
    return edges
