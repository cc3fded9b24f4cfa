"""Ways in which rows may belong together: a column's value, an ID's prefix, a stretch of the file, near copies.

They are only proposed here. `leakage` asks of each whether it matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from slbench.data.neighbours import FEW_VALUES, NEIGHBOURS, Neighbours
from slbench.data.units import components, random_keys, renumber, separated
from slbench.tables import cells

_WORD, _GAP = r"[\pL\pN]+", r"[^\pL\pN]+"
_LONGEST_ID = 200
_SWEEPS = 10
LONGEST_CHAIN = 2 * NEIGHBOURS
# Each captures a part of an ID.
_PARTS = (
    *(f"((?:{_GAP})?{_WORD}(?:{_GAP}{_WORD}){{{more}}}){_GAP}.*" for more in range(4)),  # 309 of 309_1
    *(f"([^0-9]*[0-9]+(?:[^0-9]+[0-9]+){{{more}}})[^0-9].*" for more in range(3)),  # P07 of P07V2
    *(f"[^0-9]*(?:[0-9]+[^0-9]+){{{more}}}([0-9]+).*" for more in range(1, 4)),  # 07 of 1/P07.wav
    f"(.*[\\pL\\pN]){_GAP}{_WORD}",  # all but the last word
    r"(.*\pL)[^\pL]+",  # all but the last numbers
)


@dataclass(frozen=True, eq=False)
class Grouping:
    """A code for each row, and where it came from.

    Attributes:
        column: For a `value`, a `part` or `digits`.
        example: A cell and the part of it that names its group.
    """

    kind: Literal["value", "part", "digits", "stretches", "runs", "copies", "clusters"]
    codes: np.ndarray
    column: str | None = None
    example: tuple[str, str] | None = None

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def sizes(self) -> np.ndarray:
        """For each row, the rows in its group."""
        return np.bincount(self.codes)[self.codes]

    @property
    def usual_size(self) -> float:
        """The median of `sizes`, among the rows that have a mate."""
        sizes = self.sizes
        return float(np.median(sizes[sizes > 1]))

    @property
    def could_be_units(self) -> bool:
        """Some rows must share a group, and a few large groups are the values of a category."""
        sizes = self.sizes
        return bool((sizes > 1).mean() >= 0.02 and sizes.mean() <= len(sizes) / (0.8 * FEW_VALUES))

    def without(self, rows: np.ndarray) -> "Grouping":
        """With each of the marked rows on its own."""
        return replace(self, codes=separated(self.codes, rows))


def by_column(name: str, column: pd.Series) -> Iterator[Grouping]:
    """By equal values, and by the parts of values that look like IDs. An empty cell agrees with none."""
    if column.dtype.kind == "f" and (column.dropna() % 1 != 0).any():
        return
    codes, distinct = pd.factorize(column)
    yield Grouping("value", separated(codes, codes < 0), name)
    is_number = column.dtype.kind in "fiu"
    if len(distinct) < max(2 * FEW_VALUES, len(column) / 5 if is_number else 0) or column.dtype.kind == "M":
        return
    written = cells.strings(pd.Series(distinct))
    some = cells.sample(written)
    if some.str.len().max() > _LONGEST_ID or some.str.count(" ").mean() > 3:
        return
    seen = {len(distinct)}
    for kind, parts in _parts(written, some, () if is_number else _PARTS):
        part_codes, names = pd.factorize(parts)
        if len(names) >= FEW_VALUES and len(names) not in seen:
            seen.add(len(names))
            at = int(parts.notna().argmax())
            by_row = np.append(part_codes, -1)[codes]
            yield Grouping(kind, separated(by_row, by_row < 0), name, (written.iloc[at], parts.iloc[at]))


def _parts(
    written: pd.Series, some: pd.Series, patterns: tuple[str, ...]
) -> Iterator[tuple[Literal["part", "digits"], pd.Series]]:
    """The parts that most of the IDs have. `some` is a sample of them."""
    for pattern in patterns:
        if some.str.fullmatch(pattern).mean() > 0.5:
            yield "part", written.str.replace(f"^{pattern}$", r"\1", regex=True)
    # 309 of 30901. A counter's last digits, unlike a visit's number, are spread evenly.
    for digits in (1, 2, 3):
        if some.str.contains(f"[0-9]{{{digits + 1}}}$").all():
            shares = written.str[-digits:].value_counts(normalize=True)
            if 1 / (shares**2).sum() < 0.7 / (10.0**-digits + 1 / len(written)):
                yield "digits", written.str[:-digits]


def stretches(neighbours: Neighbours) -> Iterator[Grouping]:
    """Runs of adjacent rows, cut where hardly a row has a neighbour just across the cut. Short runs first."""
    rows = len(neighbours.rows)
    for reach in (2, 4, 8, 16, 32, 64, 128, 256):
        if reach * FEW_VALUES > rows:
            return
        near = neighbours.rows[:, : max(reach, 3)]
        own, place = np.nonzero(np.abs(near - np.arange(rows)[:, None]) <= reach)
        first, last = np.minimum(own, near[own, place]), np.maximum(own, near[own, place])
        crossing = np.cumsum(np.bincount(first, minlength=rows) - np.bincount(last, minlength=rows))[:-1]
        around = sliding_window_view(np.pad(crossing, reach // 4), 2 * (reach // 4) + 1)
        cuts = (around.argmin(axis=1) == reach // 4) & (crossing <= np.quantile(crossing, 0.75) / 4)
        yield Grouping("stretches", np.concatenate([[0], np.cumsum(cuts)]))


def near_copies(neighbours: Neighbours, separations: tuple[float, ...]) -> Iterator[Grouping]:
    """Rows that have each other before a gap in their neighbours' distances, for each least separation.

    Among independent rows, k · log(dₖ₊₁ / dₖ) is exponential, with a mean θ of one over the dimension, which
    the farther neighbours give. A gap's separation is √k · log(dₖ₊₁ / dₖ) / θ, whatever the scale and width.
    """
    logs = neighbours.logs
    if (k := int(np.isfinite(logs).sum(axis=1).min())) < 8:
        return
    steps, ranks = np.diff(logs[:, :k], axis=1), np.arange(1, k, dtype=np.float32)
    theta = (steps * ranks)[:, k // 4 - 1 :].mean(axis=1)
    theta = np.maximum(theta, max(np.median(theta), neighbours.least_step))
    gaps = steps * np.sqrt(ranks) / theta[:, None]
    within = np.arange(k) <= gaps.argmax(axis=1)[:, None]
    for separation in separations:
        own, place = np.nonzero(within & (gaps.max(axis=1) > separation)[:, None])
        other = neighbours.rows[own, place].astype(np.int64)
        mutual = np.isin(own * len(logs) + other, other * len(logs) + own)
        grouping = Grouping("copies", components(len(logs), own[mutual], other[mutual]))
        yield grouping.without(grouping.sizes > LONGEST_CHAIN)  # longer chains are regions, not copies


def equal_targets(neighbours: Neighbours, target: np.ndarray) -> tuple[Grouping, float, float]:
    """Neighbours with one rare amount as their target.

    Also the shares of rows that have such a one among their nearest neighbours, and among their farthest.
    """
    values = renumber(target)
    is_rare = np.bincount(values)[values] <= max(NEIGHBOURS, len(values) / 100)
    tied = (values[neighbours.rows] == values[:, None]) & is_rare[:, None] & np.isfinite(neighbours.logs)
    rates = tied.mean(axis=0)
    own, place = np.nonzero(tied & (rates >= 3 * rates[-4:].mean()))
    near, far = (float(some.any(axis=1).mean()) for some in (tied[:, :4], tied[:, -4:]))
    return Grouping("copies", components(len(values), own, neighbours.rows[own, place])), near, far


def clusters(neighbours: Neighbours) -> Iterator[tuple[Grouping, float]]:
    """Groups too large or too loose for their gap to be seen, by label propagation over ever more neighbours.

    With each, its purity: the share of those neighbours that are in a row's own cluster.
    """
    rows = np.arange(len(neighbours.rows))
    codes = np.argsort(random_keys(len(rows)))
    for reach in (3, 6, 12, 24):
        near = np.where(np.isfinite(neighbours.logs[:, :reach]), neighbours.rows[:, :reach], rows[:, None])
        for _ in range(_SWEEPS):
            before, codes = codes, _commonest(np.column_stack([codes, codes[near]]))
            if np.mean(before != codes) < 0.002:
                break
        yield Grouping("clusters", renumber(codes)), float(np.mean(codes[near] == codes[:, None]))


def _commonest(labels: np.ndarray) -> np.ndarray:
    """Each line's commonest label, and the least of those that tie."""
    labels, places = np.sort(labels, axis=1), np.arange(labels.shape[1], dtype=np.int8)
    starts = np.maximum.accumulate(np.where(np.diff(labels, prepend=-1) != 0, places, 0), axis=1)
    return labels[np.arange(len(labels)), (places - starts).argmax(axis=1)]
