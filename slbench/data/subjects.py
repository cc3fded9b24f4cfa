"""Version 1 of the reading knew groups by a column's name. Suites that were stored under it keep their folds."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from slbench.data.dataset import Data
from slbench.data.summary import NEARLY_ALL, compared
from slbench.tables.columns import ID_NAME

_SUBJECT_NAME = re.compile(
    r"(?i)(?:customer|client|user|member|patient|subject|employee|student|participant|respondent)"
    r"(?:[\W_]?(?:id|code|ref))?|pid|u?subjid"
)


def subject_column(data: Data, others: Mapping[str, pd.Series]) -> str | None:
    """A repeating ID whose rows share their target. It may be among `others`, which are no inputs."""
    classify = data.task == "classification"
    left_out = ((name, column.loc[data.frame.index]) for name, column in others.items())
    for name, column in (*data.frame.items(), *left_out):
        is_named = ID_NAME.search(str(name)) or _SUBJECT_NAME.fullmatch(str(name))
        if is_named and column.dtype != object and 20 <= column.nunique() < 0.95 * column.count():
            y, by_chance = compared(data.y, classify)
            keys = pd.factorize(column)[0]
            order = np.argsort(keys, kind="stable")
            steps = np.diff(y[order])[(np.diff(keys[order]) == 0) & (keys[order][1:] >= 0)]
            distances = steps != 0 if classify else steps**2
            if len(steps) >= len(y) / 4 and 1 - distances.mean() / by_chance >= NEARLY_ALL[data.task]:
                return str(name)
    return None
