"""Components for tests, sound and faulty. They import numpy alone, so that a worker starts quickly."""

import os
import signal
import time
from pathlib import Path
from typing import ClassVar

import numpy as np


class Columns:
    on = "frame"

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        numbers = X.select_dtypes("number") if hasattr(X, "iloc") else X
        return np.nan_to_num(np.array(numbers, dtype=float))


class Powers(Columns):
    candidates: ClassVar = {"degree": [1, 2, 3]}

    def __init__(self, degree=1):
        self.degree = degree

    def transform(self, X):
        numbers = super().transform(X)
        return np.hstack([numbers**power for power in range(1, self.degree + 1)])


class NearestLabel(Columns):
    """The label of the nearest training row, which gives away any label that it is wrongly shown."""

    supervised = True

    def fit(self, X, y):
        self.rows, self.labels = super().transform(X), y
        return self

    def transform(self, X):
        distances = ((super().transform(X)[:, None] - self.rows) ** 2).sum(axis=2)
        return self.labels[distances.argmin(axis=1)][:, None].astype(float)


class BatchScaled(Columns):
    def transform(self, X):
        X = super().transform(X)
        return (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)


class NotFinite(Columns):
    def transform(self, X):
        return super().transform(X) * np.nan


class CrashingFeatures(Columns):
    def fit(self, X, y=None):
        os.kill(os.getpid(), signal.SIGSEGV)


class Letters:
    """A frozen stage on texts: one row of counts for each word."""

    on, frozen = "texts", True
    seen: ClassVar = []

    def __init__(self, letters="aeiou"):
        self.letters = letters

    def transform(self, texts):
        self.seen.append(list(texts))
        return [np.array([[word.count(x) for x in self.letters] for word in t.split()], float) for t in texts]


class Lengths:
    on, frozen = "texts", True

    def transform(self, texts):
        return [[len(text)] for text in texts]


class MeanWord:
    on, frozen = "support.components:Letters", True

    def __init__(self, power=1):
        self.power = power

    def transform(self, texts):
        return np.stack([(words**self.power).mean(axis=0) for words in texts])


class LeastSquares:
    linear = True
    candidates: ClassVar = {"alpha": [0.1, 10.0, 1000.0]}

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        self.classify = y.dtype.kind == "i"
        targets = np.eye(y.max() + 1)[y] if self.classify else y
        self.centre, self.mean = X.mean(axis=0), targets.mean(axis=0)
        X = X - self.centre
        self.weights = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ (targets - self.mean))
        return self

    def decision_function(self, X):
        return (X - self.centre) @ self.weights + self.mean

    def predict(self, X):
        return self.decision_function(X).argmax(axis=1) if self.classify else self.decision_function(X)


class Quadratic(LeastSquares):
    linear = False

    def fit(self, X, y):
        return super().fit(np.hstack([X, X**2]), y)

    def decision_function(self, X):
        return super().decision_function(np.hstack([X, X**2]))


class Slow(Quadratic):
    def fit(self, X, y):
        time.sleep(0.05)
        return super().fit(X, y)


class Greedy(Quadratic):
    candidates: ClassVar = {"alpha": list(range(1, 10))}


class Hanging(Quadratic):
    def fit(self, X, y):
        time.sleep(600)


class Forking(Quadratic):
    def fit(self, X, y):
        if child := os.fork():
            Path(os.environ["CHILD"]).write_text(str(child))
        time.sleep(600)


class Crashing(Quadratic):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGSEGV)


class Killed(Quadratic):
    """As the kernel ends a process when memory runs out."""

    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


class Hungry(Quadratic):
    def fit(self, X, y):
        np.empty(1 << 56)


class Chatty(Quadratic):
    def fit(self, X, y):
        print("chatter", flush=True)
        return super().fit(X, y)


class Flaky(Quadratic):
    def fit(self, X, y):
        if os.environ.get("FLAKY"):
            raise RuntimeError("not today")
        return super().fit(X, y)


def spec(name):
    return f"{__name__}:{name}"


def specs(*names):
    return [spec(name) for name in names]
