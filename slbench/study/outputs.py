"""The files that a run can write: checked before it starts, and replaced only once they are whole."""

import os
from collections.abc import Sequence
from pathlib import Path

import cloudpickle

from slbench.errors import InputError
from slbench.files import replacing
from slbench.report.output import no_formula
from slbench.study.plan import check_savable
from slbench.study.report import Report
from slbench.study.study import Study


def check_paths(paths: Sequence[Path | None], source: Path) -> None:
    named = [path for path in paths if path is not None]
    for path in named:
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(
                f"Can't write {path}: it must be a file in a folder that exists and is writable."
            )
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the data itself, and would be overwritten. Choose another name.")
        if path.suffix.lower() in (".xlsx", ".xls"):
            raise InputError(
                f"Can't write {path}: slbench writes no workbooks. Predictions can go to a .csv."
            )
    if len({path.resolve() for path in named}) < len(named):
        raise InputError("Two outputs have the same name. Give each its own.")


def check_model(study: Study) -> None:
    if len(study.source.problems) > 1:
        raise InputError("--save-model needs one dataset, not a suite.")
    for cell in study.cells:
        check_savable(cell.problem, cell.representation)


def write_predictions(report: Report, path: Path) -> None:
    table = report.predictions()
    with replacing(path) as draft:
        if path.suffix.lower() in (".parquet", ".pq"):
            # Over a suite, one column may hold both classes and numbers.
            mixed = {name: "str" for name, dtype in table.dtypes.items() if dtype.kind == "O"}
            table.astype(mixed).to_parquet(draft)
            return
        for name in table.select_dtypes(exclude="number"):
            table[name] = table[name].map({value: no_formula(value) for value in table[name].unique()})
        separator = "\t" if ".tsv" in map(str.lower, path.suffixes[-2:]) else ","
        table.rename(columns=no_formula).to_csv(draft, index=False, sep=separator)


def write_model(report: Report, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(cloudpickle.dumps(report.model()))
