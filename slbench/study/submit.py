"""`slbench.submit`."""

import getpass
import os
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from slbench.board.board import Board, add_submission, check_submittable
from slbench.bundle.bundle import Bundle
from slbench.bundle.rules import encoders
from slbench.errors import InputError, unknown
from slbench.registry import Suite, find_suite
from slbench.report.output import note
from slbench.study.options import Options, listed
from slbench.study.report import Report
from slbench.study.run import kept
from slbench.study.study import Study

NOT_STATED = "not stated"
_OPTIONS = ("with_heads", "jobs", "cluster", "device", "time_limit")
_LONGEST = {"author": 200, "encoder_training": 10_000}


def submit(
    representations: Any,
    suite: str | os.PathLike[str],
    *,
    board: str | os.PathLike[str] | None = None,
    author: str | None = None,
    encoder_training: str | None = None,
    replace: bool = False,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Run a whole suite, and put one submission for each complete representation on a board.

    Args:
        suite: A name, or the path of a suite's TOML file.
        board: Its folder; ./leaderboard by default.
        author: By default, git's `user.name`.
        encoder_training: Any training that the encoder had on the suite's data.
        replace: Whether entries of the same name may be overwritten.
        **options: `with_heads`, `jobs`, `cluster`, `device` and `time_limit`, as for `run`.

    Returns:
        The report, whose `submissions` are the folders that were written.
    """
    for name in options.keys() - {*_OPTIONS}:
        raise unknown("option for a submission", name, _OPTIONS)
    if not all(
        isinstance(given, str)
        for given in (*listed(representations), *listed(options.get("with_heads") or []))
    ):
        raise InputError(
            "A submission must be replayable, so it takes specs and not objects. See slbench new."
        )
    place = Board.at(None if board is None else Path(board))
    found = find_suite(os.fspath(suite), place.folder)
    statements = {"author": (author or "").strip() or _default_author(), "encoder_training": encoder_training}
    for name, text in statements.items():
        if len(text or "") > _LONGEST[name]:
            raise InputError(f"--{name.replace('_', '-')} may have {_LONGEST[name]:,} characters at most.")
    study = Study(listed(representations), found, Options.of(**options), board=place)
    for cell in study.cells:
        check_submittable(place, found, cell.plan.representation.spec, replace)
    report = kept(study.run(note if progress else None, advise=False))
    for bundle in report.bundles:
        if bundle.manifest.status == "complete":
            report.submissions.append(
                add_submission(place, _signed(bundle, found, statements), replace, found)
            )
    return report


def _signed(bundle: Bundle, suite: Suite, statements: dict[str, Any]) -> Bundle:
    training = (statements.get("encoder_training") or "").strip() or (
        NOT_STATED if encoders(bundle.manifest) else None
    )
    update = {**statements, "suite": suite.label, "encoder_training": training}
    return replace(bundle, manifest=bundle.manifest.model_copy(update=update))


def _default_author() -> str:
    with suppress(OSError):
        asked = subprocess.run(
            ["git", "config", "user.name"], capture_output=True, encoding="utf-8", errors="replace"
        )
        if name := asked.stdout.strip():
            return name
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise InputError("Name the submission's author with --author.") from None
