"""Resolving a head's spec for one task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slbench.cache import make_key
from slbench.errors import InputError, unknown
from slbench.plugin.budget import within_budget
from slbench.plugin.components import Head, Task
from slbench.plugin.library import Library, as_json, blaming
from slbench.plugin.spec import Part, parse
from slbench.plugin.target import Target
from slbench.plugin.unpackaged import Undeclared, declare_head


@dataclass(frozen=True)
class ResolvedHead:
    name: str
    linear: bool
    target: Target
    params: dict[str, Any]
    candidates: list[dict[str, Any]]
    task: Task
    device: str
    identity: str
    cost: Callable[[int, int, int], float] | None = None
    undeclared: bool = False

    @property
    def remarks(self) -> list[str]:
        """What the user should hear before a run."""
        remark = (
            f"{self.name} does not say whether it is linear, so it counts as nonlinear. "
            "Give it the attribute linear = True, or False."
        )
        return [remark] * self.undeclared

    @property
    def labels(self) -> list[dict[str, Any]]:
        return [as_json(candidate) for candidate in self.candidates]

    def build(self, candidate: dict[str, Any] | None = None) -> Any:
        return self.target.build(self.params | (candidate or {}), task=self.task, device=self.device)


def resolve_head(
    given: Any, library: Library, task: Task, budget: int, device: str = "cpu"
) -> ResolvedHead | None:
    """`given` is a spec, a `Head` or an estimator. None where it does not serve the task."""
    distribution, fixed = None, {}
    if isinstance(given, str):
        part = parse(given)
        if not isinstance(part, Part):
            raise InputError(f'Heads can\'t be combined, as in "{given}". Put commas between them.')
        name, fixed = str(part), part.params
        if ":" in part.name:
            declared = declare_head(*library.unpackaged(part.name), fixed)
        else:
            entry = library.catalogue.find("head", part.name)
            declared, distribution = entry.component, entry.plugin.distribution
    else:
        declared = given if isinstance(given, Head) else declare_head(given, given, {})
        name = declared.name
    candidates = within_budget(declared.name, declared.candidates, fixed, budget)
    if declared.target(task) is None:
        return None
    target = library.target(declared.target(task), distribution)
    if fixed:
        outline = blaming(declared.name, lambda: library.outline(target))
        for parameter in fixed:
            if not (outline.takes(parameter) or outline.takes("**")):
                raise InputError(f"{declared.name}: {unknown('parameter', parameter, outline.defaults)}")
    params = {**declared.params, **fixed}
    values = [
        {key: library.fingerprint(value) for key, value in item.items()} for item in (params, *candidates)
    ]
    identity = make_key(target.identity, values, task, device)
    undeclared = isinstance(declared, Undeclared)
    return ResolvedHead(
        name, declared.linear, target, params, candidates, task, device, identity, declared.cost, undeclared
    )
