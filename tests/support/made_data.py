"""Small datasets made from arrays."""

import numpy as np
import pandas as pd

from slbench.data.dataset import Data, Items
from slbench.plugin.components import TEXTS


def texts_input(texts):
    return {TEXTS.name: Items(TEXTS, ("text",), np.array(texts, dtype=object))}


def made_data(y, columns=None, vectors=None, **fields):
    """Whole-number targets are classes. Without `columns`, every row has distinct inputs."""
    y = np.asarray(y)
    classes = () if y.dtype.kind == "f" else tuple(f"c{code}" for code in range(y.max() + 1))
    index = pd.RangeIndex(len(y))
    if "texts" in fields:
        fields["inputs"] = texts_input(fields.pop("texts"))
    return Data(
        name="made",
        task="classification" if classes else "regression",
        y=y,
        frame=pd.DataFrame({"x": np.arange(len(y)) + 0.5} if columns is None else columns, index=index),
        vectors=pd.DataFrame({} if vectors is None else {"v": list(np.float32(vectors))}, index=index),
        source_rows=len(y),
        metric="accuracy" if classes else "r2",
        classes=classes,
        **fields,
    )
