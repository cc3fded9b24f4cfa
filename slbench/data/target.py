"""The target: its task, its classes, and the rows that have none."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slbench.data import cells, limits
from slbench.data.columns import Column, categories, labels
from slbench.data.wording import counted, listed, shown
from slbench.errors import InputError
from slbench.plugin.components import Task
from slbench.registry import FOLDS

_NEGLIGIBLE = 0.01
_CLASS_NAME = re.compile(r"(?i)(?:^|[\W_])(?:class|category|intent|topic|cluster)(?:[\W_]?id)?$|^labels?$")


@dataclass(frozen=True, eq=False)
class Target:
    """`values` is a float or category column that is missing in the rows to leave out."""

    task: Task
    values: pd.Series
    notes: list[str]


def decide_task(name: str, column: Column) -> tuple[Task, str]:
    """The task, and the reason for it where there was a choice."""
    if column.kind != "numbers":
        return "classification", ""
    counts = column.values.value_counts()
    if len(counts) <= 2:
        return "classification", "two values"
    if (counts.index != np.round(counts.index)).any():
        return "regression", "numbers with decimals"
    reason = f"{len(counts):,} different whole numbers"
    could_be_classes = counts.min() >= FOLDS and (len(counts) <= 20 or _CLASS_NAME.search(name))
    return "classification" if len(counts) <= 10 or could_be_classes else "regression", reason


def read_target(source: pd.Series, column: Column, task: Task, merge: bool) -> Target:
    """`column` is how `source` was read. With `merge`, case and spacing do not tell classes apart."""
    name = shown(source.name)
    if column.kind == "vectors" or (column.kind == "dates" and task == "regression"):
        raise InputError(f'The target "{name}" holds {column.kind}. Choose a column of labels or numbers.')
    if task == "regression":
        return _amounts(name, column)
    text = cells.strings(column.values)
    if column.strays is not None:
        text = text.fillna(labels(column.strays))
    text, notes = _merged(text) if merge else (text, [])
    values = categories(text)
    notes += _absent(values.isna().sum())
    counts = values.value_counts()
    rare = counts[counts < FOLDS]
    check_rows(int(counts.sum()))
    needed = len(rare) > 0 and len(counts) - len(rare) < 2
    if len(counts) > limits.MAX_CLASSES or rare.sum() >= _NEGLIGIBLE * counts.sum() or needed:
        raise _too_many_classes(name, counts, numeric=column.kind == "numbers")
    if len(rare):
        notes.append(
            listed(f"Left out {counted(rare.sum(), 'row')} of classes too rare for five folds", rare.index)
        )
    return Target(task, values.cat.remove_categories(rare.index), notes)


def check_rows(rows: int) -> None:
    if rows < limits.MIN_ROWS:
        raise InputError(
            f"Only {counted(rows, 'row')} with a target; five folds need at least {limits.MIN_ROWS}."
        )


def _absent(rows: int) -> list[str]:
    return [f"Left out {counted(rows, 'row')} with no target."] if rows else []


def _amounts(name: str, column: Column) -> Target:
    words = column.strays if column.kind == "numbers" else column.values.dropna()
    notes = []
    if words is not None and len(words):
        if len(words) >= _NEGLIGIBLE * len(column.values) or column.kind != "numbers":
            example = words.iloc[pd.to_numeric(words.astype("str"), errors="coerce").isna().argmax()]
            raise InputError(
                f'Regression needs numbers, but the target "{name}" has "{shown(example)}". '
                "Correct or empty such cells, or use --task classification."
            )
        notes = [listed(f"Left out {counted(len(words), 'row')} whose target is no number", words.unique())]
    absent = column.values.isna().sum() - (0 if words is None else len(words))
    return Target("regression", column.values, _absent(absent) + notes)


def _merged(text: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each label in its commonest spelling."""
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    spelling = {label: commonest.setdefault(_key(label), label) for label in counts.index}
    changed = [f"{label} → {usual}" for label, usual in spelling.items() if label != usual]
    return (text.map(spelling), [listed("Merged labels", changed)]) if changed else (text, [])


def _key(label: str) -> str:
    return "".join(label.casefold().split()).removesuffix(".0")


def _too_many_classes(name: str, counts: pd.Series, numeric: bool) -> InputError:
    rare = counts[counts < FOLDS]
    or_else = ", or use --task regression." if numeric else "."
    if len(counts) > limits.MAX_CLASSES or rare.sum() > counts.sum() / 2:
        return InputError(
            f'The target "{name}" has {len(counts):,} different values in {counts.sum():,} rows, '
            f"too many for classes (at most {limits.MAX_CLASSES:,}, of {FOLDS} rows each). "
            f"Choose another column{or_else}"
        )
    others = f" {len(rare) - 1:,} more are as rare." if len(rare) > 1 else ""
    return InputError(
        f'Class "{shown(rare.index[-1])}" has {counted(rare.iloc[-1], "row")}; five folds need {FOLDS}.'
        f"{others} Merge it with another class or remove it{or_else}"
    )
