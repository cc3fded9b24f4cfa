"""The ways in which spoiled.py spoils a clean sample, and the files in which it writes the result.

Each spoiling is one that a careful reader could see in the file. None adds information about the target.
"""

import json
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

MOST_ROWS = 2000  # beyond these `quick` takes a sample, which would no longer hold the clean one's rows
NO_SOURCE = -1


class Unfit(Exception):
    """This form can't be made of this sample, or could not be seen in it."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's rows before they are written.

    Attributes:
        rows: Their index is the number of the clean row that each was made from, or NO_SOURCE.
        kind: "table", "text" or "vectors". Each dimension of a vector is a column here.
        inputs: The clean sample's own inputs.
        forms: What was done to it, in words.
        id_column: The column that holds a subject's or a row's ID.
        sorted_by: A column whose equal values are adjacent.
        class_names: What the target's numbers stand for, where the file is a Hugging Face export.
    """

    rows: pd.DataFrame
    kind: str
    target: str
    inputs: tuple[str, ...]
    regression: bool
    forms: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    id_column: str | None = None
    sorted_by: str | None = None
    class_names: tuple[str, ...] = ()

    def then(self, form: str, rows: pd.DataFrame, **changes: Any) -> "Sheet":
        return replace(self, rows=rows, forms=(*self.forms, form), **changes)

    @property
    def numbers(self) -> list[str]:
        return list(self.rows[list(self.inputs)].select_dtypes("number"))

    @property
    def measurements(self) -> list[str]:
        """The numbers that are neither flags nor grades."""
        return [name for name in self.numbers if self.rows[name].nunique() > 12]

    @property
    def categories(self) -> list[str]:
        return [name for name in self.inputs if name not in self.numbers] if self.kind == "table" else []


