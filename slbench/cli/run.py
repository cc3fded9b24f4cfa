"""Measure whether a linear head is enough, on a dataset, a suite or your own file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slbench.cli import run_options
from slbench.errors import InputError
from slbench.report.output import note

_SCORING = ("heads", "with_heads", "metric", "margin", "curve")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="*", metavar="REP", help="representations (default: the reference)")
    run_options.add_data(parser, "a dataset, a suite, or a file of your own")
    scoring = parser.add_argument_group("scoring")
    scoring.add_argument("--heads", metavar="A,B", help="these heads in place of the protocol's")
    run_options.add_extra_heads(scoring)
    scoring.add_argument("--metric", metavar="M", help="accuracy, roc-auc, balanced-accuracy, macro-f1 or r2")
    scoring.add_argument(
        "--margin", type=float, metavar="X", help="the gain that matters to you (default: 0.01)"
    )
    scoring.add_argument("--curve", action="store_true", help="also measure Δ with ⅛, ¼ and ½ of the labels")
    compute = run_options.add_compute(parser)
    compute.add_argument(
        "--dry-run", action="store_true", help="look at the data, estimate the cost, and stop"
    )
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    output.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with plots")
    output.add_argument(
        "--predictions", type=Path, metavar="FILE", help="write out-of-fold predictions (CSV, TSV or Parquet)"
    )
    output.add_argument(
        "--save-model", type=Path, metavar="FILE", help="refit the best pipeline on all rows and pickle it"
    )


def main(args: Namespace) -> int:
    from slbench.study import outputs
    from slbench.study.api import kept
    from slbench.study.options import Options
    from slbench.study.study import Study

    outputs.check_paths([args.report, args.predictions, args.save_model], source=Path(args.on))
    options = Options.of(
        **run_options.given(args, *run_options.data_options(), *_SCORING, *run_options.COMPUTE)
    )
    study = Study(args.specs, args.on, options)
    if args.save_model:
        outputs.check_model(study)
    if args.dry_run:
        study.workload.check()
        cost = {"seconds": round(study.workload.seconds), "jobs": study.workload.jobs}
        cost["memory_bytes"] = round(cost["jobs"] * study.workload.worker_memory)
        for line in study.notes:
            note(line)
        print(
            json.dumps({**cost, "notes": study.notes})
            if args.json
            else "\n".join([study.forecast(), *study.advice()])
        )
        return 0

    report = study.run(note)
    if args.json:
        print(json.dumps(report.to_dict()), flush=True)
    else:
        note("")
        report.show()
    kept(report)
    if args.predictions:
        outputs.write_predictions(report, args.predictions)
    if args.report:
        report.to_html(args.report)
    if args.save_model:
        if not any(answer.best for answer in report.answers):
            raise InputError("No head finished, so there is no model to save.")
        outputs.write_model(report, args.save_model)
    for path in filter(None, (args.predictions, args.report, args.save_model)):
        note(f"Wrote {path}.")
    return 0 if report.complete else 1
