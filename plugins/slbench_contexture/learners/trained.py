"""Learners that train a network, and then order its outputs by the post-hoc eigenproblem.

A and A⁺ are independent draws given one X, and A⁻ comes from another X. A tilde means centred.
"""

from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any, ClassVar

import numpy as np

from slbench_contexture.checks import counts, within
from slbench_contexture.contexts import Context, Sample
from slbench_contexture.learners.base import Learner
from slbench_contexture.spectrum import post_hoc


@dataclass(eq=False)
class Trained(Learner):
    """Takes a `Learner`'s parameters, and:

    Attributes:
        spare: Outputs trained beyond `dimension`. The eigenproblem keeps the best, so they guard against
            a collapse of rank.
        hidden: The width of each of the `depth` hidden layers.
        rate: Adam's highest learning rate over the `steps`, each of which takes `batch` rows.
        device: Where to train. The fitted encoder runs on the CPU.
        loss_: The objective's value at the last step.
    """

    _: KW_ONLY
    dimension: int = 64
    spare: int = 0
    hidden: int = 128
    depth: int = 2
    steps: int = 300
    batch: int = 512
    rate: float = 0.01
    device: Any = "cpu"

    # Its class in `objectives`, by name, because importing torch waits until a fit.
    objective: ClassVar[str]

    def _learn(self, sample: Sample, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts(hidden=self.hidden, depth=self.depth, steps=self.steps, batch=self.batch)
        counts(0, spare=self.spare)
        within(0, inf, rate=self.rate)
        from slbench_contexture.learners import networks, objectives, training

        shape = networks.Shape(self.hidden, self.depth, self.dimension + self.spare)
        data = networks.TrainingSet(self.context_, sample, root, shape, self.device)
        objective = getattr(objectives, self.objective)(data)
        self.loss_ = training.minimise(objective, data, self.steps, self.batch, self.rate)
        self.encoder_ = objective.encoder()
        features = self._encode(sample.X)
        self.mean_ = sample.p @ features
        return post_hoc(features, root, sample.p)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_(X)


class SVME(Trained):
    """Two encoders: min E‖Φ(X) − Ψ(A)‖² subject to Cov Φ = I. The minimum is d − Σλᵢ."""

    objective = "SVMELoss"
    supervised_name = "svme-supervised"


class KISE(Trained):
    """One encoder: min E‖Φ̃(X)‖² − E[k(X, X′)⟨Φ̃(X), Φ̃(X′)⟩] subject to Cov Φ = I. The minimum is d − Σλᵢ."""

    objective = "KISELoss"
    supervised_name = "kise-supervised"


class SpectralContrastive(Trained):
    """min −E⟨Ψ̃(A), Ψ̃(A⁺)⟩ + ½E⟨Ψ̃(A), Ψ̃(A⁻)⟩², then Φ(x) = E[Ψ(A) | x]. The minimum is −½Σλᵢ²."""

    objective = "SpectralContrastiveLoss"
    supervised_name = "spectral-contrastive-supervised"


class NonContrastive(Trained):
    """min E‖Ψ(A) − Ψ(A⁺)‖² subject to Cov Ψ = I, then Φ(x) = E[Ψ(A) | x]. The minimum is 2(d − Σλᵢ)."""

    objective = "NonContrastiveLoss"
    supervised_name = "non-contrastive-supervised"


@dataclass(eq=False)
class BalancedMSE(Trained):
    """min E‖WΦ(X) + b − A/√q(A)‖² for a one-hot A. Up to a constant, the minimum is Σ_{i>d} λᵢ.

    The target is scaled. Weighting the loss by 1/√q(A), as the theorem is printed, finds another span.
    """

    context: Context | str = "labels"

    objective = "BalancedMSELoss"
    supervised_name = "balanced-mse"
