"""Numbers as people write them: 1,234.5, 1.234,5, (12), 12-, $5, 5% and 5 kg."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from slbench.errors import InputError
from slbench.tables.cells import MISSING, MISSING_AMONG_VALUES, Style, sample, spread, without
from slbench.wording import shown

FEW_VALUES = 20
FRACTION = r"[0-9]+\.[0-9]*[1-9]0*"
_FLOAT32_MAX = 3.4e38
_WIDEST_GAP = 1e20
_OTHER = {".": ",", ",": "."}
_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_CURRENCY = "USD|EUR|GBP|CHF|CAD|AUD|INR|JPY|[A-Z]{1,2}[$]"


def _pattern(mark: str) -> str:
    groups = rf"[1-9][0-9]{{0,2}}(?:(?:[{_OTHER[mark]}][0-9]{{2}})*[{_OTHER[mark]} '’][0-9]{{3}})+"
    digits = rf"(?:(?:[0-9]+|{groups})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return rf"[+-]?(?:{digits}(?:e[+-]?[0-9]+)?|inf|infinity)"


def _bare(text: pd.Series) -> pd.Series:
    """Without currency and percent signs, and with any minus in front."""
    text = text.str.lower()
    if text.str.contains("[^\0-\x7f]").any():
        text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True).str.replace("∞", "inf")
    if text.str.contains("[$€£¥₹%()]|-$").any():
        text = text.str.replace(" ?[$€£¥₹%] ?", "", regex=True)
        text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace("^(.+)-$", r"-\1", regex=True)
    return text


def _fits(bare: pd.Series) -> dict[str, pd.Series]:
    return {mark: bare.str.fullmatch(_pattern(mark)) for mark in _OTHER}


def _proven(fits: dict[str, pd.Series]) -> str | None:
    """The decimal mark under which more cells are numbers."""
    points, commas = fits["."].sum(), fits[","].sum()
    return None if points == commas else "." if points > commas else ","


def is_number(text: pd.Series) -> pd.Series:
    fits = _fits(_bare(text))
    return fits["."] | fits[","]


def decimal_mark(columns: Iterable[pd.Series], usual: str | None) -> str | None:
    """The decimal mark that a table's columns of strings agree on, which settles cells such as 1,234."""
    marks = set()
    for column in columns:
        fits = _fits(_bare(sample(column, 100)))
        if len(fits["."]) and (fits["."] | fits[","]).mean() > 0.5:
            marks.add(_proven(fits))
        if "." in marks:
            return "."
    return "," if "," in marks else usual


def plain_numbers(text: pd.Series, mark: str | None) -> pd.Series:
    """The column as numbers if that takes no judgement and loses nothing, else as it is."""
    if mark != "." and text.str.fullmatch(_EITHER).any() and _proven(_fits(text)) != ".":
        return text
    values = _floats(text)
    if values is None:
        return text
    loses_digits = (np.abs(values) >= 2**53).any() and text[~np.isnan(values)].str.isdigit().all()
    return text if loses_digits else pd.Series(values, index=text.index)


def _floats(text: pd.Series) -> np.ndarray | None:
    """A cast that fails is slow, so a few cells go first. Looking for NA is slow too, so it comes last."""
    for spellings in ((), MISSING):
        with suppress(pa.ArrowInvalid):
            for cells in (text.iloc[:200], text):
                values = _cast(without(cells, spellings) if spellings else cells)
            return values
    return None


def _cast(text: pd.Series) -> np.ndarray:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)


def lookalikes(text: pd.Series) -> list[str]:
    """The fractions that differ from another in final zeros alone, as versions and codes do.

    >>> lookalikes(pd.Series(["1.10", "1.2", "1.1", "1.30", "1", "1.0", "1.00"]))
    ['1.1', '1.10']
    """
    distinct = text.drop_duplicates()
    fractions = distinct[distinct.str.fullmatch(FRACTION)]
    alike = fractions[fractions.str.rstrip("0").duplicated(keep=False)]
    return sorted(alike, key=lambda cell: (float(cell), len(cell)))


