"""The tuning budget, which heads and representations share."""

from typing import Any

from slbench.errors import InputError
from slbench.plugin.components import Candidates, Params, settings


def within_budget(name: str, candidates: Candidates, fixed: Params, budget: int) -> list[dict[str, Any]]:
    """The candidates that remain distinct once the parameters that the user set are taken out.

    >>> within_budget("knn", {"k": [3, 10], "weights": ["uniform", "distance"]}, {"k": 5}, 8)
    [{'weights': 'uniform'}, {'weights': 'distance'}]
    """
    declared = settings(candidates)
    if not 1 <= len(declared) <= budget:
        raise InputError(f'"{name}" declares {len(declared)} candidates; the budget is 1 to {budget}.')
    free = [{key: value for key, value in option.items() if key not in fixed} for option in declared]
    return [option for index, option in enumerate(free) if not fixed or option not in free[:index]]
