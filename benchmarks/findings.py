"""The tables of docs/findings.md, from the predictions on the public board.

python benchmarks/findings.py               # needs no data and fits nothing
python benchmarks/findings.py --ablation    # runs the linear heads on S³M with parts left out
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

import slbench
from slbench.board.board import Board
from slbench.bundle.files import Bundle, read_bundle
from slbench.registry import find_protocol
from slbench.stats.bootstrap import Estimate, replicates
from slbench.stats.ranking import mean

BOARD = Board.at(Path(__file__).parents[1] / "leaderboard")
STANDARD = find_protocol("standard@1")
LINEAR, NONLINEAR = tuple(STANDARD.linear), tuple(STANDARD.nonlinear)
E5 = "sentence[model=intfloat/e5-small-v2]"
FLATTENED = "dct[energies=false,svd=0]"
BASES = ("pca", "svme", "meta-ridge", "s3m", "contexture", "auto")
ABLATIONS = ("s3m[steps=false]", "s3m[cosines=false]", "s3m[pairs=0]")


@cache
def entry(suite: str, spec: str) -> Bundle:
    return read_bundle(BOARD.entry_folder(f"{suite}@1", spec))


@cache
def best(bundle: Bundle, heads: Sequence[str]) -> list[Estimate]:
    """The best of these heads on each dataset. Every draw takes the maximum again."""
    estimates = []
    for cell in bundle.manifest.cells:
        scored, predictions = [head for head in heads if head in cell.heads], bundle.predictions[cell.dataset]
        draws = replicates(predictions, cell.metric, scored, STANDARD.rules.draws).max(axis=1)
        estimates.append(
            Estimate(max(cell.heads[head].mean for head in scored), draws, predictions.tested_count)
        )
    return estimates


def minus(ours: Sequence[Estimate], theirs: Sequence[Estimate]) -> list[Estimate]:
    return [a - b for a, b in zip(ours, theirs, strict=True)]


def gap(bundle: Bundle, linear: Sequence[str] = LINEAR) -> list[Estimate]:
    return minus(best(bundle, NONLINEAR), best(bundle, linear))


def signed(estimate: Estimate) -> str:
    value, low, high = (round(x, 3) + 0.0 for x in (estimate.value, *estimate.interval()))
    return f"{value:+.3f} [{low:+.3f}, {high:+.3f}]".replace("-", "−").replace("+0.000", "0.000")


def share(part: Estimate, whole: Estimate) -> str:
    ratio = Estimate(part.value / whole.value, part.draws / whole.draws, part.rows)
    value, low, high = (round(100 * x) for x in (ratio.value, *ratio.interval()))
    return f"{value}% [{low}, {high}]".replace("-", "−")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---|" + "--:|" * (len(header) - 1), *others])


def datasets(bundle: Bundle) -> list[str]:
    return [cell.dataset for cell in bundle.manifest.cells]


def code(spec: str) -> str:
    return f"`{spec}`"


def text_tables() -> Iterator[str]:
    sentence = entry("text", "sentence")
    constants = [
        Estimate(c.summary.constant, np.full(STANDARD.rules.draws, c.summary.constant), c.rows)
        for c in sentence.manifest.cells
    ]

    def by_dataset(specs: Sequence[str], figures: Callable[[Bundle], Sequence[str]]) -> str:
        return table(["entry", *datasets(sentence)], [[code(s), *figures(entry("text", s))] for s in specs])

    def lead(bundle: Bundle) -> list[str]:
        return [*map(signed, minus(best(bundle, LINEAR), best(sentence, LINEAR)))]

    def kept(bundle: Bundle) -> list[str]:
        ours, theirs = (minus(best(each, LINEAR), constants) for each in (bundle, sentence))
        return [
            f"{s.value:.3f}: {share(*pair)}"
            for s, *pair in zip(best(bundle, LINEAR), ours, theirs, strict=True)
        ]

    yield by_dataset(["sentence+dct", FLATTENED, "dct[k=16]", "dct", E5], lead)
    yield by_dataset(["dct", "dct[k=16]", FLATTENED, "tfidf", "length"], kept)
    specs = ["dct+length", "dct", FLATTENED, "sentence+dct", "sentence", E5]
    yield by_dataset(specs, lambda bundle: [*map(signed, gap(bundle, ("ridge",)))])


def tabular_tables() -> Iterator[str]:
    raw = entry("tabular", "raw")
    xgboost, nonlinear = best(raw, ("xgboost",)), best(raw, NONLINEAR)
    rows = []
    for spec in BASES:
        own = entry("tabular", spec)
        linear = best(own, LINEAR)
        closed = share(mean(minus(linear, best(raw, LINEAR))), mean(gap(raw)))
        lead = signed(mean(minus(linear, xgboost)))
        rows.append([code(spec), f"{mean(linear).value:.3f}", closed, lead, signed(mean(gap(own)))])
    yield table(["entry", "linear", "closed", "linear − XGBoost on `raw`", "Δ"], rows)

    columns = {"`raw`, linear": best(raw, LINEAR), "`raw`, XGBoost": xgboost, "`raw`, nonlinear": nonlinear}
    columns |= {code(spec): best(entry("tabular", spec), LINEAR) for spec in BASES[2:]}
    scores = [[f"{each.value:.3f}" for each in (*column, mean(column))] for column in columns.values()]
    yield table(["dataset", *columns], [*zip([*datasets(raw), "mean"], *scores, strict=True)])

    yield residual_table(
        raw, {"− best linear": best(raw, LINEAR), "− XGBoost": xgboost, "− best nonlinear": nonlinear}
    )
    s3m = entry("tabular", "s3m")
    yield residual_table(s3m, {"− best linear on `s3m`": best(s3m, LINEAR), "− XGBoost on `raw`": xgboost})


def residual_table(bundle: Bundle, rivals: dict[str, list[Estimate]]) -> str:
    residual = best(bundle, ("residual",))
    columns = [residual, *(minus(residual, rival) for rival in rivals.values())]
    cells = zip([*datasets(bundle), "mean"], *([*column, mean(column)] for column in columns), strict=True)
    rows = [[name, f"{score.value:.3f}", *map(signed, leads)] for name, score, *leads in cells]
    return table(["dataset", "`residual`", *rivals], rows)


def ablation_tables() -> Iterator[str]:
    columns = {}
    for suite in ("tabular", "mechanisms"):
        whole, *ablated = slbench.run(["s3m", *ABLATIONS], suite, heads=LINEAR).bundles
        losses = [minus(best(bundle, LINEAR), best(whole, LINEAR)) for bundle in ablated]
        scores = [best(whole, LINEAR), *losses]
        if suite == "tabular":
            columns["`tabular`, mean"] = [*map(mean, scores)]
        columns |= dict(zip(datasets(whole), zip(*scores, strict=True), strict=True))
    rows = [[name, f"{score.value:.3f}", *map(signed, losses)] for name, (score, *losses) in columns.items()]
    yield table(["dataset", "`s3m`", *map(code, ABLATIONS)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ablation", action="store_true")
    tables = ablation_tables() if parser.parse_args().ablation else (*text_tables(), *tabular_tables())
    print(*tables, sep="\n\n")
