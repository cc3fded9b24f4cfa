"""Training on a device, with torch's `meta` device standing in for a GPU. It has shapes and types, and no values."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from slbench_contexture.learners import KISE, SVME, BalancedMSE, NonContrastive, SpectralContrastive
from slbench_heads.mlp import MLPClassifier, MLPRegressor
from slbench_tabular.meta_ridge import MetaRidge

aten = torch.ops.aten
X, Y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3

ESTIMATORS = [
    partial(MLPClassifier, (8, 8), length=0.4),
    partial(MLPRegressor, (8,), "smooth", length=0.4),
    *(partial(MetaRidge, width, hidden=5, steps=2) for width in (4, 40)),
    *(
        partial(learner, word, dimension=3, hidden=5, steps=1, landmarks=20)
        for learner in (SVME, KISE, SpectralContrastive, NonContrastive, BalancedMSE)
        for word in ("rbf", "scarf", "labels")
    ),
]


class StrictDevice(TorchDispatchMode):
    """Refuses what CUDA or MPS would, and makes up the values that are read back."""

    used = False

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        given = tensors((args, kwargs))
        if any(tensor.is_meta for tensor in given):
            self.used = True
            if operation is aten._local_scalar_dense.default:
                return 1.0
            if operation is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
                return made_up(given[0])
            left = [
                tensor for tensor in given if tensor.is_cpu and tensor.ndim and tensor.is_floating_point()
            ]
            assert not left or operation is aten.copy_.default, f"{operation} mixes devices"
            assert operation is not aten.linalg_lu_solve.default, "unreliable on MPS"
        result = operation(*args, **kwargs)
        assert not any(t.is_meta and t.dtype == torch.float64 for t in tensors(result)), "MPS has no float64"
        return result


def tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def made_up(tensor):
    """Positive definite where it is square, since it may be factorised."""
    values = torch.rand(tensor.shape, dtype=tensor.dtype, generator=torch.Generator().manual_seed(0))
    square = values.ndim > 1 and values.shape[-1] == values.shape[-2]
    return values @ values.mT + torch.eye(values.shape[-1]) if square else values


@pytest.mark.parametrize("make", ESTIMATORS, ids=lambda make: f"{make.func.__name__}-{make.args[0]}")
def test_training_stays_on_the_device_and_the_fitted_model_needs_none(make, monkeypatch):
    # Inference mode would hide the copies between devices.
    monkeypatch.setattr(torch, "inference_mode", torch.no_grad)
    with StrictDevice() as training:
        fitted = make(device="meta").fit(X, Y)
    with StrictDevice() as afterwards:
        output = (fitted.transform if hasattr(fitted, "transform") else fitted.predict)(X)
    assert training.used
    assert not afterwards.used
    assert len(output) == len(X)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [(lambda on: on @ torch.ones(2), "mixes devices"), (torch.Tensor.double, "float64")],
)
def test_the_stand_in_notices_mistakes(mistake, message):
    with StrictDevice(), pytest.raises(AssertionError, match=message):
        mistake(torch.ones(2, device="meta"))
