"""A seeded order that no library's version can change."""

import numpy as np

SEED = 42


def random_keys(count: int, stream: int = 0) -> np.ndarray:
    """Distinct uint64 sort keys: the first outputs of SplitMix64, started at SEED + stream.

    >>> np.argsort(random_keys(5)).tolist()
    [4, 1, 2, 3, 0]
    """
    z = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(SEED + stream)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
