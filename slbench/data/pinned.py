"""Loading a dataset that a plugin declares."""

from dataclasses import replace
from pkgutil import resolve_name

import pandas as pd

from slbench.data.dataset import Data
from slbench.data.download import obtain
from slbench.data.prepare import prepare, prepare_pinned
from slbench.errors import InputError, one_line
from slbench.plugin.components import Dataset, Roles
from slbench.tables import READING
from slbench.tables.origin import stacked
from slbench.tables.read import read_table


def load_pinned(
    dataset: Dataset, argument: str | None = None, *, version: int = READING, cap: int | None = None
) -> Data:
    """The dataset's rows. `argument` is what follows the colon in a family's name, as in `openml:31`."""
    if dataset.family and not argument:
        raise InputError(f'"{dataset.name}" needs an argument after a colon, as in {dataset.name}:31.')
    if argument is not None and not dataset.family:
        raise InputError(f'"{dataset.name}" takes no argument. Leave out ":{argument}".')
    table = _table(dataset, argument, version)
    if dataset.family:
        stated = {
            key: table.attrs[key] for key in ("target", "task", "credit", "licence") if key in table.attrs
        }
        dataset = replace(dataset, name=f"{dataset.name}:{argument}", **stated)
    roles = Roles(
        target=dataset.target,
        task=dataset.task,
        text=tuple(dataset.text),
        group=tuple(dataset.group),
        time=dataset.time,
        drop=tuple(dataset.drop),
    )
    if version >= 2 and dataset.family and not table.attrs.get("curated", True):
        data = prepare(
            table.astype(dict.fromkeys(dataset.categorical, "category")), roles, dataset.name, cap=cap
        )
    else:
        data = prepare_pinned(table, roles, dataset.name, tuple(dataset.categorical), version=version)
    credit = "; ".join(filter(None, [dataset.credit, dataset.licence and f"licence: {dataset.licence}"]))
    return replace(data, credit=credit, synthetic=dataset.synthetic)


def _table(dataset: Dataset, argument: str | None, version: int) -> pd.DataFrame:
    if dataset.load is None and not dataset.files:
        raise InputError(f'Dataset "{dataset.name}" declares neither files nor a load function.')
    paths = [obtain(file) for file in dataset.files]
    if dataset.load is None:
        return stacked([read_table(path, version=version, plain=version >= 2) for path in paths])
    arguments = [argument, *paths] if dataset.family else paths
    try:
        table = resolve_name(dataset.load)(*arguments, **dataset.params)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f'Dataset "{dataset.name}" failed to load: {one_line(error)}') from error
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{dataset.load} must return a data frame, not {type(table).__name__}.")
    return table
