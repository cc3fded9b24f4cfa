"""Reading new rows as the rows of a run were read, for a saved model."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slbench.data import cells
from slbench.data.columns import categories, inferred, labels
from slbench.data.dates import dates_from_numbers
from slbench.data.model import Data
from slbench.data.names import unique_names
from slbench.data.origin import Origin
from slbench.data.read import read_table
from slbench.data.roles import joined_texts
from slbench.errors import InputError, unknown

_KINDS = {"f": "numbers", "M": "dates"}


@dataclass(frozen=True)
class Schema:
    """The kind of each input column, and which columns hold the text or vectors."""

    kinds: Mapping[str, str]
    text: Sequence[str]
    vectors: Sequence[str]

    @classmethod
    def of(cls, data: Data) -> "Schema":
        kinds = {
            str(name): "categories" if dtype == "category" else _KINDS.get(dtype.kind, "text")
            for name, dtype in data.frame.dtypes.items()
        }
        return cls(kinds, data.text_columns, list(data.vectors.columns))

    def table(self, rows: Any) -> pd.DataFrame:
        """A path, a data frame, a matrix or a list of texts, as a table."""
        if isinstance(rows, str | os.PathLike):
            rows = read_table(Path(rows))
        elif not isinstance(rows, pd.DataFrame):
            rows = rows.toarray() if hasattr(rows, "toarray") else rows
            if len(rows) and isinstance(next(iter(rows)), str):
                rows = pd.DataFrame({(self.text or ["text"])[0]: list(rows)})
            else:
                rows = pd.DataFrame(rows)
                # `(X, y)` named its columns x0, x1 and so on, and constant ones have since been left out.
                by_number = all(re.fullmatch(r"x\d+", name) for name in self.kinds)
                fits = rows.shape[1] == len(self.kinds) and not by_number
                rows = rows.set_axis(list(self.kinds), axis=1) if fits else rows.add_prefix("x")
        return rows.set_axis(unique_names(rows.columns), axis=1).reset_index(drop=True)

    def read(self, table: pd.DataFrame, kind: str) -> Any:
        """The `frame`, `texts` or `source` input of a table's rows."""
        for name in {"frame": self.kinds, "texts": self.text, "source": self.vectors}[kind]:
            if name not in table:
                raise InputError(
                    f"The model needs a column that is missing. {unknown('column', name, table)}"
                )
        mark = Origin.of(table).mark
        if kind == "texts":
            return joined_texts([cells.tidy(table[name]).rename(name) for name in self.text]).tolist()
        if kind == "frame":
            return pd.DataFrame({name: _column(table[name], as_, mark) for name, as_ in self.kinds.items()})
        source = pd.DataFrame({name: inferred(table[name], mark).values for name in self.vectors})
        source.attrs = {"rows": 0}  # no file of vectors lines up with new rows
        return source


def class_values(classes: Sequence[str]) -> np.ndarray:
    """Class names as the numbers or truth values that they spell, if they all do.

    >>> class_values(["0", "10"]), class_values(["false", "true"]), class_values(["007", "7"])
    (array([ 0, 10]), array([False,  True]), array(['007', '7'], dtype=object))
    """
    if all(name.lower() in ("true", "false") for name in classes):
        return np.array([name.lower() == "true" for name in classes])
    numbers = pd.to_numeric(pd.Series(classes, dtype=object), errors="coerce")
    spelt_alike = numbers.notna().all() and [cells.spelt(number) for number in numbers] == list(classes)
    return numbers.to_numpy() if spelt_alike else np.array(classes, object)


def _column(source: pd.Series, kind: str, mark: str | None) -> pd.Series:
    if kind in ("categories", "text"):
        words = labels(cells.tidy(source))
        return categories(words) if kind == "categories" else words
    column = inferred(cells.strings(source) if source.dtype == "category" else source, mark)
    if column.kind == kind:
        return column.values
    if kind == "numbers":  # too few rows to be told from words, which are missing values as they were before
        return pd.to_numeric(cells.tidy(source), errors="coerce").astype(float)
    dates = dates_from_numbers(str(source.name), column.values) if column.kind == "numbers" else None
    if dates is None and column.values.count():
        raise InputError(
            f'Column "{source.name}" held dates when the model was fitted. Write them like 2024-01-31.'
        )
    return pd.Series(pd.NaT, source.index, "datetime64[us]") if dates is None else dates
