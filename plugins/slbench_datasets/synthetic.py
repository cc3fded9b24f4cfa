"""Regression tasks whose structure is known.

Suites pin these values, so they must be the same bits everywhere. They use only integers from
`RandomState`, whose stream is frozen, and +, −, × and ÷, which IEEE 754 rounds in one way. A sine or a normal
draw would go through the platform's maths library.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

INPUTS = 6
GRID = 10_000
NOISE = 0.25


def smooth(x: np.ndarray) -> np.ndarray:
    """T₃(u₁) + T₄(u₂) + T₂(u₃): Chebyshev polynomials of u = 2x − 1."""
    u1, u2, u3 = 2 * x[:3] - 1
    return (4 * u1 * u1 - 3) * u1 + (8 * u2 * u2 * (u2 * u2 - 1) + 1) + (2 * u3 * u3 - 1)


def steps(x: np.ndarray) -> np.ndarray:
    """1.5 [x₁ > 0.37] − 1.5 [0.22 < x₄ < 0.61] + [x₅ > 0.83]."""
    return 1.5 * (x[0] > 0.37) - 1.5 * ((x[3] > 0.22) & (x[3] < 0.61)) + (x[4] > 0.83)


def interactions(x: np.ndarray) -> np.ndarray:
    """2 u₁u₂ + sign(u₃) sign(u₄), of which no sum of one-input functions explains anything."""
    u1, u2, u3, u4 = 2 * x[:4] - 1
    return 2 * u1 * u2 + np.sign(u3) * np.sign(u4)


TERMS = {"smooth": smooth, "steps": steps, "interactions": interactions}


def generate(terms: Sequence[str], rows: int, seed: int) -> pd.DataFrame:
    """Inputs `x1` … `x6`, uniform on [0, 1), and `y`: the sum of the terms, plus noise."""
    random = np.random.RandomState(seed)
    x = random.randint(GRID, size=(INPUTS, rows), dtype=np.int32) / GRID
    # Twelve uniform draws add up to a nearly normal one of variance 1.
    draws = random.randint(GRID + 1, size=(12, rows), dtype=np.int32)
    y = NOISE * (draws.sum(axis=0) / GRID - 6)
    for term in terms:
        y = y + TERMS[term](x)
    columns = {f"x{number}": column for number, column in enumerate(x, start=1)}
    return pd.DataFrame({**columns, "y": np.rint(y * GRID) / GRID})
