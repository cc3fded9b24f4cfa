"""Adam, written out because its rounding is part of released scores.

`torch.optim.Adam` orders the arithmetic differently. That changes the features by about 1 part in 10,000, and
moves `hgb` on them past the tolerance of a rerun.
"""

import math

import torch
from torch import nn

from slbench import InputError
from slbench_contexture.learners.networks import TrainingSet

MOMENTUM, MEMORY = 0.9, 0.99
WARM_UP = 10


@torch.enable_grad()
def minimise(objective: nn.Module, data: TrainingSet, steps: int, batch: int, rate: float) -> float:
    """Train with a learning rate that warms up and then falls on a cosine. Returns the last loss."""
    parameters = list(objective.parameters())
    means = [torch.zeros_like(parameter) for parameter in parameters]
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    diverged = InputError(f"Training diverged. Use a rate below {rate:g}.")
    for step in range(1, steps + 1):
        try:
            loss = objective(data.batch(batch))
        except torch.linalg.LinAlgError as error:
            raise diverged from error
        gradients = torch.autograd.grad(loss, parameters)
        schedule = min(1, step / WARM_UP) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2
        size = rate * schedule * math.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
        with torch.no_grad():
            for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
                mean.lerp_(gradient, 1 - MOMENTUM)
                square.lerp_(gradient.square(), 1 - MEMORY)
                parameter.addcdiv_(mean, square.sqrt().add_(1e-12), value=-size)
    if not math.isfinite(last := loss.item()):
        raise diverged
    return last
