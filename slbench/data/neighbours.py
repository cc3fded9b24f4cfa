"""Rows as points, and their nearest neighbours. Labels play no part here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slbench.data.units import random_keys, value_codes

NEIGHBOURS = 32
BLOCK = 3000  # Rows are compared with all others up to this many, and else within blocks of similar rows.
PASSES = 4  # with other blocks each time
WIDTH = 256  # wider inputs are hashed down to this
LONGEST_TEXT = 2000  # characters
GRAM = 4
FEW_VALUES = 10  # a column with no more is discrete
_FEWEST_CELLS = 3
_ROWS_AT_ONCE = 256
_TEXTS_AT_ONCE = 20_000
_BUCKETS = 1 << 22  # that runs of characters are hashed into


@dataclass(frozen=True, eq=False)
class Space:
    """Points whose squared distance is |a|² + |b|² − 2 a·b.

    `squares` may exceed the points' own: what a row shares with no other only adds to its length.
    """

    points: np.ndarray
    squares: np.ndarray
    least_step: float = 1 / 30

    @classmethod
    def of(cls, points: np.ndarray) -> "Space":
        points = np.ascontiguousarray(points, np.float32)
        return cls(points, np.einsum("ij,ij->i", points, points))

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The squared distances between pairs of rows."""
        products = np.einsum("ij,ij->i", self.points[first], self.points[second])
        return np.maximum(self.squares[first] + self.squares[second] - 2 * products, 0)

    def take(self, rows: np.ndarray) -> "Space":
        return Space(self.points[rows], self.squares[rows], self.least_step)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each row's k nearest, the nearest first.

    Attributes:
        rows: (rows, k) positions.
        logs: The logarithms of their distances; infinite where there is no such neighbour.
        least_step: The smallest step in `logs` that means anything.
    """

    rows: np.ndarray
    logs: np.ndarray
    least_step: float


def measured(frame: pd.DataFrame) -> Space:
    """Numbers and dates, standardised with their tails drawn in, and indicators for a few categories."""
    parts = (part for _, column in frame.items() for part in _coordinates(column))
    return Space.of(_narrowed(parts, len(frame)))


def embedded(vectors: np.ndarray) -> Space:
    """Vectors keep their own geometry."""
    centred = vectors - vectors.mean(axis=0)
    return Space.of(_narrowed(centred.T / (np.abs(centred).max() or 1), len(vectors)))


def worded(texts: np.ndarray) -> Space:
    """Texts are near where they share runs of four characters: the cosine of their TF-IDF vectors."""
    batches = [texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE)]
    chunks = list(map(_grams, batches))
    counts = np.bincount(np.concatenate([grams for _, grams in chunks]))
    points, squares = [], []
    for batch, (rows, grams) in zip(batches, chunks, strict=True):
        size, count = len(batch), counts[grams]
        weights = np.log((1 + len(texts)) / count)
        lengths = np.sqrt(np.bincount(rows, weights**2, size))
        places, signs = _hashed(grams.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
        shared = np.bincount(rows * WIDTH + places, signs * weights * (count > 1), size * WIDTH)
        points.append((shared.reshape(size, WIDTH) / np.maximum(lengths, 1e-9)[:, None]).astype(np.float32))
        alone = np.bincount(rows, weights**2 * (count == 1), size) / np.maximum(lengths, 1e-9) ** 2
        squares.append(np.where(lengths > 0, alone, 1))
    space = Space.of(np.concatenate(points))
    return Space(space.points, space.squares + np.concatenate(squares).astype(np.float32), 1 / 8)


def nearest(space: Space, apart: np.ndarray, k: int = NEIGHBOURS) -> Neighbours:
    """Each row's k nearest among the rows with another code in `apart`. Approximate beyond one block."""
    rows = np.zeros((len(apart), k), np.int32)
    squares = np.full((len(apart), k), np.inf, np.float32)
    for number in range(PASSES if len(apart) > BLOCK else 1):
        for block in _blocks(space, np.arange(len(apart)), np.random.RandomState(number)):
            found, distances = _within(space.take(block), apart[block], k)
            rows[block], squares[block] = _merged(
                np.hstack([rows[block], block[found]]), np.hstack([squares[block], distances]), k
            )
    # Rounding blurs the least distances.
    floor = 1e-6 * np.median(space.squares) + 1e-12
    return Neighbours(rows, np.log(np.maximum(squares, floor)) / 2, space.least_step)


