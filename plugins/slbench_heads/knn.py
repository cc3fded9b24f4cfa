"""Nearest neighbours: one search for the largest k, whose first columns serve the smaller ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

import slbench
from slbench_heads.base import Head, Predictor, ProbabilityClassifier, Regressor, row_blocks


@dataclass(frozen=True)
class Neighbours:
    index: NearestNeighbors
    y: np.ndarray
    classes: int
    settings: list[tuple[int, str]]

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        blocks = [self._predict(X[block]) for block in row_blocks(len(X), self.index.n_neighbors)]
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def _predict(self, X: np.ndarray) -> list[np.ndarray]:
        distances, rows = self.index.kneighbors(X)
        nearest = {k: self._first(k, X, distances, rows) for k in {k for k, _ in self.settings}}
        return [self._vote(nearest[k], _weights(distances[:, :k], rule)) for k, rule in self.settings]

    def _first(self, k: int, X: np.ndarray, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The targets of the k nearest. Where the kth ties with the next, a search for k alone decides."""
        first = rows[:, :k].copy()
        if k < rows.shape[1] and (tied := distances[:, k - 1] == distances[:, k]).any():
            first[tied] = self.index.kneighbors(X[tied], k, return_distance=False)
        return self.y[first]

    def _vote(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if not self.classes:
            return (targets * weights).sum(axis=1) / weights.sum(axis=1)
        slots = targets + self.classes * np.arange(len(targets))[:, None]
        votes = np.bincount(slots.ravel(), weights.ravel(), len(targets) * self.classes)
        return votes.reshape(-1, self.classes) / weights.sum(axis=1, keepdims=True)


def _weights(distances: np.ndarray, rule: str) -> np.ndarray:
    """Equal weights, or inverse distances, under which exact matches take the whole vote."""
    if rule == "uniform":
        return np.ones(distances.shape)
    if rule != "distance":
        raise slbench.InputError(f"unknown weights {rule!r}; use uniform or distance")
    matches = distances == 0
    return np.where(matches[:, :1], matches, 1 / np.where(matches, 1, distances)).astype(np.float64)


class KNN(Head):
    """scikit-learn's k nearest neighbours, with k capped at the number of training rows."""

    shared = ("n_neighbors", "weights")

    def __init__(self, n_neighbors: int = 10, weights: str = "uniform"):
        self.n_neighbors = n_neighbors
        self.weights = weights

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        settings = [(min(variant.n_neighbors, len(X)), variant.weights) for variant in variants]
        # scikit-learn's own choice for a small k. Left to itself it would switch with k, and so would ties.
        algorithm = "brute" if X.shape[1] > 15 else "kd_tree"
        index = NearestNeighbors(n_neighbors=max(k for k, _ in settings), algorithm=algorithm)
        return Neighbours(index.fit(X), y, classes, settings)


class KNNClassifier(ProbabilityClassifier, KNN):
    pass


class KNNRegressor(Regressor, KNN):
    pass
