"""Keeps runs, and keeps the database in step with them and with boards. Nothing heavy loads while it is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from slbench.board.board import Board
from slbench.bundle.layout import digest, slug, stamp, visible
from slbench.errors import InputError
from slbench.files import home

if TYPE_CHECKING:
    from slbench.board.database import Connection
    from slbench.bundle.files import Bundle

T = TypeVar("T")

RUNS, PUBLIC = "runs", "public"
_ATTEMPTS = 20
_TIMINGS = {"created": True, "cells": {"__all__": {"seconds": True, "heads": {"__all__": {"seconds"}}}}}


def save_run(bundle: "Bundle") -> Path:
    """Keep a run, in the place of one that differs only in its timings. The database reads it when asked."""
    from slbench.bundle.files import write_bundle, write_manifest

    identity = digest(bundle.manifest.model_dump_json(exclude=_TIMINGS))  # type: ignore[arg-type]
    folder = home() / RUNS / f"{slug(bundle.manifest.representation).partition('--')[0]}-{identity[:10]}"
    if folder.exists():  # after an edit that was undone, it must become the newest again
        write_manifest(bundle.manifest, folder)
    else:
        with suppress(FileExistsError):
            write_bundle(bundle, folder, replace=False)
    return folder


@dataclass(frozen=True)
class Survey:
    """The bundles of a board, or without one the kept runs, as their files' stats describe them."""

    board: Board | None
    bundles: dict[Path, str]
    stamp: str

    @classmethod
    def of(cls, board: Board | None) -> "Survey":
        if board is None:
            folders, shared = [Path(item.path) for item in visible(home() / RUNS)], []
        else:
            folders = board.submissions()
            shared = [*board.suite_files(), board.records, *filter(None, [board.snapshot])]
        bundles = {folder: stamp(folder) for folder in folders}
        return cls(board, bundles, digest([*map(str, bundles)], [*bundles.values()], [*map(stamp, shared)]))


def key(board: Board | None) -> str:
    """A board's name in the database: its folder, or `public` where the snapshot is all there is."""
    return RUNS if board is None else str(board.folder) if board.folder.exists() else PUBLIC


def read(board: Board | None, reader: Callable[["Connection"], T]) -> T:
    """Call `reader` on a database that is up to date with this board, or without one with the kept runs."""
    from slbench.board.database import connect, literal, recovering

    def work() -> T:
        for _ in range(_ATTEMPTS):
            survey = Survey.of(board)
            with connect() as connection:
                known = connection.execute(f"SELECT stamp FROM boards WHERE board = {literal(key(board))}")
                if known.fetchall() == [(survey.stamp,)]:
                    return reader(connection)
            from slbench.board.loading import load

            load(survey)
        raise InputError(f"{key(board)} keeps changing while it is read. Try again.")

    return recovering(work)
