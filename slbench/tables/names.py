"""Column names: made unique, and found as users type them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from slbench.errors import InputError, unknown
from slbench.plugin.components import Roles
from slbench.tables.cells import PADDING, spelt, strings
from slbench.tables.numbers import is_number
from slbench.wording import listed, shown


def _tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", spelt(name)).strip(PADDING).split())


def unique_names(names: Iterable[object]) -> list[str]:
    """Strings without stray spaces, none empty and no two alike.

    >>> unique_names(["", " age ", "age", 7])
    ['unnamed 1', 'age', 'age (2)', '7']
    """
    found: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for position, name in enumerate(names, 1):
        stem = candidate = _tidy(name) or f"unnamed {position}"
        while candidate in found:
            copies[stem] += 1
            candidate = f"{stem} ({copies[stem] + 1})"
        found[candidate] = None
    return list(found)


def with_names(table: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, Roles]:
    """The table with unique names and a plain index, and the roles with those names."""
    if roles.target is None:
        raise InputError(listed("Name the column to predict with --target", table.columns) + ".")
    asked = {roles.target, roles.time, *roles.input_columns, *roles.group, *roles.drop}
    if levels := [name for name in table.index.names if name and name in asked and name not in table]:
        table = table.reset_index(levels)
    table = table.set_axis(unique_names(table.columns), axis=1).reset_index(drop=True)
    table.attrs = {}

    def found(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_find(name, table) for name in names))

    roles = replace(
        roles,
        target=_find(roles.target, table),
        time=None if roles.time is None else _find(roles.time, table),
        inputs={option: found(names) for option, names in roles.inputs.items()},
        group=found(roles.group),
        drop=found(roles.drop),
        as_is=found(roles.as_is),
    )
    others = {**roles.inputs, "group": roles.group, "drop": roles.drop, "time": [roles.time]}
    for option, names in others.items():
        if roles.target in names:
            raise InputError(
                f'"{shown(roles.target)}" is the target, so it cannot be given to --{option} too.'
            )
    for option, names in roles.inputs.items():
        if both := set(names) & set(roles.drop):
            raise InputError(f'"{shown(min(both))}" is given to both --{option} and --drop. Choose one.')
    return table, roles


def _find(asked: str, table: pd.DataFrame) -> str:
    name = _tidy(asked)
    if name in table:
        return name
    alike = [column for column in table.columns if column.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    top = strings(pd.Series(table.iloc[:10].to_numpy(object).ravel(), dtype=object))
    if (top.str.casefold() == name.casefold()).any():
        raise InputError(
            f'No column "{shown(name)}", but a cell below the first row says so. '
            "Delete the rows above the column names."
        )
    error = unknown("column", shown(name, 60), [shown(column, 60) for column in table.columns])
    if is_number(pd.Series(table.columns, dtype="str")).mean() >= 0.5 and "Did you mean" not in str(error):
        raise InputError(f"{error} If those are values, pass --no-header.")
    raise error
