"""The five losses on a batch. Their formulas are with the learners, in `trained`.

A constraint Cov = I is met by whitening within the batch. Unlike a penalty, that has no weight to tune.
"""

import torch
from torch import Tensor, nn

from slbench_contexture.learners.networks import Batch, Encoder, Network, TrainingSet, on_context


def whiten(values: Tensor, covariance: Tensor) -> Tensor:
    """Centred values at unit covariance. A small ridge lets a direction without variance stay so."""
    identity = torch.eye(len(covariance), device=covariance.device)
    ridge = 1e-5 * covariance.trace().detach() + 1e-12
    factor = torch.linalg.cholesky(covariance + ridge * identity, upper=True)
    return torch.linalg.solve_triangular(factor, values, upper=True, left=False)


class InputSide(nn.Module):
    """An objective whose encoder is a network Φ on the input."""

    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self.data, self.phi = data, Network(data)

    def features(self, batch: Batch) -> Tensor:
        return batch.centre(self.phi.on_sample(batch.rows))

    def white(self, batch: Batch) -> Tensor:
        features = self.features(batch)
        return whiten(features, batch.moment(features, features))

    def encoder(self) -> Encoder:
        return self.phi.encoder()


class ContextSide(nn.Module):
    """An objective that trains Ψ alone. The encoder on X is its average Φ = TΨ, not Ψ(x)."""

    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self.psi = on_context(data)

    def encoder(self) -> Encoder:
        return self.psi.encoder()


class SVMELoss(InputSide):
    def __init__(self, data: TrainingSet) -> None:
        super().__init__(data)
        self.psi = on_context(data)

    def forward(self, batch: Batch) -> Tensor:
        phi, psi = self.white(batch), self.psi(batch)
        return phi.shape[1] - batch.p @ (phi * (psi.first + psi.second)).sum(1) + psi.covariance.trace()


class KISELoss(InputSide):
    def forward(self, batch: Batch) -> Tensor:
        phi, root = self.white(batch), self.data.root[batch.rows]
        # A row meets itself more often in a batch than in the whole sample; that excess is taken off.
        own = batch.p.square() @ (root.square().sum(1) * phi.square().sum(1))
        excess = own * (1 - len(root) / len(self.data.root))
        return phi.shape[1] - batch.moment(root, phi).square().sum() + excess


class BalancedMSELoss(InputSide):
    def __init__(self, data: TrainingSet) -> None:
        super().__init__(data)
        self.readout = data.normal(data.shape.outputs, data.root.shape[1], 0.1)

    def forward(self, batch: Batch) -> Tensor:
        # E[A/√q(A) | x] is the root plus a constant, which centring removes as the bias would.
        target = batch.centre(self.data.root[batch.rows])
        prediction = self.features(batch) @ self.readout * 2 * self.readout.shape[1] ** -0.5
        return batch.p @ (prediction - target).square().sum(1)


class SpectralContrastiveLoss(ContextSide):
    def forward(self, batch: Batch) -> Tensor:
        psi = self.psi(batch)
        return -batch.p @ (psi.first * psi.second).sum(1) + psi.covariance.square().sum() / 2


class NonContrastiveLoss(ContextSide):
    def forward(self, batch: Batch) -> Tensor:
        psi = self.psi(batch)
        agreement = batch.moment(psi.first, psi.second)
        white = whiten(whiten(agreement, psi.covariance).T, psi.covariance)
        return 2 * (len(white) - white.trace())
