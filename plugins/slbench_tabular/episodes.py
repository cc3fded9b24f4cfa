"""Training a feature map through a closed-form Ridge solve (R2-D2: Bertinetto et al., 2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from slbench import InputError

LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
CHECK_EVERY = 10
PATIENCE = 15

Layers = list[tuple[np.ndarray, np.ndarray]]


class Episodes(NamedTuple):
    """Arrays of (episodes, rows, columns). The first `support` rows are fitted, and the rest scored."""

    inputs: np.ndarray
    targets: np.ndarray
    support: int


@dataclass(frozen=True)
class Course:
    """What to train on. With `held_out`, training keeps the step that scored best on it."""

    draw: Callable[[], Episodes]
    steps: int
    held_out: Episodes | None = None


def ridge_predict(
    support: torch.Tensor, targets: torch.Tensor, query: torch.Tensor, alpha: torch.Tensor
) -> torch.Tensor:
    """ŷ_q = Z_q Z_sᵀ (Z_s Z_sᵀ + αI)⁻¹ y_s, or the equal Z_q (Z_sᵀZ_s + αI)⁻¹ Z_sᵀ y_s where that is smaller.

    Centring on the support rows leaves the intercept unpenalised.
    """
    centre, level = support.mean(-2, keepdim=True), targets.mean(-2, keepdim=True)
    support, query, targets = support - centre, query - centre, targets - level
    rows, width = support.shape[-2:]
    penalty = alpha * torch.eye(min(rows, width), dtype=support.dtype, device=support.device)
    if rows <= width:
        weights = support.mT @ _solve(support @ support.mT + penalty, targets)
    else:
        weights = _solve(support.mT @ support + penalty, support.mT @ targets)
    return query @ weights + level


def _solve(matrix: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """On the CPU: on MPS this gradient is missing in some versions of torch, and wrong in others."""
    return torch.linalg.solve(matrix.cpu(), right.cpu()).to(matrix.device)


class FeatureMap:
    """SiLU layers and the log of α per support row, in one vector so that a step is a few operations."""

    def __init__(self, sizes: list[int], rng: np.random.RandomState, device: str) -> None:
        pieces = []
        for inputs, outputs in pairwise(sizes):
            pieces += [rng.normal(size=(inputs, outputs)) / np.sqrt(inputs), rng.normal(size=outputs) / 2]
        pieces.append(np.zeros(1))
        self.shapes = [piece.shape for piece in pieces]
        flat = np.concatenate([piece.ravel() for piece in pieces])
        try:
            self.vector = torch.tensor(flat, dtype=torch.float32, device=device, requires_grad=True)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f'torch cannot use the device "{device}". Try "cpu".') from error

    def _unpack(self, vector: torch.Tensor) -> tuple[list[tuple[torch.Tensor, torch.Tensor]], torch.Tensor]:
        pieces = vector.split([int(np.prod(shape)) for shape in self.shapes])
        *arrays, log_alpha = (piece.view(shape) for piece, shape in zip(pieces, self.shapes, strict=True))
        return list(zip(arrays[::2], arrays[1::2], strict=True)), 0.1 * log_alpha.exp() + 1e-4

    def loss(self, episodes: Episodes) -> torch.Tensor:
        """The query rows' squared error under Ridge fitted to the support rows."""
        layers, alpha = self._unpack(self.vector)
        z, y = (torch.as_tensor(a, dtype=torch.float32, device=self.vector.device) for a in episodes[:2])
        for weights, bias in layers:
            z = torch.nn.functional.silu(z @ weights + bias)
        s = episodes.support
        return (ridge_predict(z[:, :s], y[:, :s], z[:, s:], alpha * s) - y[:, s:]).square().mean()

    @torch.enable_grad()
    def train(self, course: Course) -> tuple[Layers, float]:
        """AdamW, with a learning rate that warms up and then falls on a cosine."""
        adam = torch.optim.AdamW([self.vector], betas=(0.9, 0.99))
        best, best_loss, stale = self.vector.detach(), np.inf, 0
        for step in range(course.steps):
            rate = LEARNING_RATE * min((step + 1) / 50, (1 + np.cos(np.pi * step / course.steps)) / 2)
            # Released scores were made without AdamW's bias correction of the mean gradient, so it is undone.
            bias = 1 - 0.9 ** (step + 1)
            adam.param_groups[0].update(lr=float(rate * bias), weight_decay=WEIGHT_DECAY / bias)
            adam.zero_grad()
            self.loss(course.draw()).backward()
            adam.step()
            with torch.no_grad():
                if course.held_out and (step % CHECK_EVERY == 0 or step == course.steps - 1):
                    stale += 1
                    if (loss := self.loss(course.held_out).item()) < best_loss:
                        best, best_loss, stale = self.vector.clone(), loss, 0
                    if stale > PATIENCE + step / CHECK_EVERY / 3:
                        break
        layers, alpha = self._unpack(best.cpu().double())
        return [(weights.numpy(), bias.numpy()) for weights, bias in layers], alpha.item()
