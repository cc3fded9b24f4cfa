"""Tables that need more than reading a file."""

from pathlib import Path

import pandas as pd


def concrete(path: Path) -> pd.DataFrame:
    """The table with one more column, `mix`, that is equal where all seven ingredients are.

    A mix is tested at several ages. Grouping by `mix` keeps those tests in one fold, and leaves the
    ingredients as inputs.
    """
    table = pd.read_csv(path)
    ingredients = list(table.columns.drop(["age", "strength"]))
    return table.assign(mix=table.groupby(ingredients, sort=False).ngroup())


def bundled(loader: str, **options: bool) -> pd.DataFrame:
    """A dataset that is installed with scikit-learn, its classes by name."""
    from sklearn import datasets

    bunch = getattr(datasets, loader)(as_frame=True, **options)
    if "target_names" in bunch:
        return bunch.frame.assign(target=bunch.target_names[bunch.target])
    return bunch.frame
