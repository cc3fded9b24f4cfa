"""A table and the roles of its columns, as rows that are ready for folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slbench.data import cells, limits, look
from slbench.data.classes import codes_in
from slbench.data.columns import Column, as_input, declared, inferred
from slbench.data.giveaways import subject_column
from slbench.data.model import Data, Roles
from slbench.data.names import unique_names, with_names
from slbench.data.numbers import decimal_mark, first_unusable
from slbench.data.origin import Origin
from slbench.data.roles import group_codes, joined_texts, time_order
from slbench.data.target import Target, check_rows, decide_task, read_target
from slbench.data.wording import counted, listed, shown
from slbench.errors import InputError, unknown

_DOMINANT_SHARE = 0.75


def prepare(table: pd.DataFrame, roles: Roles, name: str) -> Data:
    """A user's table. How each column is read is decided from its cells, and said in the notes."""
    reading = _Reading(guess=True, origin=Origin.of(table))
    data, identifiers = _prepare(table, roles, name, reading)
    if roles.group or roles.time:
        return data
    if (subject := subject_column(data, identifiers | _levels(table, roles))) is None:
        return data
    grouped, _ = _prepare(table, replace(roles, group=(subject,)), name, reading)
    note = (
        f'Grouped by "{shown(subject)}": it is an ID whose rows share their target. --drop it to split them.'
    )
    return replace(grouped, notes=grouped.notes + look.wrapped([note]))


def prepare_pinned(table: pd.DataFrame, roles: Roles, name: str, categorical: Sequence[str] = ()) -> Data:
    """A plugin's table. Columns are read by their types, and only those in `roles.drop` are left out."""
    reading = _Reading(guess=False, origin=Origin.of(table), categorical=tuple(unique_names(categorical)))
    return _prepare(table, roles, name, reading)[0]


def _levels(table: pd.DataFrame, roles: Roles) -> dict[str, pd.Series]:
    """A data frame's named index, where that has no role yet."""
    taken = {*table.columns, roles.target, *roles.text, *roles.drop}
    return {
        name: pd.Series(table.index.get_level_values(level), dtype="category")
        for level, name in enumerate(table.index.names)
        if isinstance(name, str) and name not in taken
    }


@dataclass(frozen=True)
class _Reading:
    guess: bool
    origin: Origin
    categorical: tuple[str, ...] = ()

    def column(self, source: pd.Series) -> Column:
        categorical = source.name in self.categorical
        column = inferred(source, self.origin.mark) if self.guess else declared(source, categorical)
        if column.kind == "numbers" and (at := first_unusable(column.values.to_numpy())) is not None:
            value, row = column.values.iloc[at], self.origin.rows[source.index[at]]
            fault = "is infinite" if np.isinf(value) else f"has {value:g}, far beyond its other numbers,"
            raise InputError(
                f'Column "{shown(source.name)}" {fault} in row {row:,}. Correct or empty such cells.'
            )
        return column

    def values(self, source: pd.Series) -> Column:
        """A column that has to hold numbers or dates, though it may be stored as a category."""
        return self.column(cells.strings(source) if self.guess and source.dtype == "category" else source)


