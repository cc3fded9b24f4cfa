"""Finite contexts whose singular functions are known in closed form."""

from functools import reduce
from itertools import product

import numpy as np

from slbench_contexture.contexts import Sample, Table

ROOT_2 = np.sqrt(2)

# Rectangular and not uniform: s = (0.8, 0.5).
A = Table(np.array([[36, 2, 1, 1], [2, 14, 2, 2], [2, 4, 7, 7]]) / 80)
A_MARGINAL = np.array([0.5, 0.25, 0.25])
A_FUNCTIONS = np.array([[1, -1, -1], [0, ROOT_2, -ROOT_2]]).T


def bits(count):
    return np.array(list(product([1.0, -1.0], repeat=count)))


def flips(*correlations):
    """A flips bit j so that E[AⱼXⱼ] = rⱼ. The singular functions are the parities, with s = Π rⱼ."""
    joint = reduce(np.kron, [np.array([[1 + r, 1 - r], [1 - r, 1 + r]]) / 4 for r in correlations])
    return Table(joint, bits(len(correlations)))


B = flips(0.9, 0.7, 0.5)
B_EIGENVALUES = np.array([0.81, 0.49, 0.3969, 0.25, 0.2025, 0.1225, 0.099225])
B_FUNCTIONS = np.column_stack(
    [bits(3)[:, subset].prod(axis=1) for subset in ([0], [1], [0, 1], [2], [0, 2], [1, 2], [0, 1, 2])]
)


def sample(X, y=None):
    return Sample(X, np.full(len(X), 1 / len(X)), y)


def root_of(table):
    return table.fit_root(Sample(table.states, table.marginal(table.states)))


def same_up_to_sign(first, second, tolerance=1e-9):
    signs = np.sign((first * second).sum(axis=0))
    return first.shape == second.shape and np.allclose(first * signs, second, atol=tolerance)
