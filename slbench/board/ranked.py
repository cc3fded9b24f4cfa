"""From a board's consistent entries to the rows of `standings`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np

from slbench.board.database import Connection, Row, literal, select
from slbench.board.records import LAPSED, Records, Reference
from slbench.board.store import PUBLIC
from slbench.bundle.scoring import DRAW_TYPE
from slbench.plugin.spec import spelled
from slbench.registry import MARGIN, Suite
from slbench.stats.ranking import Estimate, Scores, against_reference, rank
from slbench.stats.summary import with_loss


@dataclass(frozen=True)
class Vouched:
    """What the maintainers say, never a submitter.

    Attributes:
        implied: Each suite's reference spec, which stands in for a record on a board that keeps none.
        tolerances: By content hash, for the bundles that were reproduced.
    """

    references: Mapping[str, Reference]
    implied: Mapping[str, str]
    tolerances: Mapping[str, float]

    @classmethod
    def by(cls, records: Records | None, public: Records, suites: Mapping[str, Suite]) -> "Vouched":
        own = records or Records()
        return cls(
            public.references | own.references,
            {} if records else {label: spelled(suite.reference) for label, suite in suites.items()},
            {r.bundle: r.tolerance for r in (*public.reproduced.values(), *own.reproduced.values())},
        )


@dataclass(frozen=True, eq=False)
class Contender:
    run: str
    about: Row  # of `runs`
    cells: dict[str, Row]  # of `gaps`, with the draws


def read_contenders(connection: Connection, board: str) -> list[Contender]:
    ranked = f"board = {literal(board)} AND problem IS NULL"
    contenders = {
        r["run"]: Contender(r["run"], r, {}) for r in select(connection, f"FROM runs WHERE {ranked}")
    }
    query = f"""
        SELECT gaps.*, draws.linear AS linear_draws, draws.nonlinear AS nonlinear_draws
        FROM gaps JOIN draws USING (run, dataset) JOIN runs USING (run) WHERE {ranked} ORDER BY position"""
    for cell in select(connection, query):
        contenders[cell["run"]].cells[cell["dataset"]] = cell
    return list(contenders.values())


def estimate(value: float, packed: bytes, rows: int) -> Estimate:
    return Estimate(value, np.frombuffer(packed, DRAW_TYPE).astype(np.float64), rows)


def rank_board(contenders: Sequence[Contender], vouched: Vouched) -> tuple[list[Row], dict[str, str]]:
    """The standings, and by suite what is wrong with its recorded reference."""
    local = {contender.about["bundle"] for contender in contenders if contender.about["origin"] != PUBLIC}
    contenders = [c for c in contenders if c.about["origin"] != PUBLIC or c.about["bundle"] not in local]
    uses = Counter((c.about["suite"], c.about["entry"]) for c in contenders)
    groups: dict[tuple[str, str], dict[str, Contender]] = defaultdict(dict)
    for contender in contenders:
        suite, name = contender.about["suite"], contender.about["entry"]
        shadowed = contender.about["origin"] == PUBLIC and uses[suite, name] > 1
        groups[suite, contender.about["conditions"]][f"{PUBLIC}/{name}" if shadowed else name] = contender

    present = {(contender.about["suite"], contender.about["bundle"]) for contender in contenders}
    lapsed = {
        suite: LAPSED.format(recorded.entry, suite)
        for suite, recorded in vouched.references.items()
        if (suite, recorded.bundle) not in present
    }
    return [row for (suite, _), group in groups.items() for row in _rank_group(suite, group, vouched)], lapsed


def _rank_group(suite: str, group: Mapping[str, Contender], vouched: Vouched) -> Iterator[Row]:
    if recorded := vouched.references.get(suite):
        basis, field, wanted = "recorded", "bundle", recorded.bundle
    else:
        basis, field, wanted = "implied", "representation", vouched.implied.get(suite, "")
    reference = next((name for name in sorted(group) if group[name].about[field] == wanted), None)

    scores = {name: {d: _scores(cell) for d, cell in c.cells.items()} for name, c in group.items()}
    kinds = [{name for name, c in group.items() if c.about["supervised"] is kind} for kind in (False, True)]
    for dataset in (None, *next(iter(scores.values()))):
        own = {name: by[dataset] if dataset else Scores.over([*by.values()]) for name, by in scores.items()}
        in_kind = {n: place for kind in kinds for n, place in rank({n: own[n].linear for n in kind}).items()}
        for position, (name, place) in enumerate(rank({name: own[name].linear for name in own}).items()):
            contender = group[name]
            cells = [contender.cells[dataset]] if dataset else [*contender.cells.values()]
            tolerance = vouched.tolerances.get(contender.about["bundle"])
            yield {
                **{"run": contender.run, "dataset": dataset, "name": name, "position": position},
                **{"rank": place.rank, "tied": place.tied},
                **{"rank_in_kind": in_kind[name].rank, "tied_in_kind": in_kind[name].tied},
                **_figures(own[name], own[reference] if reference else None, cells[0] if dataset else None),
                **_cost(cells),
                "reference": basis if name == reference else None,
                "state": "consistent" if tolerance is None else "reproduced",
                "tolerance": tolerance,
            }


def _scores(cell: Row) -> Scores:
    def side(name: str) -> Estimate:
        return estimate(cell[name], cell[f"{name}_draws"], cell["rows"])

    return Scores.of_cell(side("linear"), side("nonlinear") if cell["nonlinear_draws"] else None)


def _figures(own: Scores, reference: Scores | None, cell: Row | None) -> Row:
    """On one dataset, Δ and the verdict start from the cell's own."""
    row: dict[str, Any] = {"linear": own.linear.value, "lossy": False}
    if own.nonlinear and own.delta:
        row |= {"nonlinear": own.nonlinear.value} | _bounded("delta", own.delta)
    if cell:
        row |= {key: cell[key] for key in ("delta", "delta_low", "delta_high", "verdict")}
    if reference:
        beside = against_reference(own, reference, MARGIN)
        lost = beside.lost.interval()
        row |= _bounded("shortfall", beside.shortfall) | {"closed": beside.closed, "lossy": lost[0] > MARGIN}
        row["verdict"] = with_loss(row.get("verdict"), lost, MARGIN)
    return row


def _bounded(name: str, figure: Estimate) -> Row:
    low, high = figure.interval()
    return {name: figure.value, f"{name}_low": low, f"{name}_high": high}


def _cost(cells: Sequence[Row]) -> Row:
    widths = [cell["width"] for cell in cells if cell["width"] is not None]
    seconds = {key: sum(cell[key] for cell in cells) for key in ("seconds", "head_seconds")}
    return seconds | {"width": median_low(widths) if widths else None}
