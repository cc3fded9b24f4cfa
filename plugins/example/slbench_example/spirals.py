"""Two classes that no line separates."""

import numpy as np
import pandas as pd


def load(rows: int = 300) -> pd.DataFrame:
    random = np.random.RandomState(0)
    turn, arm = random.uniform(0.5, 2.5 * np.pi, rows), np.arange(rows) % 2
    points = turn * np.array([np.cos(turn + np.pi * arm), np.sin(turn + np.pi * arm)])
    x, y = (points + random.normal(scale=0.3, size=points.shape)).round(4)
    return pd.DataFrame({"x": x, "y": y, "arm": arm})
