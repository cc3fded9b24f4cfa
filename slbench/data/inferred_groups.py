"""What follows from rows that belong together: one fold for each group, no IDs among the inputs, and a note."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.data.folds import capped_rows
from slbench.data.groupings import Grouping
from slbench.data.leakage import Findings, find_groups
from slbench.errors import InputError
from slbench.registry import FOLDS
from slbench.tables.columns import ID_NAME
from slbench.tables.wild import screened
from slbench.wording import counted, shown

_DRIFT = (
    "Rows that are near in the file are alike, as in space or time, so the scores are for new rows among "
    "these. To score later rows or new places, pass --time or --group."
)


def with_inferred_groups(data: Data, cap: int | None = None) -> tuple[Data, list[str]]:
    """The data with the groups that it proves to have, and notes.

    Only rows that a run uses can leak. So if the rows under the cap have groups, they are all that is returned.
    """
    kept = capped_rows(data, cap)
    used = data if len(kept) == len(data) else data.take(kept)
    found = find_groups(used)
    drift = [_DRIFT] if found.drifts else []
    if not found.groupings:
        return data, drift
    named = {grouping.column for grouping in found.groupings if grouping.kind == "value"}
    ids = [str(name) for name, column in used.frame.items() if _is_id(column, found.units, name in named)]
    notes = [f"Using a sample of {len(used):,} rows."] if len(used) < len(data) else []
    notes.append(explained(used, found))
    return replace(_without(used, ids), groups=found.units), notes + drift


def _without(data: Data, inputs: list[str]) -> Data:
    """The data without these inputs, and without the indicators of their codes."""
    screens = {name: screen for name, screen in data.screens.items() if name not in inputs}
    theirs = {name: screen for name, screen in data.screens.items() if name in inputs}
    gone = screened(data.frame[inputs], theirs).columns
    indicators = tuple(name for name in data.indicators if name not in gone)
    return replace(data, frame=data.frame.drop(columns=gone), screens=screens, indicators=indicators)


def _reason(grouping: Grouping) -> str:
    if grouping.example:
        whole, part = (shown(text) for text in grouping.example)
        return f'share a part of "{shown(grouping.column)}" ({part} of {whole})'
    if grouping.column is not None:
        return f'share "{shown(grouping.column)}"'
    return {"copies": "are near copies", "clusters": "form a cluster"}.get(
        grouping.kind, "form a stretch of the file"
    )


def explained(data: Data, found: Findings) -> str:
    """The note on these groups. The run stops if a class has too few of them."""
    reasons = " and ".join(dict.fromkeys(map(_reason, found.groupings)))
    if data.task == "classification":
        _check_classes(data, found.units, reasons)
    return (
        f"{counted(found.units.max() + 1, 'group')}, each in one fold: rows that {reasons} would give each "
        "other's target away. --group none splits them."
    )


def _check_classes(data: Data, units: np.ndarray, reasons: str) -> None:
    spread = np.bincount(np.unique(data.y * len(data) + units) // len(data), minlength=len(data.classes))
    rarest = int(spread.argmin())
    if spread[rarest] < FOLDS <= np.count_nonzero(data.y == rarest):
        raise InputError(
            f'Rows that {reasons} are not independent, and class "{shown(data.classes[rarest])}" has only '
            f"{counted(int(spread[rarest]), 'such group')}; five folds need 5. Merge or remove the class, "
            "or pass --group none to score rows of known groups."
        )


def _is_id(column: pd.Series, units: np.ndarray, is_named: bool) -> bool:
    """Whether an input only says which group a row is in. A person's income may do so, and still matters."""
    if column.dtype == "category":
        is_nested = pd.Series(units, column.index).groupby(column).nunique().max() == 1
        return is_named or bool(is_nested and column.nunique() > units.max() / 2)
    if not is_named or column.dtype.kind != "f":
        return False
    steps = np.diff(np.unique(column.dropna()))
    return bool(ID_NAME.search(str(column.name)) or np.mean(steps == steps.min()) >= 0.5)
