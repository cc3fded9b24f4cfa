"""Evaluating one cell: the representation's search, then each head's search and refit."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from slbench.data.splits import Outer, Split, Splits
from slbench.engine.dispatch import LINEAR, NONLINEAR, SEARCH, Dispatcher, Work, together
from slbench.engine.plan import CellPlan
from slbench.engine.tasks import Failure, Outcome
from slbench.engine.workers.local import Owner
from slbench.engine.workers.machine import DEVICE
from slbench.plugin.nodes import steps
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


@dataclass(eq=False)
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
        stages = (step for tree in self.plan.representation.trees for step in steps(tree))
        used = [str(step.params.get("device", step.device)) for step in stages]
        used += [result.device for result in self.heads.values() if isinstance(result, HeadRun)]
        return next((device for device in used if device != "cpu" and DEVICE.fullmatch(device)), "cpu")


class Evaluation:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self.plan = dispatcher, dispatcher.plan

    async def run(self) -> CellRun:
        run = CellRun(self.plan, self._untuned())
        try:
            if self.plan.searched:
                run.search = await self._cached(self.plan.search_key, self._search)
        except Failure as failure:
            blamed = ""
            if failure.blame == "head":
                blamed = f"{self.plan.selector.name}, choosing among its candidates: "
            run.failure = Failure("representation", blamed + failure.message, failure.refused)
        else:
            results = await together(self._head(head, run.search.chosen) for head in self.plan.heads)
            run.heads = {head.name: result for head, result in zip(self.plan.heads, results, strict=True)}
            failures = [result for result in results if isinstance(result, Failure)]
            run.failure = next((failure for failure in failures if failure.blame == "representation"), None)
        self.dispatcher.meter.finish()
        return run

    def _untuned(self) -> Tuned:
        return Tuned([0] * len(self.plan.splits.outer))

    async def _search(self) -> Tuned:
        tuned, work, trees = (
            self._untuned(),
            Work(self.plan.selector, SEARCH, Owner()),
            range(len(self.plan.trees)),
        )
        by_fold = (
            together(self._trials(work, tree, outer, tuned) for tree in trees)
            for outer in self.plan.splits.outer
        )
        for by_tree in await together(by_fold):
            tuned.trials.append(Trials([max(trials.means) for trials in by_tree], []))
        tuned.chosen = [trials.best for trials in tuned.trials]
        self.dispatcher.release(tuned.fit_seconds)
        return tuned

    async def _head(self, head: ResolvedHead, trees: list[int]) -> HeadRun | Failure:
        try:
            result = await self._cached(self.plan.head_key(head), lambda: self._tune_and_refit(head, trees))
        except Failure as failure:
            return failure
        self.dispatcher.meter.scored(head, result.predicted if result.scores is None else result.scores)
        return result

    async def _tune_and_refit(self, head: ResolvedHead, trees: list[int]) -> HeadRun:
        data, splits, metric = self.plan.data, self.plan.splits, METRICS[self.plan.metric]
        tuned, work = self._untuned(), Work(head, LINEAR if head.linear else NONLINEAR, Owner())
        predicted = np.zeros(len(data), np.int32 if data.classes else np.float64)
        scores = np.zeros((len(data), len(data.classes)), np.float32) if metric.needs_scores else None

        async def test(fold: int) -> tuple[Trials | None, Outcome]:
            trials = None
            if self.plan.needs_inner(head):
                trials = await self._trials(work, trees[fold], splits.outer[fold], tuned)
                tuned.chosen[fold] = trials.best
            split, best = splits.outer[fold].split, tuned.chosen[fold]
            outcome = await self._fit(work, trees[fold], split, (best,), tuned)
            output, tested = outcome.predicted[0], splits.held_out(split)
            if scores is not None:
                scores[tested] = output
            offsets = trials.offsets[best] if trials and trials.offsets else None
            predicted[tested] = classify(output, offsets) if output.ndim == 2 else output
            return trials, outcome

        tests = await together(map(test, range(len(splits.outer))))
        tuned.trials = [trials for trials, _ in tests if trials]
        self.dispatcher.release(tuned.fit_seconds)
        widths, first = [outcome.width for _, outcome in tests], tests[0][1]
        return HeadRun(tuned, predicted, scores, widths, first.diagnostics, first.device)

    async def _trials(self, work: Work, tree: int, outer: Outer, tuned: Tuned) -> Trials:
        splits, every = outer.inner, tuple(range(len(work.head.candidates)))
        outcomes = await together(self._fit(work, tree, split, every, tuned) for split, _ in splits)
        inner = [
            (*validation, outcome.predicted) for validation, outcome in zip(splits, outcomes, strict=True)
        ]
        return score_trials(self.plan.data.y, self.plan.splits, self.plan.metric, inner)

    async def _fit(
        self, work: Work, tree: int, split: Split, candidates: tuple[int, ...], tuned: Tuned
    ) -> Outcome:
        key, outcome = await self.dispatcher.fit(work, tree, split, candidates)
        tuned.fit_seconds[key] = outcome.seconds
        tuned.feature_seconds |= outcome.feature_seconds
        return outcome

    async def _cached(self, key: str, compute: Callable[[], Awaitable[T]]) -> T:
        cache = self.dispatcher.cache
        if (value := cache.get(key)) is None:
            value = cache[key] = await compute()
        return value
