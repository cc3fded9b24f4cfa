"""Which class a cell of the target names, if any."""

import re

import numpy as np
import pandas as pd

from slbench.registry import FOLDS
from slbench.tables import READING, cells
from slbench.tables.columns import Column, case_matters, labels, usual_spellings
from slbench.tables.numbers import FRACTION, lookalikes
from slbench.wording import counted, listed, shown

_REGION = re.compile(
    r"EU|EUW|OCE|ANZ|APJ|MENA|R[oO]W|(?i:emea|apac|latam|europe|asia(?:[ -]pacific)?|africa|oceania"
    r"|(?:south|latin) america|middle east|rest of (?:the )?world)"
)
# These are names of classes to some people. NaN and #REF! are nobody's.
_DOUBTFUL = ("na", "n/a", "n.a.", "none", "nil", "null", "missing")
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
_WRITTEN_LIST = re.compile(rf"c?[\[({{] ?{_QUOTED}(?:,? ?{_QUOTED})+ ?[\])}}]")
_SEPARATORS = ("|", ";", ",", "+", "&", "#", "、", "，")
# EUR/USD is not USD/EUR, so these part tags only if a tag also stands alone.
_WEAK_SEPARATORS = ("/", ":", " ")


def codes_in(written: pd.Series, column: Column) -> pd.Series | None:
    """A column of numbers as strings, if it has codes such as 1.1 and 1.10. Still, 1.0 is 1."""
    if column.kind != "numbers" or not lookalikes(written):
        return None
    return written.where(written.str.fullmatch(FRACTION), cells.strings(column.values))


def names_regions(names: pd.Series) -> bool:
    """Whether NA among these is North America."""
    return any(map(_REGION.fullmatch, names.dropna().unique()))


def class_names(
    written: pd.Series, column: Column, declared: bool, version: int = READING
) -> tuple[pd.Series, list[str]]:
    """Each row's class, and notes on the doubtful ones. `column` is how the tidy strings `written` were read.

    NA is how R and many people write a missing value, in any share of the rows. So it is a class only on
    evidence: beside the name of a region, or among `declared` categories.
    """
    notes = []
    if (names := codes_in(written, column)) is None:
        names = cells.strings(column.values)
    else:
        notes.append(listed("Different classes, though equal as numbers", lookalikes(written)))
    if column.strays is not None:
        names = names.fillna(labels(column.strays))
    if declared or names_regions(names):
        names = names.mask(written == "NA", "NA")
    names, merged = _merged(names, version)
    if doubtful := [name for name in names.dropna().unique() if name.lower() in _DOUBTFUL]:
        notes.append(listed("Read as a class (empty the cells if it means missing)", doubtful))
    return names, merged + notes


def lost_classes(written: pd.Series, names: pd.Series) -> list[str]:
    """A caution for each word that was taken as missing, but has the look and the rows of a class."""
    return [
        f'Left out {counted(rows, "row")} whose target is "{shown(word)}"; rename it if it is a class'
        for word, rows in written[names.isna()].value_counts().items()
        if rows >= FOLDS and word.lower() in _DOUBTFUL
    ]


def _merged(text: pd.Series, version: int) -> tuple[pd.Series, list[str]]:
    """Each label in its commonest spelling."""
    counts = text.value_counts()
    keep_case = version >= 2 and case_matters(counts)
    spellings = usual_spellings(counts, _key if keep_case else lambda label: _key(label.casefold()))
    if not spellings:
        return text, []
    changed = [f"{label} → {usual}" for label, usual in spellings.items()]
    return text.map(spellings).astype("str").fillna(text), [listed("Merged labels", changed)]


def _key(label: str) -> str:
    return "".join(label.split()).removesuffix(".0")


def tags_in(source: pd.Series, names: pd.Series) -> str | None:
    """What shows that a target's cells hold several tags each, if anything does. `names` are its classes."""
    if source.dtype == object:
        for cell in source:
            if isinstance(cell, list | tuple | set | frozenset | np.ndarray) and len(cell) > 1:
                return f"[{shown(', '.join(map(cells.spelt, cell)))}]"
    distinct = names.dropna().unique().tolist()
    if written := next(filter(_WRITTEN_LIST.fullmatch, distinct), None):
        return shown(written)
    bare = {name: name.strip("[](){}") for name in distinct}
    alone = set(bare.values())
    for separator in _SEPARATORS + _WEAK_SEPARATORS:
        orders: dict[frozenset[str], tuple[str, list[str]]] = {}
        for name in distinct:
            tags = [tag.strip() for tag in bare[name].split(separator) if tag.strip()]
            other, order = orders.setdefault(frozenset(tags), (name, tags))
            reordered = order != tags and sorted(order) == sorted(tags)
            if reordered and (separator in _SEPARATORS or alone.intersection(tags)):
                return f'"{shown(other)}" beside "{shown(name)}"'
    return None