def _prepare(
    table: pd.DataFrame, roles: Roles, name: str, reading: _Reading
) -> tuple[Data, dict[str, pd.Series]]:
    """The data, and the columns that were left out as IDs."""
    if table.empty:
        raise InputError("The table has no rows or no columns.")
    limits.check_shape(*table.shape)
    origin = reading.origin
    table, roles = with_names(table, roles)
    for column in reading.categorical:
        if column not in table:
            raise unknown("column", column, table.columns)
    written = (cells.tidy(cells.sample(table[key])) for key, kind in table.dtypes.items() if kind == "str")
    reading = replace(reading, origin=replace(origin, mark=decimal_mark(written, origin.mark)))

    notes = list(origin.notes)
    if not reading.guess:
        classes = [str(roles.target)] * (roles.task == "classification")
        for label in {*classes, *roles.group, *reading.categorical}:
            if (codes := _codes(table[label], origin)) is not None:
                table[label] = codes
    usable, time = table, None
    if roles.time is not None:
        time = time_order(origin.as_written(table[roles.time]), reading.values(table[roles.time])).dropna()
        if undated := len(table) - len(time):
            usable = table.loc[time.index]
            notes.append(f"Left out {counted(undated, 'row')} with no time.")
    target, reason = _target(usable[roles.target], roles, reading)
    values = target.values.dropna()
    usable = usable if len(values) == len(usable) else usable.loc[values.index]

    columns = _inputs(usable, roles, reading)
    classify = target.task == "classification"
    texts = [(cells.tidy if reading.guess else cells.strings)(usable[key]).rename(key) for key in roles.text]
    data = Data(
        name=name,
        task=target.task,
        y=np.array(values.cat.codes, np.int64) if classify else np.array(values, np.float64),
        frame=_frame(columns, ("numbers", "categories", "dates", "text"), usable.index),
        vectors=_frame(columns, ("vectors",), usable.index),
        source_rows=len(table),
        row_numbers=origin.rows if reading.guess else None,
        metric=_metric(target, reading.guess),
        classes=tuple(values.cat.categories) if classify else (),
        texts=joined_texts(texts) if texts else None,
        text_columns=roles.text,
        styles={key: column.style for key, column in columns.items() if column.style},
        groups=group_codes(usable[list(roles.group)], merge=reading.guess) if roles.group else None,
        time=None if time is None else pd.factorize(time.loc[usable.index], sort=True)[0].astype(np.int64),
    )
    if data.texts is not None and (data.texts == "").all():
        raise InputError(listed("Every text is empty in", roles.text) + ".")
    notes = [*look.summary(data, roles, reason), *notes, *target.notes, *look.readings(data, roles, columns)]
    cautions = [*target.cautions, *look.warnings(data, columns)] if reading.guess else []
    identifiers = {key: column.values for key, column in columns.items() if column.kind == "identifier"}
    return replace(data, notes=look.wrapped(notes + cautions), cautions=tuple(cautions)), identifiers


def _codes(column: pd.Series, origin: Origin) -> pd.Series | None:
    """The column as strings, if it has labels that differ as written and not as numbers, such as 1.1 and 1.10."""
    return codes_in(origin.as_written(column), declared(column)) if column.name in origin.written else None


def _target(source: pd.Series, roles: Roles, reading: _Reading) -> tuple[Target, str]:
    """The target, and the reason for its task where that was not given."""
    if roles.task not in (None, "classification", "regression"):
        raise unknown("task", str(roles.task), ["classification", "regression"])
    read = replace(reading, guess=True).values if roles.task == "regression" else reading.column
    column = read(source)
    if reading.guess and _codes(source, reading.origin) is not None:
        source = reading.origin.as_written(source)
    task, reason = (roles.task, "") if roles.task else decide_task(source, column)
    target = read_target(source, column, task, reading.guess)
    values = target.values.dropna()
    check_rows(len(values))
    if values.nunique() == 1:
        value = shown(cells.spelt(values.iloc[0]))
        rest = " that can be used" if len(values) < len(source) else ""
        fix = target.cautions[0] if target.cautions else "Choose another column"
        raise InputError(
            f'The target "{shown(source.name)}" is "{value}" in every row{rest}, '
            f"so there is nothing to predict. {fix}."
        )
    return target, reason


def _inputs(table: pd.DataFrame, roles: Roles, reading: _Reading) -> dict[str, Column]:
    taken = {roles.target, roles.time, *roles.text, *roles.group, *roles.drop}
    columns = {str(name): reading.column(source) for name, source in table.items() if name not in taken}
    return {name: as_input(name, column) for name, column in columns.items()} if reading.guess else columns


def _frame(columns: dict[str, Column], kinds: tuple[str, ...], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(
        {name: column.values for name, column in columns.items() if column.kind in kinds}, index
    )


def _metric(target: Target, guess: bool) -> str:
    if target.task == "regression":
        return "r2"
    dominated = target.values.value_counts(normalize=True).max() > _DOMINANT_SHARE
    return "roc-auc" if guess and dominated else "accuracy"
