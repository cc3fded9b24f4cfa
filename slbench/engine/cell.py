"""Evaluating one cell: frozen stages, the representation's search, then each head's search and refit."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from slbench.cache import Cache, make_key
from slbench.engine.estimate import Estimate
from slbench.engine.plan import CellPlan
from slbench.engine.progress import Meter
from slbench.engine.queue import Claim, Owner, TaskQueue
from slbench.engine.splits import OUTER_FOLDS, Split, inner_splits, outer_split
from slbench.engine.tasks import Failure, Fit, Freeze, Outcome, Task
from slbench.engine.tuning import Trials, classify, score_trials
from slbench.plugin.heads import ResolvedHead
from slbench.plugin.nodes import Stored, walk
from slbench.stats.metrics import METRICS

T = TypeVar("T")

_FROZEN, _SEARCH, _LINEAR, _NONLINEAR = range(4)


@dataclass(eq=False)
class Tuned:
    """A search over the outer folds, and what it cost. `trials` is empty where there was nothing to choose."""

    chosen: list[int] = field(default_factory=lambda: [0] * len(OUTER_FOLDS))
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


@dataclass(eq=False)
class CellRun:
    plan: CellPlan
    search: Tuned = field(default_factory=Tuned)
    heads: dict[str, HeadRun | Failure] = field(default_factory=dict)
    failure: Failure | None = None


@dataclass(frozen=True)
class Services:
    """What all cells of a run share. `in_use` collects the cache entries that must not be pruned."""

    cache: Cache
    queue: TaskQueue
    time_limit: float | None
    in_use: set[str]


class Evaluation:
    """`rank` orders this cell's tasks among others': its dataset's place in the run, then its own."""

    def __init__(self, estimate: Estimate, services: Services, meter: Meter, rank: tuple[int, int]) -> None:
        self.plan, self.estimate, self.meter, self.rank = estimate.plan, estimate, meter, rank
        self.services, self.cache = services, services.cache
        self.owner = Owner()
        self._outcomes: dict[str, asyncio.Task[Outcome]] = {}
        self._frozen: asyncio.Future[Any] | None = None

    async def run(self) -> CellRun:
        run = CellRun(self.plan)
        try:
            if self.plan.searched:
                run.search = await self._cached(self.plan.search_key, self._search)
        except Failure as failure:
            blamed = f"{self.plan.selector.name}, choosing among its candidates: " * (failure.blame == "head")
            run.failure = Failure("representation", blamed + failure.message, failure.refused)
        else:
            results = await _all(self._head(head, run.search.chosen) for head in self.plan.heads)
            run.heads = {head.name: result for head, result in zip(self.plan.heads, results, strict=True)}
            failures = [result for result in results if isinstance(result, Failure)]
            run.failure = next((failure for failure in failures if failure.blame == "representation"), None)
        self._outcomes.clear()
        self.meter.finish()
        return run

    async def _search(self) -> Tuned:
        tuned, owner, trees = Tuned(), Owner(), range(len(self.plan.trees))
        for by_tree in await _all(
            _all(self._trials(self.plan.selector, owner, tree, fold, tuned, _SEARCH) for tree in trees)
            for fold in OUTER_FOLDS
        ):
            tuned.trials.append(Trials([max(trials.means) for trials in by_tree], []))
        tuned.chosen = [trials.best for trials in tuned.trials]
        self._outcomes.clear()
        return tuned

    async def _head(self, head: ResolvedHead, trees: list[int]) -> HeadRun | Failure:
        try:
            result = await self._cached(self.plan.head_key(head), lambda: self._tune_and_refit(head, trees))
        except Failure as failure:
            return failure
        self.meter.scored(head, result.predicted if result.scores is None else result.scores)
        return result

    async def _tune_and_refit(self, head: ResolvedHead, trees: list[int]) -> HeadRun:
        rows, metric = self.plan.rows, METRICS[self.plan.metric]
        tuned, owner, stage = Tuned(), Owner(), _LINEAR if head.linear else _NONLINEAR
        predicted = np.zeros(len(rows.y), np.int32 if rows.classes else np.float64)
        scores = np.zeros((len(rows.y), rows.classes), np.float32) if metric.needs_scores else None

        async def test(fold: int) -> tuple[Trials | None, Outcome]:
            trials = None
            if self.plan.needs_inner(head):
                trials = await self._trials(head, owner, trees[fold], fold, tuned, stage)
                tuned.chosen[fold] = trials.best
            split, best = outer_split(fold, rows.timed), tuned.chosen[fold]
            outcome = await self._fit(head, owner, (trees[fold], split, (best,)), tuned, stage)
            output, tested = outcome.predicted[0], rows.held_out(split)
            if scores is not None:
                scores[tested] = output
            offsets = trials.offsets[best] if trials and trials.offsets else None
            predicted[tested] = classify(output, offsets) if output.ndim == 2 else output
            return trials, outcome

        tests = await _all(map(test, OUTER_FOLDS))
        tuned.trials = [trials for trials, _ in tests if trials]
        for key in tuned.fit_seconds:
            self._outcomes.pop(key, None)
        return HeadRun(tuned, predicted, scores, [o.width for _, o in tests], tests[0][1].diagnostics)

    async def _trials(
        self, head: ResolvedHead, owner: Owner, tree: int, fold: int, tuned: Tuned, stage: int
    ) -> Trials:
        splits, every = inner_splits(fold, self.plan.rows.timed), tuple(range(len(head.candidates)))
        outcomes = await _all(
            self._fit(head, owner, (tree, split, every), tuned, stage) for split, _ in splits
        )
        inner = [
            (split, on, outcome.predicted) for (split, on), outcome in zip(splits, outcomes, strict=True)
        ]
        return score_trials(self.plan.rows, self.plan.metric, inner)

    async def _fit(
        self,
        head: ResolvedHead,
        owner: Owner,
        what: tuple[int, Split, tuple[int, ...]],
        tuned: Tuned,
        stage: int,
    ) -> Outcome:
        """Fits are keyed by their features and training rows, so outer folds share them."""
        plan, metric, (tree, split, candidates) = self.plan, METRICS[self.plan.metric], what
        keep_scores = metric.needs_scores or metric.tunes_offsets
        on = [plan.tree_keys[tree], plan.labels.key, split.train, split.held_out]
        key = make_key("fit", on, head.identity, candidates, keep_scores)

        async def outcome() -> Outcome:
            if key not in self.cache:
                await self._freeze_all()
                features = self.estimate.features(tree, split)
                fit = self.estimate.fit(head, tree, split, refit=len(candidates) < len(head.candidates))
                limits = (self._limit(features), self._limit(fit))
                task = Fit(key, plan.trees[tree], plan.labels, split, head, candidates, keep_scores, limits)
                share = fit + features * (stage == _SEARCH or head is plan.heads[0])
                # A search goes split by split, so that blocks which its candidates share are still cached.
                await self._submit(task, owner, (stage, 0 if stage == _SEARCH else -fit), share)
            return self.cache[key]

        if key not in self._outcomes:
            self._outcomes[key] = asyncio.create_task(outcome())
        result = await self._outcomes[key]
        tuned.fit_seconds[key] = result.seconds
        tuned.feature_seconds |= result.feature_seconds
        return result

    def _freeze_all(self) -> Awaitable[Any]:
        if self._frozen is None:
            stored = {n.chunks: n for tree in self.plan.trees for n in walk(tree) if isinstance(n, Stored)}
            chunks = [(node, index) for node in stored.values() for index in range(len(node.chunks))]
            self._frozen = _all(self._freeze(*chunk) for chunk in chunks)
        return self._frozen

    async def _freeze(self, node: Stored, index: int) -> None:
        """A chunk's source is needed only where the chunk itself is not cached."""
        key, stage = node.chunks[index], node.origin
        self.services.in_use.add(key)
        if stage is None or key in self.cache:
            return
        assert isinstance(stage.source, Stored)
        await self._freeze(stage.source, index)
        if key not in self.cache:
            seconds = self.estimate.frozen[stage.step.identity]
            task = Freeze(key, stage.step, stage.source.chunks[index], index == 0, self._limit(seconds))
            await self._submit(task, Owner(), (_FROZEN, index), seconds / len(node.chunks))
        self.services.in_use.discard(stage.source.chunks[index])

    async def _submit(self, task: Task, head: Owner, urgency: tuple[int, float], seconds: float) -> None:
        self.services.in_use.update([task.key, *task.inputs])
        self.plan.staging.write(task.inputs)
        claim = Claim(self.owner, head, (self.rank[0], urgency[0], self.rank[1], urgency[1]))
        await asyncio.wrap_future(self.services.queue.submit(task, claim))
        self.meter.advance(seconds)

    async def _cached(self, key: str, compute: Any) -> Any:
        if (value := self.cache.get(key)) is None:
            value = self.cache[key] = await compute()
        return value

    def _limit(self, expected: float) -> float:
        return self.services.time_limit or self.estimate.time_limit(expected)


def _all(awaitables: Iterable[Awaitable[T]]) -> "asyncio.Future[list[T]]":
    """The results in order, or the first error. Not a coroutine: a nested generator must be read at once."""
    return asyncio.gather(*awaitables)
