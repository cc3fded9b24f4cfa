"""What `bundle.json` holds."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from slbench.plugin.components import Task

FORMAT = 1

Status = Literal["complete", "incomplete"]
Verdict = Literal["no-signal", "nonlinear-wins", "lossy", "linear-suffices", "inconclusive"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Curve(Record):
    x: list[float]
    y: list[float]


Figure = float | str | list[float] | dict[str, float] | dict[str, Curve]


class Search(Record):
    """The trials of a head or a representation."""

    candidates: list[dict[str, JsonValue]]
    inner: list[list[float]]  # outer fold × candidate: the mean inner score; empty if nothing needed it
    chosen: list[int]  # for each outer fold
    at_edge: list[str] = []  # parameters whose winner lay at the end of their grid in most folds


class HeadResult(Record):
    kind: Literal["linear", "nonlinear"]
    extra: bool = False  # scored beside the protocol's heads, outside Δ
    code: str | None = None
    error: str | None = None  # why the head has no score
    mean: float | None = None
    folds: list[float] = []
    search: Search | None = None
    seconds: float = 0.0


class Summary(Record):
    """A cell's answer. The verdict is the cell's own: `lossy` is decided where a reference is at hand."""

    constant: float
    linear: float | None = None
    linear_head: str | None = None
    nonlinear: float | None = None
    nonlinear_head: str | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None
    error_share: float | None = None
    delta_selected: float | None = None
    verdict: Verdict | None = None
    rows_to_settle: int | None = None


class StageRecord(Record):
    """One stage of the representation, as it was resolved: a line of the cache manifest."""

    name: str
    params: dict[str, JsonValue] = {}
    frozen: bool = False
    code: str | None = None
    key: str | None = None
    provenance: dict[str, JsonValue] = {}  # an encoder gives `model`, `revision`, `prompt`, `precision`, …


class Cell(Record):
    """One representation on one dataset."""

    dataset: str
    status: Status
    error: str | None = None  # why the representation failed
    task: Task
    classes: int = 0
    rows: int
    synthetic: bool = False
    credit: str = ""
    data_fingerprint: str
    folds_fingerprint: str  # of the targets, the folds and the units
    metric: str
    margin: float
    reference: str  # the dataset's reference representation
    stages: list[StageRecord] = []
    search: Search | None = None
    widths: list[int] = []  # for each outer fold
    seconds: float = 0.0  # the representation's own, on one core
    diagnostics: dict[str, Figure] = {}
    heads: dict[str, HeadResult]
    summary: Summary


class Manifest(Record):
    """One representation on one or more datasets. With a suite and an author, a submission."""

    format: int = FORMAT
    created: datetime
    status: Status
    representation: str  # the spec, in its canonical spelling
    supervised: bool
    protocol: str  # with its version: standard@1
    protocol_heads: bool = True  # false where --heads replaced the set; such a run never ranks
    suite: str | None = None  # with its version: tabular@1
    author: str | None = None
    encoder_training: str | None = None  # any training that the encoder had on the suite's data
    device: str = "cpu"
    packages: dict[str, str]
    cells: list[Cell]
