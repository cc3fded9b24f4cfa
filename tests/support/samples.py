import numpy as np
import pandas as pd


def ring(rows=150, seed=0):
    """Two classes that no line separates, with a category and a column of noise."""
    random = np.random.RandomState(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(4), columns=["a", "b", "noise"])
    table["shop"] = random.choice(["north", "south", "east"], rows)
    table["y"] = np.where(table.a**2 + table.b**2 > 1.39, "outer", "inner")
    return table


def plane(rows=150, seed=0, noise=0.3):
    """(X, y) for a linear regression."""
    random = np.random.RandomState(seed)
    X = random.normal(size=(rows, 4))
    return X, X @ [1.0, -2.0, 0.5, 0.0] + random.normal(scale=noise, size=rows)


def films():
    """Forty short reviews, of two lengths, whose words give their labels."""
    texts = [f"{'a fine' if n % 2 else 'a very dull and slow'} film, number {n}" for n in range(40)]
    return texts, np.arange(40) % 2
