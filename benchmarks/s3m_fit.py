"""Is one S³M fit on 5,000 × 20 quicker than one default XGBoost fit plus a second, and near-linear in rows?

Run it on a quiet machine: python benchmarks/s3m_fit.py. It exits with 1 if any candidate is too slow.
"""

import sys
from functools import partial
from timeit import repeat

import numpy as np
from xgboost import XGBRegressor

from slbench_tabular.s3m import S3M


def table(rows, columns=20):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(X[:, 0] * X[:, 1]) + (X[:, 2] > 0.3) + X[:, 3] * X[:, 4] + 0.3 * rng.normal(size=rows)


def seconds(model, data):
    return min(repeat(partial(model.fit, *data), number=1, repeat=3))


def main():
    data = table(5000)
    boosting = seconds(XGBRegressor(), data)
    print(f"5,000 × 20: XGBoost {boosting:.2f} s, so the limit is {boosting + 1:.2f} s")
    fits = {pairs: seconds(S3M(pairs), data) for pairs in (0, 24, 96, 384)}
    for pairs, taken in fits.items():
        print(f"  s3m[pairs={pairs}]: {taken:.2f} s, {taken / (boosting + 1):.0%} of the limit")
    for rows, columns in (20_000, 20), (5000, 1000):
        taken = seconds(S3M(96), table(rows, columns))
        print(f"{rows:,} × {columns:,}: s3m[pairs=96] {taken:.2f} s, {taken / fits[96]:.1f} times as long")
    return int(max(fits.values()) >= boosting + 1)


if __name__ == "__main__":
    sys.exit(main())