def parse_numbers(text: pd.Series, mark: str | None) -> tuple[pd.Series, pd.Series, Style] | None:
    """The numbers in a column of tidy strings, its stray words and its style; None if it holds no numbers.

    >>> parse_numbers(pd.Series(["1.234,5", "(2)", "n/a", "50%"]), ".")[0].tolist()
    [1234.5, -2.0, nan, 0.5]
    """
    text = without(text, MISSING_AMONG_VALUES)
    codes, distinct = pd.factorize(text)
    written = pd.Series(distinct)
    unit = _unit(written)
    cells = _without_unit(written, unit)
    if not any(is_number(sample(some)).mean() > 0.4 for some in (cells, text)):
        return None
    bare = _bare(cells)
    fits = _fits(bare)
    mark = _proven(fits) or mark
    fit = fits[mark or "."]
    stray = np.append(~fit.to_numpy(bool), False)[codes]
    rare_words = stray.sum() <= max(1, 0.02 * text.count()) and stray.sum() < text.count() / 2
    if not rare_words and not (fit.sum() > FEW_VALUES and fit.mean() >= 0.8):
        return None
    bare = bare.where(fit)
    mark = mark or _harmless_mark(bare.dropna(), text.name)
    values = _scaled(_values(bare, mark), written, unit)
    return spread(pd.Series(values), codes, text.index), text[stray], Style(mark, unit)


def each_number(text: pd.Series, style: Style) -> pd.Series:
    """Each tidy string as a number, whatever the others say. Words are missing.

    The style's decimal mark settles only the cells that could have either. Without one, 1,234 and 1.234
    are both fractions.

    >>> each_number(pd.Series(["1,234", "1.234", "1.5", "1,5", "soon"]), Style(",")).tolist()
    [1.234, 1234.0, 1.5, 1.5, nan]
    """
    codes, distinct = pd.factorize(text)
    written = pd.Series(distinct, dtype="str")
    bare = _bare(_without_unit(written, style.unit))
    fits = _fits(bare)
    usual = bare.str.contains(",", regex=False) if style.mark is None else style.mark == ","
    comma = fits[","] & (~fits["."] | usual)
    values = np.where(comma, _values(bare.where(comma), ","), _values(bare.where(fits["."]), "."))
    return spread(pd.Series(_scaled(values, written, style.unit)), codes, text.index)


def _without_unit(cells: pd.Series, unit: str) -> pd.Series:
    pattern = f"^{re.escape(unit)} ?| ?{re.escape(unit)}s?$"
    return cells.str.replace(pattern, "", regex=True) if unit else cells


def _values(bare: pd.Series, mark: str) -> np.ndarray:
    return _cast(bare.str.replace(f"[{_OTHER[mark]} '’+]", "", regex=True).str.replace(",", "."))


def _scaled(values: np.ndarray, written: pd.Series, unit: str) -> np.ndarray:
    """5% is 0.05, and 5k is 5,000."""
    values = values / np.where(_without_unit(written, unit).str.endswith("%"), 100, 1)
    return values * np.where(written.str.endswith(unit), 1000, 1) if unit in ("k", "K") else values


def _unit(cells: pd.Series) -> str:
    """Many different amounts of one unit or currency are numbers. A few, like 3G and 4G, are names."""
    if len(cells) <= FEW_VALUES:
        return ""
    some = sample(cells)
    found = some.str.extract(rf"^[-+0-9., ]*[0-9] ?([^0-9.,%-]{{1,8}}[23]?)$|^({_CURRENCY}) ?[-0-9., ]+$")
    units = found[0].fillna(found[1]).str.replace("([a-z]{2})s$", r"\1", regex=True).value_counts()
    return units.index[0] if len(units) == 1 and units.iloc[0] >= 0.8 * len(some) else ""


def _harmless_mark(bare: pd.Series, name: object) -> str:
    """If every cell has the doubtful mark, the readings differ by one factor, which scaling removes."""
    doubtful = bare.str.fullmatch(_EITHER)
    if doubtful.any() and not doubtful.all():
        raise InputError(
            f'In column "{shown(name)}", {bare[doubtful].iloc[0]} may have decimals or thousands. '
            "Save the numbers without thousands separators, or the file as xlsx."
        )
    return "," if bare.str.contains(",").any() else "."


def first_unusable(values: np.ndarray) -> int | None:
    """The position of the first value that is infinite, or too large for float32 in its column's unit.

    A column that is huge throughout can be rescaled. A few huge values, far above the rest, would erase it.

    >>> first_unusable(np.array([1, 2, -1e300])), first_unusable(np.array([1e300, 2e300]))
    (2, None)
    """
    sizes = np.abs(values)
    if not (sizes > _FLOAT32_MAX).any():
        return None
    if np.isinf(sizes).any():
        return int(np.isinf(sizes).argmax())
    largest = np.unique(sizes[~np.isnan(sizes)])[-6:]
    beyond = largest[1:][(largest[1:] > _FLOAT32_MAX) & (largest[1:] / _WIDEST_GAP > largest[:-1])]
    return int((sizes >= beyond[0]).argmax()) if len(beyond) else None
