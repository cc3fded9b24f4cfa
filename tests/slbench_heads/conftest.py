import pkgutil
from dataclasses import dataclass

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import slbench_heads
from slbench.plugin.components import settings

HEADS = {head.name: head for head in slbench_heads.slbench_heads()}


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    truth: np.ndarray
    classes: int

    def estimator(self, name):
        target = HEADS[name].target("classification" if self.classes else "regression")
        if target is None:
            pytest.skip(f"{name} has no regressor")
        return pkgutil.resolve_name(target)(**HEADS[name].params)

    def outputs(self, name, candidates=None):
        """Each candidate, by default the declared ones, with its output on the new rows."""
        candidates = candidates or settings(HEADS[name].candidates)
        outputs = self.estimator(name).fit_candidates(self.X, self.y, candidates)(self.new)
        return list(zip(candidates, outputs, strict=True))

    def score(self, output):
        if self.classes:
            return np.mean(output.argmax(axis=1) == self.truth)
        return 1 - np.mean((output - self.truth) ** 2) / self.truth.var()


@pytest.fixture(scope="session")
def make_problem():
    def make(classes, rows=200, columns=5, seed=0):
        """A linear term, an interaction and noise, cut into classes of equal size unless `classes` is 0."""
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows + 200, columns)).astype(np.float32)
        y = X[:, 0] + 1.5 * X[:, 1] * X[:, 2] + rng.normal(0, 0.1, len(X))
        if classes:
            y = np.argsort(np.argsort(y)) * classes // len(y)
        return Problem(X[:rows], y[:rows], X[rows:], y[rows:], classes)

    return make


@pytest.fixture(params=[0, 2, 3], ids=["regression", "binary", "multiclass"])
def classes(request):
    return request.param


@pytest.fixture(params=list(HEADS))
def head(request):
    return HEADS[request.param]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield
