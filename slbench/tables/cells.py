"""Cells as tidy strings, and the spellings of a missing value."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_TYPESET = {"\u00a0": " ", "’": "'", "‘": "'", "“": '"', "”": '"', "–": "-"}
MISSING = (
    *("", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "<na>", "\\n", "(blank)"),
    *("#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
DASHES = ("-", "--", "–", "—", ".")
# Among labels these may well be labels.
MISSING_AMONG_VALUES = (*MISSING, *DASHES, "none", "nil", "missing")


@dataclass(frozen=True)
class Style:
    """How a column's numbers or dates were written, which a few new rows cannot show by themselves."""

    mark: str | None = None
    unit: str = ""
    day_first: bool | None = None


def spelt(cell: Any) -> str:
    """Any cell as a string, so that 3, 3.0 and "3" agree.

    >>> spelt(3.0), spelt(0.1), spelt(b"abc"), spelt(["a", "b"])
    ('3', '0.1', 'abc', 'a b')
    """
    if isinstance(cell, str):
        # Half of an emoji, as JSON can hold it, has no UTF-8 form.
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 2**63:
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(map(spelt, cell))
    return str(cell)


def strings(column: pd.Series) -> pd.Series:
    """A column of any type as strings. Missing cells stay missing."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str")
    if column.dtype == object:
        return column.where(column.notna(), None).map(spelt, na_action="ignore").astype("str")
    codes, values = pd.factorize(column)
    return spread(pd.Series([spelt(value) for value in values], dtype="str"), codes, column.index)


def spread(values: pd.Series, codes: np.ndarray, index: pd.Index) -> pd.Series:
    """Results for distinct values, handed back to their rows. Code −1 is missing."""
    return pd.Series(values.array.take(codes, allow_fill=True), index=index)


def tidy(column: pd.Series) -> pd.Series:
    """Strings without padding, and with one spelling of accents and punctuation. Empty is missing."""
    text = strings(column).str.strip(PADDING)
    unusual = text.str.contains("[^\0-\x7f]").to_numpy(bool)
    if unusual.any():
        codes, values = pd.factorize(text[unusual])
        normal = [unicodedata.normalize("NFC", value) for value in values.tolist()]
        typed = pd.Series(normal, dtype="str")
        for typeset, plain in _TYPESET.items():
            typed = typed.str.replace(typeset, plain)
        text[unusual] = typed.array.take(codes)
    return text.mask(text == "")


def single_spaced(text: pd.Series) -> pd.Series:
    return text.str.replace(r"\s\s+|[\t\r\n]", " ", regex=True)


def without(text: pd.Series, spellings: Iterable[str]) -> pd.Series:
    """The strings, with these spellings missing in any letter case."""
    return text.mask(text.str.lower().isin(spellings))


def sample(column: pd.Series, size: int = 500) -> pd.Series:
    """Filled cells from all along a column, to rule a reading out cheaply."""
    filled = np.flatnonzero(column.notna())
    return column.iloc[filled[:: max(1, len(filled) // size)]]


def numbers_as_floats(column: pd.Series) -> pd.Series:
    """Python numbers as float64, except identifiers with more digits than that keeps."""
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else None
    exact = kind == "integer" and column.dropna().abs().max() < 2**53
    if exact or kind in ("floating", "mixed-integer-float", "decimal"):
        return column.where(column.notna(), np.nan).astype(float)
    return column
