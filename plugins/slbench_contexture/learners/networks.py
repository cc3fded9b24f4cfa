"""The encoders that are trained: Φ on inputs, and Ψ on the context variable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from slbench import InputError
from slbench_contexture.contexts import Augmentation, Context, Sample

Encoder = Callable[[np.ndarray], np.ndarray]

# A batch's rows share this many random transformations, and a fitted encoder averages over as many.
TRANSFORMATIONS = 32


@dataclass(frozen=True)
class Shape:
    hidden: int
    depth: int
    outputs: int


class Batch(NamedTuple):
    rows: np.ndarray
    p: Tensor

    def centre(self, values: Tensor) -> Tensor:
        return values - self.p @ values

    def moment(self, left: Tensor, right: Tensor) -> Tensor:
        """E[left rightᵀ]."""
        return left.T @ (self.p[:, None] * right)


class TrainingSet:
    """A fitted context and its sample, on the device. All randomness comes from `rng`, none from torch."""

    def __init__(self, context: Context, sample: Sample, root: np.ndarray, shape: Shape, device: Any) -> None:
        self.context, self.sample, self.shape, self.device = context, sample, shape, device or "cpu"
        self.rng = np.random.default_rng(sample.seed)
        try:
            self.X = self.tensor(sample.X)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f'torch can\'t use the device {device!r}. Use "cpu".') from error
        self.root = self.tensor(root)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def normal(self, rows: int, columns: int, deviation: float = 1.0) -> nn.Parameter:
        return nn.Parameter(self.tensor(self.rng.normal(0, deviation, (rows, columns))))

    def batch(self, size: int) -> Batch:
        rows = self.rng.permutation(len(self.X))[:size]
        return Batch(rows, self.tensor(self.sample.p[rows] / self.sample.p[rows].sum()))


class Network(nn.Module):
    """An MLP with skip connections. Its input passes through asinh, which tames wild cells."""

    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        X, shape = data.sample.X, data.shape
        self.register_buffer("mean", data.tensor(X.mean(axis=0)))
        self.deviation = float(np.sqrt(X.var(axis=0).mean())) or 1.0
        widths = [X.shape[1]] + [shape.hidden] * shape.depth
        # Weights are stored at unit scale and scaled in use, so that one learning rate suits every width.
        self.weights = nn.ParameterList(data.normal(width, shape.hidden, 0.25) for width in widths[:-1])
        self.biases = data.normal(shape.depth, shape.hidden)
        self.readout = data.normal(shape.hidden, shape.outputs, 0.1)
        self.tamed_sample: Tensor | None = self._tame(data.X)  # once: asinh costs more than a layer

    def forward(self, X: Tensor) -> Tensor:
        return self._layers(self._tame(X))

    def on_sample(self, rows: np.ndarray) -> Tensor:
        assert self.tamed_sample is not None
        return self._layers(self.tamed_sample[rows])

    def _tame(self, X: Tensor) -> Tensor:
        return torch.asinh((X - self.mean) / self.deviation)

    def _layers(self, values: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            step = nn.functional.gelu(torch.addmm(bias, values, weight, alpha=4 * len(weight) ** -0.5))
            values = values + step if layer else step
        return values @ self.readout * len(self.readout) ** -0.5

    def encoder(self) -> Encoder:
        self.tamed_sample = None
        # In float64, since whitening magnifies rounding, and that would tie a row's features to its batch.
        return partial(_run, self.cpu().double().requires_grad_(False))


class Moments(NamedTuple):
    """Ψ̃(A) and Ψ̃(A⁺) for each row of a batch, or their means given the row; and Cov Ψ."""

    first: Tensor
    second: Tensor
    covariance: Tensor


class OnValues(nn.Module):
    """Ψ on a finite context, where means over A are exact: a network on landmarks, or else a free table."""

    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self.data, context = data, data.context
        if context.landmarks_ is None:
            self.table = data.normal(data.root.shape[1], data.shape.outputs, 0.05)
        else:
            self.network, self.q = Network(data), data.tensor(context.q_)

    def coordinates(self) -> Tensor:
        """C = √q · Ψ̃, so that E[Ψ̃(A) | x] = r(x)C and Cov Ψ = CᵀC."""
        landmarks = self.data.context.landmarks_
        if landmarks is None:
            return self.table * 2 * len(self.table) ** -0.5
        values = self.network.on_sample(landmarks)
        return self.q.sqrt()[:, None] * (values - self.q @ values)

    def forward(self, batch: Batch) -> Moments:
        coordinates = self.coordinates()
        means = self.data.root[batch.rows] @ coordinates
        return Moments(means, means, coordinates.T @ coordinates)

    def encoder(self) -> Encoder:
        return partial(_mean_over_values, self.data.context, self.coordinates().numpy(force=True))


class OnViews(nn.Module):
    """Ψ on an augmentation's views, two fresh ones for each row."""

    def __init__(self, data: TrainingSet, context: Augmentation) -> None:
        super().__init__()
        self.data, self.context, self.network = data, context, Network(data)

    def forward(self, batch: Batch) -> Moments:
        groups = np.array_split(self.data.sample.X[batch.rows], min(TRANSFORMATIONS, len(batch.rows)))
        views = np.vstack([self.context.view(group, self.data.rng) for group in groups * 2])
        first, second = map(batch.centre, self.network(self.data.tensor(views)).chunk(2))
        return Moments(first, second, (batch.moment(first, first) + batch.moment(second, second)) / 2)

    def encoder(self) -> Encoder:
        return partial(_mean_over_views, self.context, self.network.encoder())


def on_context(data: TrainingSet) -> OnValues | OnViews:
    context = data.context
    return OnViews(data, context) if isinstance(context, Augmentation) else OnValues(data)


def _run(network: Network, X: np.ndarray) -> np.ndarray:
    return network(torch.tensor(np.ascontiguousarray(X))).numpy()


def _mean_over_values(context: Context, coordinates: np.ndarray, X: np.ndarray) -> np.ndarray:
    return context.root(X) @ coordinates


def _mean_over_views(context: Augmentation, encoder: Encoder, X: np.ndarray) -> np.ndarray:
    draws = max(TRANSFORMATIONS, context.draws)
    return np.asarray(sum(encoder(context.fixed_view(X, draw)) for draw in range(draws))) / draws
