"""Few-shot sinusoids: a basis learned across tasks against tuned fixed bases of the same width.

A task is y = A·sin(ωx + φ) + noise on [−5, 5]. Each fixed basis has its shape and Ridge's penalty tuned on
the tasks that the learned one trains on, and all are scored on the same new tasks.

Run: python benchmarks/few_shot.py. It exits with 1 unless the learned basis clearly wins every comparison.
"""

import sys
from itertools import product

import numpy as np

from slbench_tabular.meta_ridge import MetaRidge

WIDTH = 16
ROWS = 50
NOISE = 0.1
PENALTIES = np.logspace(-6, 1, 15)
FAMILIES = {"ω = 1": (1.0, 1.0), "ω in [0.8, 1.2]": (0.8, 1.2)}


def sinusoids(count, frequencies, rng):
    """Inputs and targets, each (tasks, rows)."""
    x = rng.uniform(-5, 5, (count, ROWS))
    amplitude, omega, phase = (rng.uniform(*ends, (count, 1)) for ends in [(0.1, 5), frequencies, (0, np.pi)])
    return x, amplitude * np.sin(omega * x + phase) + NOISE * rng.normal(size=x.shape)


def cosines(x, decay):
    k = np.arange(1, WIDTH + 1)
    return np.cos(k * np.pi * (x[..., None] + 5) / 10) / k**decay


def gaussians(x, length):
    return np.exp(-0.5 * ((x[..., None] - np.linspace(-7, 7, WIDTH)) / length) ** 2)


def fourier(x, highest):
    angles = x[..., None] * np.linspace(0, highest, WIDTH // 2 + 1)[1:]
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)


FIXED = {cosines: np.linspace(0, 4, 9), gaussians: np.geomspace(0.5, 5, 9), fourier: np.geomspace(0.7, 3, 9)}


def errors(features, y, shots, alpha):
    """Each task's mean squared error, with Ridge fitted to its first rows."""
    features = features - features[:, :shots].mean(axis=1, keepdims=True)
    y = (y - y[:, :shots].mean(axis=1, keepdims=True))[..., None]
    support, query = features[:, :shots], features[:, shots:]
    dual = np.linalg.solve(support @ support.mT + alpha * np.eye(shots), y[:, :shots])
    return np.mean((query @ support.mT @ dual - y[:, shots:]) ** 2, axis=(1, 2))


def tuned_errors(basis, known, new, shots):
    features = {shape: basis(known[0], shape) for shape in FIXED[basis]}
    shape, alpha = min(
        product(features, PENALTIES),
        key=lambda pair: errors(features[pair[0]], known[1], shots, pair[1]).mean(),
    )
    return errors(basis(new[0], shape), new[1], shots, alpha)


def main():
    rng, wins = np.random.default_rng(0), []
    print(f"Mean squared error on 1,000 new tasks, {WIDTH} features; the noise alone gives {NOISE**2:.2f}")
    for (family, frequencies), shots in product(FAMILIES.items(), (5, 10)):
        known, new = sinusoids(1000, frequencies, rng), sinusoids(1000, frequencies, rng)
        tasks = [(x[:, None], y) for x, y in zip(*known, strict=True)]
        model = MetaRidge(WIDTH, steps=2000).fit_tasks(tasks, shots)
        features = model.transform(new[0].reshape(-1, 1)).reshape(-1, ROWS, WIDTH)
        learned = errors(features, new[1], shots, model.penalty_ * shots)
        print(f"{family}, {shots} shots: meta-ridge {learned.mean():.3f}")
        for basis in FIXED:
            fixed = tuned_errors(basis, known, new, shots)
            lead, error = np.mean(fixed - learned), np.std(fixed - learned) / np.sqrt(len(fixed))
            print(f"  {basis.__name__:10} {fixed.mean():.3f}, worse by {lead:.3f} ± {error:.3f}")
            wins.append(lead > 2 * error)
    return int(not all(wins))


if __name__ == "__main__":
    sys.exit(main())
