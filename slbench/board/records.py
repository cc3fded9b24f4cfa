"""The maintainer's `records.json`: each suite's reference entry, and what was reproduced.

Both name a bundle by its content hash, so neither passes to a submission that takes its place.
"""

import datetime
from typing import Literal

from pydantic import Field, ValidationError

from slbench.board.board import Board
from slbench.bundle.layout import write_text
from slbench.bundle.schema import Record
from slbench.errors import InputError, one_line

LAPSED = (
    'The reference "{}" is gone, changed or inconsistent, so {} has no shortfalls. '
    "Restore it, or record another with `slbench verify PATH --make-reference`."
)


class Reference(Record):
    entry: str
    bundle: str


class Reproduction(Record):
    bundle: str
    tolerance: float
    largest_difference: float
    date: datetime.date


class Records(Record):
    format: Literal[1] = 1
    references: dict[str, Reference] = Field(default={})  # by suite: tabular@1
    reproduced: dict[str, Reproduction] = Field(default={})  # by suite and entry: tabular@1/raw


def read_records(board: Board) -> Records | None:
    """None where the board has no maintainer's file."""
    try:
        return Records.model_validate_json(board.records.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return None
    except ValidationError as error:
        fault = error.errors()[0]
        reason = " ".join([".".join(map(str, fault["loc"])), fault["msg"]]).strip()
    except (OSError, ValueError) as error:
        reason = one_line(error)
    raise InputError(f"Can't read {board.records.name}: {reason}")


def write_records(board: Board, records: Records) -> None:
    ordered = Records(
        references=dict(sorted(records.references.items())),
        reproduced=dict(sorted(records.reproduced.items())),
    )
    write_text(board.records, ordered.model_dump_json(indent=2) + "\n")
