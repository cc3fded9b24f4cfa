"""Print each row's outer fold, as a JSON list."""

import json
from argparse import ArgumentParser, Namespace

from slbench.cli import run_options
from slbench.errors import InputError
from slbench.report.output import note


def configure(parser: ArgumentParser) -> None:
    run_options.add_data(parser, "a dataset, or a file of your own")
    parser.epilog = (
        "A row that is left out, for having no target or under a cap, has null. With --time, the first two "
        "blocks have -2 and -1: they are never tested."
    )


def main(args: Namespace) -> int:
    import numpy as np

    from slbench.study.options import Options
    from slbench.study.sources import open_source

    source = open_source(args.on, Options.of(**run_options.given(args, *run_options.data_options())))
    if source.suite:
        example = f"--on {source.problems[0].data.name}" + (
            f" --rows {source.suite.rows}" if source.suite.rows else ""
        )
        raise InputError(f"{source.suite.name} is a suite. Name one of its datasets, as in {example}.")
    problem = source.problems[0]
    for line in problem.notes:
        note(line)
    folds = np.full(problem.data.source_rows, None)
    folds[problem.data.frame.index] = problem.splits.folds.tolist()
    print(json.dumps(folds.tolist()))
    return 0
