"""ReLU networks in torch. Candidates are checkpoints of two runs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch

from slbench_heads.base import Head, Predictor, ProbabilityClassifier, Regressor, probabilities


@dataclass(frozen=True)
class Networks:
    networks: list[list[np.ndarray]]
    classes: int
    centre: float
    unit: float

    def __call__(self, X: np.ndarray) -> list[np.ndarray]:
        outputs = []
        for layers in self.networks:
            h = X
            for layer in layers[:-1]:
                h = np.maximum(h @ layer[:-1] + layer[-1], 0)
            h = h @ layers[-1][:-1] + layers[-1][-1]
            outputs.append(probabilities(h) if self.classes else h[:, 0] * self.unit + self.centre)
        return outputs


class MLP(Head):
    shared = ("length",)

    def __init__(
        self,
        hidden: tuple[int, ...] = (128,),
        length: int = 8,
        style: str = "smooth",
        random_state: int = 42,
        device: str = "cpu",
    ):
        self.hidden = hidden
        self.length = length
        self.style = style
        self.random_state = random_state
        self.device = device

    def _fit_together(self, X: np.ndarray, y: np.ndarray, classes: int, variants: list[Self]) -> Predictor:
        rng = np.random.default_rng(self.random_state)
        centre, unit = (0.0, 1.0) if classes else (y.mean(), y.std() or 1.0)
        Y = np.eye(classes)[y] if classes else (y[:, None] - centre) / unit
        rows, targets = torch.tensor(X), torch.tensor(Y, dtype=torch.float32)
        layers = [
            torch.tensor(rng.uniform(-1, 1, (a + 1, b)) / a**0.5, dtype=torch.float32, requires_grad=True)
            for a, b in pairwise([X.shape[1], *self.hidden, Y.shape[1]])
        ]
        optimiser = torch.optim.AdamW(layers, 0.01 if self.style == "sharp" else 0.002, fused=True)
        kept = {}
        for length in range(1, 1 + max(variant.length for variant in variants)):
            for batch in torch.tensor(np.concatenate([rng.permutation(len(X)) for _ in range(3)])).split(256):
                h = rows[batch]
                for layer in layers[:-1]:
                    h = torch.addmm(layer[-1], h, layer[:-1]).relu()
                h = torch.addmm(layers[-1][-1], h, layers[-1][:-1])
                loss = torch.nn.functional.cross_entropy if classes else torch.nn.functional.mse_loss
                optimiser.zero_grad()
                loss(h, targets[batch]).backward()
                optimiser.step()
            kept[length] = [layer.detach().numpy().copy() for layer in layers]
        return Networks([kept[variant.length] for variant in variants], classes, centre, unit)


class MLPClassifier(ProbabilityClassifier, MLP):
    pass


class MLPRegressor(Regressor, MLP):
    pass
