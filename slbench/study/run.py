"""`slbench.run`."""

from typing import Any

from slbench.board.store import save_run
from slbench.errors import InputError
from slbench.report.output import note
from slbench.study.options import Options, listed
from slbench.study.report import Report
from slbench.study.study import Study


def run(representations: Any = None, data: Any = None, *, progress: bool = True, **options: Any) -> Report:
    """Measure whether a linear head is enough on each representation.

    Args:
        representations: A spec, a transformer, a `Representation`, or a list of them. None is the reference.
        data: A dataset's or a suite's name, a path, a data frame, or `(X, y)`.
        progress: Whether notes and progress go to stderr.
        **options: As on the command line. For the data: `target`, `text`, `task`, `group`, `time`, `drop`,
            `as_is`, `no_header`, `encoding`, `rows`. For the protocol: `protocol`, `heads`, `with_heads`,
            `metric`, `margin`, `curve`. For the machine: `jobs`, `cluster`, `device`, `time_limit`. A head
            is a spec, an estimator or a `Head`.
    """
    if data is None:
        raise InputError(
            'Name the data too, as in slbench.run("raw", "starter") or slbench.run(data=(X, y)).'
        )
    study = Study([] if representations is None else listed(representations), data, Options.of(**options))
    return kept(study.run(note if progress else None))


def kept(report: Report) -> Report:
    """Store a report's bundles, for `slbench show` and `slbench sql`."""
    for bundle in report.bundles:
        save_run(bundle)
    return report