def pick(rng: Generator, choices: Sequence[Any]) -> Any:
    if not choices:
        raise Unfit
    return choices[rng.integers(len(choices))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def some_rows(rng: Generator, rows: int, count: float) -> np.ndarray:
    return rng.choice(rows, max(1, round(count)), replace=False)


def decimals(column: pd.Series) -> int:
    """How many the column is written with. New values get no more, which would mark them out."""
    values = column.dropna()
    return next((places for places in range(8) if (values.round(places) == values).mean() > 0.9), 8)


# Rows that are not independent. `strength` is how far a copy lies from its original, as a share of the usual
# distance from a clean row to its nearest neighbour.


def spacing(values: pd.DataFrame | np.ndarray) -> float:
    distances, _ = NearestNeighbors(n_neighbors=1).fit(values).kneighbors()
    return float(np.median(distances))


def remeasured(sheet: Sheet, copies: pd.DataFrame, strength: float, rng: Generator) -> str:
    """Move the copies' measurements, in place. Zeros and discrete columns stay."""
    clean, names = sheet.rows, sheet.measurements
    form = pick(rng, ["noise", "noise", "heavy-tailed noise", "drift", "a few cells", "noise and gaps"])
    shape = (len(copies), len(names))
    errors = rng.standard_t(4, shape) / np.sqrt(2) if form == "heavy-tailed noise" else rng.normal(size=shape)
    if form == "drift":
        walks = pd.DataFrame(errors, index=copies.index).groupby(level=0).cumsum().to_numpy()
        errors = walks / walks.std()
    if form == "a few cells":
        errors = np.where(rng.random(shape) < 0.25, 2 * errors, 0)
    # In standard deviations. The limit keeps the noise from wiping out the gap that the clean sample has.
    size = min(strength * spacing(scale(clean[sheet.numbers])) / np.sqrt(len(names)), 0.25)
    for name, error in zip(names, errors.T, strict=True):
        column = clean[name]
        spread = min(column.std(), (column.quantile(0.9) - column.quantile(0.1)) / 2.56)
        moved = (copies[name] + size * spread * error).clip(column.min(), column.max())
        copies[name] = np.where(copies[name] == 0, 0, moved.round(decimals(column)))
        if form == "noise and gaps":
            copies[name] = copies[name].mask(rng.random(len(copies)) < 0.01)
    return form


def retyped(sheet: Sheet, copies: pd.DataFrame, strength: float, rng: Generator) -> str:
    """Change the copies as a second entry of one record does, in place."""
    form = pick(rng, ["rounded", "a cell left empty", "a cell corrected", "measured", "measured"])
    if form == "measured":
        return remeasured(sheet, copies, strength, rng)
    names = sheet.measurements
    changed = rng.integers(len(names), size=len(copies))
    for at, name in enumerate(names):
        column = sheet.rows[name]
        if form == "rounded":
            copies[name] = copies[name].round(int(np.ceil(-np.log10(column.std() * strength))))
        elif form == "a cell left empty":
            copies[name] = copies[name].mask(changed == at)
        else:
            step = max(column.std() * strength, 10.0 ** -decimals(column))
            copies[name] = np.where(
                changed == at, (copies[name] + step).round(decimals(column)), copies[name]
            )
    return form


def reembedded(sheet: Sheet, copies: pd.DataFrame, strength: float, rng: Generator) -> str:
    """Move the copies' vectors, in place."""
    names = list(sheet.inputs)
    vectors, distance = copies[names].to_numpy(), strength * spacing(sheet.rows[names])
    form = pick(rng, ["noise", "noise", "a shared footer", "blended", "quantised"])
    if form == "quantised":
        step = distance * np.sqrt(12 / len(names))
        shifts = step * rng.random((len(copies), 1))
        vectors = np.round((vectors + shifts) / step) * step - shifts
    else:
        directions = {
            "noise": rng.normal(size=vectors.shape),
            "a shared footer": np.tile(rng.normal(size=len(names)), (len(copies), 1)),
            "blended": rng.permutation(vectors),
        }[form]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        vectors = vectors + distance * rng.uniform(0.5, 1.5, (len(copies), 1)) * directions
    copies[names] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return form


def edited(sheet: Sheet, copies: pd.DataFrame, strength: float, rng: Generator) -> str:
    """Edit the copies' texts, in place. `strength` is the share of words that change, and at least one does."""
    (name,) = sheet.inputs
    vocabulary = " ".join(sheet.rows[name]).split()

    def places(words: list[str]) -> set[int]:
        return set(some_rows(rng, len(words), 0.6 * strength * len(words)))

    def typo(word: str) -> str:
        at = rng.integers(len(word))
        return word[:at] + pick(rng, ["", word[at] * 2, pick(rng, string.ascii_lowercase)]) + word[at + 1 :]

    def each(change: Callable[[str], str], words: list[str]) -> list[str]:
        chosen = places(words)
        return [change(word) if at in chosen else word for at, word in enumerate(words)]

    def moved(words: list[str]) -> list[str]:
        cut = len(places(words))
        return words[cut:] + words[:cut]

    openings = ["Fwd:", "RE:", "[duplicate]", "Repost -", "EDIT:", "Q."]
    endings = ["Thanks!", "(via mobile)", "pls help", "[closed]", "#help"]
    edits: dict[str, Callable[[list[str]], list[str]]] = {
        "typos": partial(each, typo),
        "words left out": partial(each, lambda _: ""),
        "words replaced": partial(each, lambda _: pick(rng, vocabulary)),
        "words added": partial(each, lambda word: f"{word} {pick(rng, vocabulary)}"),
        "words moved": moved,
        "cut short": lambda words: [*words[: -len(places(words))], "..."],
        "quoted": lambda words: [pick(rng, openings), *words],
        "signed": lambda words: [*words, pick(rng, [*endings, f"ref {rng.integers(10**6):06d}"])],
        "punctuated": partial(each, lambda word: word.title() + pick(rng, [",", "!", "?!", " -"])),
    }
    forms = list(rng.choice(list(edits), rng.integers(1, 4), replace=False))

    def edit(text: str) -> str:
        return " ".join(filter(None, edits[pick(rng, forms)](text.split()))) or text

    copies[name] = [edit(text) for text in copies[name]]
    return " or ".join(forms)


def near_copies(kind: str, sheet: Sheet, rng: Generator) -> Sheet:
    if sheet.kind != kind:
        raise Unfit
    clean = sheet.rows
    copied = some_rows(rng, len(clean), len(clean) * log_uniform(rng, 0.1, 1))
    most = min(8, (MOST_ROWS - len(clean)) // len(copied))
    copies = clean.iloc[np.repeat(copied, rng.integers(1, most + 1, len(copied)))].copy()
    strength = log_uniform(rng, 0.01, 0.25)
    form = {"table": retyped, "text": edited, "vectors": reembedded}[kind](sheet, copies, strength, rng)
    rows = pd.concat([clean, copies])
    order = pick(rng, ["appended", "adjacent", "shuffled"])
    if order == "adjacent":
        rows = rows.sort_index(kind="stable")
    elif order == "shuffled":
        rows = rows.sample(frac=1, random_state=rng)
    sheet = sheet.then(f"{len(copies)} copies of {len(copied)} rows, {form} at {strength:.2f}, {order}", rows)
    if rng.random() < 0.3:
        numbered = rows.assign(entry=np.arange(len(rows)) + rng.integers(1, 10**5))
        return sheet.then("rows numbered", numbered, id_column="entry")
    return sheet


ID_NAMES = (
    *("USUBJID", "Proband", "ear_tag", "Kennung", "dossier", "NHI", "specimen", "src", "who", "Serial"),
    *("lot", "matricule", "hh", "unit", "token", "paciente", "K", "account_ref", "Var1", "donor"),
)


def subject_ids(count: int, rng: Generator) -> np.ndarray:
    numbers = rng.permutation(count) + 1
    scattered = rng.choice(9 * 10**6, count, replace=False) + 10**6
    syllables = [first + second for first in "bdgklmnprstv" for second in "aeiou"]

    def name(number: int) -> str:
        return "".join(syllables[digit] for digit in np.unravel_index(number, [60] * 4)).title()

    styles: list[Callable[[], Any]] = [
        lambda: np.arange(count) + 1,
        lambda: numbers + 1000,
        lambda: scattered,
        lambda: [f"S{number:04d}" for number in numbers],
        lambda: [f"{'ABCD'[number % 4]}X-{number}" for number in scattered],
        lambda: [rng.bytes(5).hex() for _ in numbers],
        lambda: [f"{name(number)[:4]} {name(number)[4:].title()}" for number in scattered],
        lambda: [f"{name(number).lower()}@example.org" for number in scattered],
    ]
    return np.asarray(pick(rng, styles)())


def subjects(id_form: str, sheet: Sheet, rng: Generator) -> Sheet:
    """Each clean row becomes a subject that is measured several times."""
    clean = sheet.rows
    room = MOST_ROWS / len(clean)
    mean = rng.uniform(1 + 0.3 * (room - 1), room)
    counts = pick(
        rng,
        [
            np.full(len(clean), max(2, int(mean))),
            1 + rng.poisson(mean - 1, len(clean)),
            rng.geometric(1 / mean, len(clean)),
        ],
    )
    if counts.sum() > MOST_ROWS:
        raise Unfit
    rows = clean.iloc[np.repeat(np.arange(len(clean)), counts)].copy()
    visit = rows.groupby(level=0).cumcount().to_numpy() + 1
    order = pick(rng, ["in stretches", "in stretches", "shuffled", "shuffled", "visit by visit"])

    # With no ID, only their likeness shows which rows belong together.
    farthest = 0.7 if id_form != "absent" else 0.4 if order == "in stretches" else 0.2
    strength = log_uniform(rng, farthest / 10, farthest)
    form = {"table": remeasured, "text": edited, "vectors": reembedded}[sheet.kind](
        sheet, rows, strength, rng
    )
    said = [f"{len(clean)} subjects of {counts.min()} to {counts.max()} rows", f"{form} at {strength:.2f}"]
    if sheet.regression and rng.random() < 0.4:
        target = clean[sheet.target]
        errors = rng.normal(0, rng.uniform(0.02, 0.1) * target.std(), len(rows))
        rows[sheet.target] = (rows[sheet.target] + errors).round(decimals(target))
        said.append("the target too")
    if rng.random() < 0.25:
        rows["occasion"] = visit

    name = None
    if id_form != "absent":
        name, ids = pick(rng, ID_NAMES), np.repeat(subject_ids(len(clean), rng), counts)
        if id_form == "prefix" or (id_form == "dropped" and rng.random() < 0.3):
            patterns = ["{}_{}", "{}-V{}", "{}.r{}", "{}/{:02d}", "{}{:02d}", "scans/{}/{:03d}.png", "{} #{}"]
            ids = np.array(list(map(pick(rng, patterns).format, ids, visit)))
        rows.insert(pick(rng, [0, 0, len(rows.columns)]), name, ids)
        said.append(f'{name} like "{ids[-1]}"')
        if rng.random() < 0.15:
            rows[name] = rows[name].mask(np.repeat(rng.random(len(clean)) < 0.05, counts) & (visit == 1))
            said.append("a few empty")
    if order == "shuffled":
        rows = rows.sample(frac=1, random_state=rng)
    elif order == "visit by visit":
        rows = rows.iloc[np.argsort(visit, kind="stable")]
    return sheet.then(
        ", ".join([*said, order]),
        rows,
        id_column=name,
        drop=(name,) if id_form == "dropped" else (),
        sorted_by=name if order == "in stretches" else None,
    )


# A few wild values.

CODES = (
    *((-999,), (-9999,), (-99,), (-9,), (-1,), (-200,), (-99999,), (-99.9,), (-999.25,), (-32768,)),
    *((99,), (999,), (9999,), (99999,), (9999999,), (999.9,), (99.99,), (65535,)),
    *((-7, -8, -9), (-888, -999), (997, 998, 999), (7777, 9999)),
)


def ranges_outside(values: Any, column: pd.Series) -> np.ndarray:
    """How far beyond a column's smallest or largest value these lie, in multiples of its range."""
    low, high = column.min(), column.max()
    return np.maximum(low - np.asarray(values), np.asarray(values) - high) / (high - low)


def stands_out(codes: Sequence[float], column: pd.Series) -> bool:
    impossible = max(codes) < 0 < column.min()
    return bool(impossible or (ranges_outside(codes, column) > 1).all())


def telling(sheet: Sheet, names: list[str], most: int, rng: Generator) -> list[str]:
    """Some of the columns, and more often those that the target follows, where a fault does most harm."""
    if sheet.kind != "table" or not names:
        raise Unfit
    weights = sheet.rows[names].rank().corrwith(sheet.rows[sheet.target].rank()).abs() + 0.05
    count = min(rng.integers(1, most + 1), len(names))
    return rng.choice(names, count, replace=False, p=weights / weights.sum()).tolist()


def with_values(rows: pd.DataFrame, name: str, places: np.ndarray, values: Any) -> pd.DataFrame:
    column = rows[name].to_numpy(dtype=float, copy=True)
    column[places] = values
    return rows.assign(**{name: column})


def codes_in_inputs(sheet: Sheet, rng: Generator) -> Sheet:
    rows, codes = sheet.rows, pick(rng, CODES)
    names = telling(sheet, [name for name in sheet.measurements if stands_out(codes, rows[name])], 4, rng)
    count = len(rows) * log_uniform(rng, 0.002, 0.12) / np.sqrt(len(names))
    form = pick(rng, ["scattered", "scattered", "in the same rows", "in one outage"])
    places = some_rows(rng, len(rows), count)
    if form == "in one outage":
        places = np.arange(len(places)) + rng.integers(len(rows) - len(places))
    for name in names:
        if form == "scattered":
            places = some_rows(rng, len(rows), count)
        rows = with_values(rows, name, places, rng.choice(codes, len(places)))
    return sheet.then(f"{'/'.join(map(str, codes))} in {len(places)} of {', '.join(names)}, {form}", rows)


def numbered_classes(sheet: Sheet, first: int) -> pd.DataFrame:
    return sheet.rows.assign(**{sheet.target: pd.factorize(sheet.rows[sheet.target], sort=True)[0] + first})


def codes_in_target(sheet: Sheet, rng: Generator) -> Sheet:
    rows, names = sheet.rows, ()
    places = some_rows(rng, len(rows), log_uniform(rng, 1, 0.08 * len(rows)))
    if sheet.regression:
        codes = pick(rng, [codes for codes in CODES if stands_out(codes, rows[sheet.target])])
    elif sheet.kind == "text":
        rows, codes, names = numbered_classes(sheet, 0), (-1,), tuple(sorted(set(rows[sheet.target])))
    else:
        # −1 could be a class, where no list of the classes says otherwise.
        rows, codes = (
            numbered_classes(sheet, rng.integers(2)),
            pick(rng, [(-999,), (-99,), (99,), (-9,), (999,)]),
        )
    rows = with_values(rows, sheet.target, places, rng.choice(codes, len(places)))
    return sheet.then(f"{'/'.join(map(str, codes))} in {len(places)} targets", rows, class_names=names)


def slipped(sheet: Sheet, names: list[str], rng: Generator) -> Sheet:
    """Move the point in under 1% of the rows, and only where the result lies far outside its column."""
    rows = sheet.rows
    for name in names:
        column = rows[name]
        lost = 10 ** min(decimals(column), 4)
        factors = pick(rng, [[10], [10], [100], [1000], [lost], [10, 100, 1000], [0.1], [0.01]])
        wrong = (column.to_numpy() * rng.choice(factors, len(rows))).round(decimals(column) + 2)
        visible = np.flatnonzero(ranges_outside(wrong, column) > 2)
        count = round(log_uniform(rng, 1, 0.008 * len(rows) / len(names)))
        if len(visible) < count:
            raise Unfit
        places = rng.choice(visible, count, replace=False)
        rows = with_values(rows, name, places, wrong[places])
        sheet = sheet.then(f"{count} of {name} × {'/'.join(map(str, factors))}", rows)
    return sheet


def slips_in_inputs(sheet: Sheet, rng: Generator) -> Sheet:
    return slipped(sheet, telling(sheet, sheet.measurements, 3, rng), rng)


def slips_in_target(sheet: Sheet, rng: Generator) -> Sheet:
    if not sheet.regression:
        raise Unfit
    return slipped(sheet, [sheet.target], rng)


SUM_LABELS = ("Summe", "Итого", "Totaal", "All", "Σ", "Razem", "合計", "Yhteensä", "Sous-total", "***", None)


def rows_of_sums(sheet: Sheet, rng: Generator) -> Sheet:
    if sheet.kind != "table" or not (sheet.regression or rng.random() < 0.25):
        raise Unfit
    rows = sheet.rows if sheet.regression else numbered_classes(sheet, 0)
    label, labelled = pick(rng, SUM_LABELS), next(iter(sheet.categories), None)
    if labelled is None and rng.random() < 0.5:
        labelled = "item"
        rows = rows.assign(item=[f"R{at:04d}" for at in range(len(rows))])[["item", *rows.columns]]
    cells = pick(rng, ["all summed", "all summed", "some summed", "inputs averaged", "inputs empty"])
    summed = {
        "all summed": sheet.numbers,
        "some summed": [name for name in sheet.numbers if rng.random() < 0.5],
    }.get(cells, [])

    def sums(block: pd.DataFrame) -> pd.DataFrame:
        row = dict(block[sheet.numbers].mean()) if cells == "inputs averaged" else {}
        row |= dict(block[[*summed, sheet.target]].sum())
        row = {name: round(value, decimals(rows[name])) for name, value in row.items()}
        return pd.DataFrame([row | ({labelled: label} if labelled and label else {})], index=[NO_SOURCE])

    form = pick(
        rng, ["at the end", "at the top", "after blocks", "after blocks", "before blocks", "carried forward"]
    )
    by = pick(rng, [None, *(name for name in sheet.categories if rows[name].nunique() <= 7)])
    if form.startswith("at the"):
        blocks, by = [rows], None
    elif by:
        blocks = [block for _, block in rows.groupby(by)]
    else:
        cuts = np.sort(rng.choice(np.arange(40, len(rows) - 40, 20), rng.integers(1, 7), replace=False))
        blocks = [rows.iloc[places] for places in np.split(np.arange(len(rows)), cuts)]
    parts = []
    for at, block in enumerate(blocks):
        total = sums(pd.concat(blocks[: at + 1]) if form == "carried forward" else block)
        parts += [total, block] if form in ("at the top", "before blocks") else [block, total]
    if form.endswith("blocks") and rng.random() < 0.5:
        parts.append(sums(rows))
    spoiled = pd.concat(parts)[rows.columns]
    said = f"{len(spoiled) - len(rows)} {form}, {cells}" + (f', "{label}"' if labelled and label else "")
    return sheet.then(said, spoiled, sorted_by=by)


def two_at_once(sheet: Sheet, rng: Generator) -> Sheet:
    repeated = subjects(pick(rng, ["column", "prefix", "dropped", "absent"]), sheet, rng)
    return pick(rng, [codes_in_inputs, codes_in_target, slips_in_inputs, slips_in_target])(repeated, rng)


Way = Callable[[Sheet, Generator], Sheet]
# These multiply the rows, so most of their draws start from a smaller sample.
REPEATING: dict[str, Way] = {
    "id-column": partial(subjects, "column"),
    "id-prefix": partial(subjects, "prefix"),
    "id-dropped": partial(subjects, "dropped"),
    "no-id": partial(subjects, "absent"),
    "two-at-once": two_at_once,
}
WAYS: dict[str, Way] = {
    "copied-rows": partial(near_copies, "table"),
    "edited-texts": partial(near_copies, "text"),
    "copied-vectors": partial(near_copies, "vectors"),
    "codes-in-inputs": codes_in_inputs,
    "codes-in-target": codes_in_target,
    "slips-in-inputs": slips_in_inputs,
    "slips-in-target": slips_in_target,
    "rows-of-sums": rows_of_sums,
    **REPEATING,
}


# Files.


@dataclass(frozen=True)
class Written:
    """`first_row` is the number that slbench gives to the file's first row of data."""

    path: Path
    first_row: int
    representation: str


def mixed_case(sheet: Sheet, rng: Generator) -> Sheet:
    """Some rows come from a system that writes in capitals."""
    names = [name for name in sheet.categories if sheet.rows[name].str.len().max() > 3]
    if not names:
        return sheet
    shouted = rng.random(len(sheet.rows)) < rng.uniform(0.1, 0.5)
    columns = {name: np.where(shouted, sheet.rows[name].str.upper(), sheet.rows[name]) for name in names}
    return sheet.then("categories partly in capitals", sheet.rows.assign(**columns))


def any_format(sheet: Sheet, rng: Generator) -> str:
    """Plain CSV more often than not."""
    if sheet.class_names:
        return "hugging-face"
    if sheet.kind == "vectors":
        return pick(rng, ["npy", "npy", "parquet", "csv"])
    if rng.random() < 0.6:
        return "csv"
    formats = ["gzip", "utf-16", "parquet"]
    if sheet.kind == "table":
        formats += ["xlsx"] * (4 if sheet.sorted_by else 1)
        if sheet.rows.to_csv().isascii():
            formats += ["cp1252", "cp1251"]
    return pick(rng, formats)


def write(sheet: Sheet, stem: Path, file_format: str) -> Written:
    # Whole numbers are written without a point, as the programs that export them do.
    rows = sheet.rows.reset_index(drop=True).convert_dtypes()
    representation = {"table": "raw", "text": "tfidf[svd=24]"}.get(sheet.kind, "precomputed[column=vector]")
    if sheet.kind == "vectors":
        vectors = sheet.rows[list(sheet.inputs)].to_numpy(np.float32)
        rows = rows.drop(columns=list(sheet.inputs))
        if file_format == "npy":
            np.save(stem.with_suffix(".npy"), vectors)
            representation = f"precomputed[file={str(stem.with_suffix('.npy'))!r}]"
        else:
            rows["vector"] = vectors.astype(float).round(6).tolist()

    if file_format in ("parquet", "hugging-face"):
        path = stem.with_suffix(".parquet")
        write_parquet(sheet, rows, path)
        return Written(path, 1, representation)
    path = stem.with_suffix({"xlsx": ".xlsx", "gzip": ".CSV.GZ", "utf-16": ".txt"}.get(file_format, ".csv"))
    if file_format == "xlsx":
        write_workbook(rows, path, sheet.sorted_by)
    elif file_format == "utf-16":
        rows.to_csv(path, index=False, sep="\t", encoding="utf-16", lineterminator="\r\n")
    elif file_format in ("cp1252", "cp1251"):
        word = "Meßgröße" if file_format == "cp1252" else "Показатель"
        rows = rows.rename(columns={name: f"{word} {at + 1}" for at, name in enumerate(sheet.inputs)})
        fractions = dict.fromkeys(rows.select_dtypes("Float64"), float)
        rows.astype(fractions).to_csv(path, index=False, sep=";", decimal=",", encoding=file_format)
    else:
        rows.to_csv(path, index=False, compression="gzip" if file_format == "gzip" else None)
    return Written(path, 2, representation)


def write_parquet(sheet: Sheet, rows: pd.DataFrame, path: Path) -> None:
    if sheet.class_names:
        features = {sheet.target: {"names": sheet.class_names, "_type": "ClassLabel"}}
        table = pa.Table.from_pandas(rows, preserve_index=False)
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        pq.write_table(table.replace_schema_metadata(metadata), path)
    else:
        rows = rows.astype(dict.fromkeys(sheet.categories, "category"))
        (rows.set_index(sheet.id_column) if sheet.id_column else rows).to_parquet(path)


def write_workbook(rows: pd.DataFrame, path: Path, merged: str | None) -> None:
    """Each run of equal values in the column `merged` becomes one cell."""
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        rows.to_excel(book, sheet_name="data", index=False)
        if merged is None:
            return
        column, values = list(rows).index(merged) + 1, rows[merged].astype(object).fillna("")
        for _, run in values.groupby((values != values.shift()).cumsum()):
            if len(run) > 1:
                first, last = run.index[0] + 2, run.index[-1] + 2
                book.sheets["data"].merge_cells(
                    start_row=first, end_row=last, start_column=column, end_column=column
                )
