"""What the representations and heads of a run add to the look at the data."""

from collections.abc import Sequence

from slbench.cache import make_key
from slbench.engine.staging import Staging
from slbench.plugin.library import Library, blaming
from slbench.plugin.nodes import Input, Stage, walk
from slbench.report.table import counted
from slbench.study.planning import PlannedCell


def remarks(cells: Sequence[PlannedCell], library: Library, table_spec: str) -> list[str]:
    """What the stages that read one dataset have to say about it, and which of its inputs none reads."""
    lines, read = [], set()
    for cell in cells:
        staging = cell.plan.staging
        lines += [remark for head in cell.plan.heads for remark in head.remarks]
        for node in (node for tree in cell.plan.representation.trees for node in walk(tree)):
            if isinstance(node, Stage) and isinstance(node.source, Input):
                read.add(node.source.kind)
                if "review" in node.step.methods:
                    lines += _review(node, node.source, staging, library)
    data = cells[0].problem.data
    if read == {"texts"} and (unread := len(data.frame.columns)):
        spec = cells[0].plan.representation.spec
        lines.append(
            f'Not used: {counted(unread, "other column")}. "{spec}+{table_spec}" would use them too.'
        )
    return list(dict.fromkeys(lines))


def _review(stage: Stage, source: Input, staging: Staging, library: Library) -> list[str]:
    stored = staging.lower(source, stage.step.name)
    key = make_key("review", stage.step.identity, stored.chunks, stored.places)
    if (lines := library.cache.get(key)) is None:
        said = blaming(stage.step.name, lambda: list(stage.step.build().review(staging.rows_of(source))))
        lines = library.cache[key] = list(map(str, said))
    return lines
