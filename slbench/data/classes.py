"""Which class a cell of the target names, if any."""

import re

import pandas as pd

from slbench.data import cells
from slbench.data.columns import Column, labels
from slbench.data.numbers import FRACTION, lookalikes
from slbench.data.wording import counted, listed, shown
from slbench.registry import FOLDS

_REGION = re.compile(
    r"EU|EUW|OCE|ANZ|APJ|MENA|R[oO]W|(?i:emea|apac|latam|europe|asia(?:[ -]pacific)?|africa|oceania"
    r"|(?:south|latin) america|middle east|rest of (?:the )?world)"
)
# These are names of classes to some people. NaN and #REF! are nobody's.
_DOUBTFUL = ("na", "n/a", "n.a.", "none", "nil", "null", "missing")


def codes_in(written: pd.Series, column: Column) -> pd.Series | None:
    """A column of numbers as strings, if it has codes such as 1.1 and 1.10. Still, 1.0 is 1."""
    if column.kind != "numbers" or not lookalikes(written):
        return None
    return written.where(written.str.fullmatch(FRACTION), cells.strings(column.values))


def class_names(written: pd.Series, column: Column, declared: bool) -> tuple[pd.Series, list[str]]:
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
    if declared or any(map(_REGION.fullmatch, names.dropna().unique())):
        names = names.mask(written == "NA", "NA")
    names, merged = _merged(names)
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


def _merged(text: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each label in its commonest spelling."""
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    spelling = {label: commonest.setdefault(_key(label), label) for label in counts.index}
    changed = [f"{label} → {usual}" for label, usual in spelling.items() if label != usual]
    return (text.map(spelling), [listed("Merged labels", changed)]) if changed else (text, [])


def _key(label: str) -> str:
    return "".join(label.casefold().split()).removesuffix(".0")
