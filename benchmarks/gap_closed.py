"""How much of the gap on `raw` the linear heads close on other representations, summed over a suite.

python benchmarks/gap_closed.py s3m contexture auto --on tabular
"""

import argparse

import numpy as np
import pandas as pd

import slbench
from slbench.results.answer import Result

LINEAR = "ridge,logistic"


def clearly_below(result: Result, raw: Result) -> bool:
    """By over 0.01 and two standard errors of the paired differences between folds."""
    ours, theirs = (np.array(r.cell.heads[r.cell.summary.linear_head].folds) for r in (result, raw))
    loss = theirs - ours
    return loss.mean() > max(0.01, 2 * loss.std(ddof=1) / np.sqrt(len(loss)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--on", default="tabular")
    parser.add_argument("--rows", type=int)
    args = parser.parse_args()

    reference = slbench.run("raw", args.on, rows=args.rows)
    table = reference.to_frame().set_index("dataset")[["linear", "xgboost", "nonlinear"]].add_prefix("raw ")
    below = {}
    for spec in args.specs:
        results = slbench.run(spec, args.on, rows=args.rows, heads=LINEAR).results
        table[spec] = [result.cell.summary.linear for result in results]
        pairs = zip(results, reference.results, strict=True)
        below[spec] = [result.cell.dataset for result, raw in pairs if clearly_below(result, raw)]
    closed = (
        table.sub(table["raw linear"], axis=0).sum() / (table["raw nonlinear"] - table["raw linear"]).sum()
    )
    print(pd.concat([table, pd.DataFrame({"mean": table.mean(), "closed": closed}).T]).round(4).to_string())
    print("Clearly below the linear head on raw:", below)


if __name__ == "__main__":
    main()
