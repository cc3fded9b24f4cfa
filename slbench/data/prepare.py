"""A table and the roles of its columns, as rows that are ready for folds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slbench.data.model import Data, Roles
from slbench.errors import unknown


def prepare(table: pd.DataFrame, roles: Roles, name: str) -> Data:
    return prepare_pinned(table, roles, name)


def prepare_pinned(table: pd.DataFrame, roles: Roles, name: str, categorical: Sequence[str] = ()) -> Data:
    table = table.rename(columns=str).reset_index(drop=True)
    named = [str(roles.target), *roles.text, *roles.group, *roles.drop, *filter(None, [roles.time])]
    for column in named:
        if column not in table:
            raise unknown("column", column, table.columns)
    source_rows = len(table)
    table = table[table[roles.target].notna()]
    target = table[roles.target]
    is_number = pd.api.types.is_numeric_dtype
    task = roles.task or ("regression" if is_number(target) and target.nunique() > 10 else "classification")
    y, classes = pd.factorize(target.astype(str), sort=True)
    columns = {
        key: column.astype(float)
        if is_number(column) and key not in categorical
        else column.astype("str").astype("category")
        for key, column in table.drop(columns=named).items()
    }
    return Data(
        name=name,
        task=task,
        y=y if task == "classification" else target.to_numpy(float),
        frame=pd.DataFrame(columns, index=table.index),
        vectors=pd.DataFrame(index=table.index),
        source_rows=source_rows,
        metric="accuracy" if task == "classification" else "r2",
        classes=tuple(classes) if task == "classification" else (),
        texts=np.array(
            ["\n".join(r) for r in table[list(roles.text)].fillna("").astype(str).to_numpy()], object
        )
        if roles.text
        else None,
        groups=table.groupby(list(roles.group), dropna=False).ngroup().to_numpy() if roles.group else None,
        time=pd.factorize(table[roles.time], sort=True)[0] if roles.time else None,
    )
