import hashlib

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import SplineTransformer

from slbench.data.pinned import load_pinned
from slbench_datasets import slbench_datasets, synthetic

DATASETS = {dataset.name: dataset for dataset in slbench_datasets()}

# Suites pin these datasets: a change here is a new version of each suite that has one.
BITS = {
    "smooth-steps": (600, "fa8d0189f7f10d50"),
    "synthetic-smooth": (2000, "cb7e15cd58243924"),
    "synthetic-steps": (2000, "0625e44f50e4a96f"),
    "synthetic-both": (2000, "af13d561faec3b25"),
    "synthetic-interactions": (2000, "e90851df165c8275"),
}


@pytest.mark.parametrize("name", BITS)
def test_the_values_never_change(name):
    data = load_pinned(DATASETS[name])
    values = np.column_stack([data.frame, data.y]).astype("<f8")
    assert (len(data), hashlib.sha256(values.tobytes()).hexdigest()[:16]) == BITS[name]
    assert data.synthetic


def test_every_synthetic_dataset_is_pinned_here():
    assert {name for name, dataset in DATASETS.items() if dataset.synthetic} == set(BITS)


def test_the_smooth_task_is_three_chebyshev_polynomials_and_noise():
    table = synthetic.generate(["smooth"], rows=20_000, seed=0)
    curves = [Chebyshev.basis(degree, domain=[0, 1])(table[f"x{n}"]) for n, degree in enumerate([3, 4, 2], 1)]
    noise = table["y"] - sum(curves)
    assert (noise.mean(), noise.std()) == pytest.approx((0, synthetic.NOISE), abs=0.005)


def test_steps_are_where_the_docs_put_them():
    points = np.zeros((6, 4))
    points[0, 1], points[3, 2], points[4, 3] = 0.38, 0.6, 0.84
    assert synthetic.steps(points).tolist() == [0, 1.5, -1.5, 1]


def test_no_additive_model_explains_the_interactions():
    table = synthetic.generate(["interactions"], rows=20_000, seed=0)
    y = table.pop("y")
    additive = SplineTransformer().fit_transform(table)
    assert LinearRegression().fit(additive, y).score(additive, y) < 0.01
    assert y.var() > 20 * synthetic.NOISE**2