def most_alike(frame: pd.DataFrame, apart: np.ndarray) -> Neighbours | None:
    """Neighbours by equal cells, which find a copy however much its other cells were changed.

    The distance is the chance that a row would agree in those cells if the columns were independent.
    None where too few cells repeat for that.
    """
    rows, cells = np.arange(len(frame)), []
    points = np.zeros((len(frame), WIDTH), np.float32)
    for position, (_, column) in enumerate(frame.items()):
        codes = value_codes(column)
        counts = np.bincount(codes)
        surprise = np.where(counts > 1, np.log(len(frame) / counts), 0).astype(np.float32)
        places, signs = _hashed(random_keys(len(counts), position << 32))
        points[rows, places[codes]] += (signs * np.sqrt(surprise))[codes]
        cells.append((codes.astype(np.int32), surprise))
    if np.mean(sum(surprise[codes] > 0 for codes, surprise in cells) >= _FEWEST_CELLS) < 0.02:
        return None
    # Without these, most distances would tie, and selecting among ties is slow.
    tie_breakers = (random_keys(len(frame)) / 2**72).astype(np.float32)
    found = nearest(Space(points, tie_breakers), apart)
    shared, rarest = np.zeros((2, *found.rows.shape), np.float32)
    for codes, surprise in cells:
        agreed = (codes[:, None] == codes[found.rows]) * surprise[codes, None]
        shared, rarest = shared + agreed, np.maximum(rarest, agreed)
    shared -= rarest  # Among so many rows, some other has any one cell by chance.
    logs = np.where(np.isfinite(found.logs), -shared, np.inf)
    order = np.argsort(logs, axis=1, kind="stable")
    return Neighbours(np.take_along_axis(found.rows, order, 1), np.take_along_axis(logs, order, 1), 1)


def _blocks(space: Space, rows: np.ndarray, random: np.random.RandomState) -> Iterator[np.ndarray]:
    """The leaves of a random projection tree."""
    if len(rows) <= (BLOCK if len(rows) == len(space.points) else BLOCK // 2):
        yield rows
        return
    first, second = space.points[rows[random.randint(len(rows), size=2)]]
    order = np.argpartition(space.points[rows] @ (first - second), len(rows) // 2)
    for half in np.array_split(rows[order], 2):
        yield from _blocks(space, half, random)


def _within(space: Space, apart: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    k = min(k, len(apart) - 1)
    found, distances = [], []
    for start in range(0, len(apart), _ROWS_AT_ONCE):
        own = slice(start, start + _ROWS_AT_ONCE)
        squares = (-2 * space.points[own]) @ space.points.T
        squares += space.squares
        squares[apart[own, None] == apart] = np.inf
        found.append(squares.argmin(axis=1)[:, None] if k == 1 else squares.argpartition(k, axis=1)[:, :k])
        distances.append(np.take_along_axis(squares, found[-1], axis=1) + space.squares[own, None])
    return np.concatenate(found), np.concatenate(distances)


def _merged(rows: np.ndarray, squares: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest of each line, with no row twice."""
    by_row = np.argsort(np.where(np.isinf(squares), -1, rows), axis=1)
    rows, squares = np.take_along_axis(rows, by_row, 1), np.take_along_axis(squares, by_row, 1)
    squares[:, 1:][(rows[:, 1:] == rows[:, :-1]) & np.isfinite(squares[:, :-1])] = np.inf
    best = np.argsort(squares, axis=1)[:, :k]
    return np.take_along_axis(rows, best, 1), np.take_along_axis(squares, best, 1)


def _coordinates(column: pd.Series) -> list[np.ndarray]:
    if column.dtype == "str":
        return []
    if column.dtype.kind not in "fM":
        codes = value_codes(column)
        return [codes == code for code in range(codes.max() + 1)] if codes.max() < FEW_VALUES - 1 else []
    values = ((column - column.min()).dt.total_seconds() if column.dtype.kind == "M" else column).to_numpy()
    filled = values[~np.isnan(values)]
    if not len(filled) or filled.min() == filled.max():
        return []
    values = np.nan_to_num((values / 2 - np.median(filled / 2)) / np.abs(filled).max())  # without overflow
    bent = np.arcsinh(values / (values.std() or 1))
    return [bent / (bent.std() or 1)]


def _narrowed(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """The columns side by side. Those beyond the width are added with random signs, which keeps distances."""
    kept: list[np.ndarray] = []
    random = np.random.RandomState(0)
    for position, column in enumerate(columns):
        if position < WIDTH:
            kept.append(column.astype(np.float32))
        else:
            kept[position % WIDTH] += random.choice([-1, 1]) * column
    return np.column_stack(kept) if kept else np.zeros((rows, 0))


def _grams(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each text's distinct runs of characters, as pairs of its position and the run's bucket."""
    folded = [" ".join(text[:LONGEST_TEXT].casefold().split()).center(GRAM) for text in texts]
    letters = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), np.uint32)
    rows = np.repeat(np.arange(len(folded)), list(map(len, folded)))
    starts = len(letters) - GRAM + 1
    keys = np.zeros(starts, np.uint64)
    for offset in range(GRAM):
        keys = (keys + letters[offset : offset + starts]) * np.uint64(0x9E3779B97F4A7C15)
    grams = (keys >> np.uint64(40)).astype(np.int64) % _BUCKETS
    whole = rows[:starts] == rows[GRAM - 1 :]
    return np.divmod(pd.unique((rows[:starts] * _BUCKETS + grams)[whole]), _BUCKETS)


def _hashed(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A place and a sign for each key, from its best-mixed bits."""
    high = (keys >> np.uint64(40)).astype(np.int64)
    return high // 2 % WIDTH, 1 - 2 * (high % 2)
