"""Time slbench's encoder beside `SentenceTransformer.encode`, on the same texts and the same cores.

Each side uses the cores as it normally does: sentence-transformers with threads in one process, and slbench
with one single-threaded process a core, on chunks of texts sorted by length. Run it on a quiet machine:

    python benchmarks/encoding.py --dataset rotten-tomatoes --rows 5000

The last line is JSON. `ratio` is for encoding alone; `ratio_with_start` adds imports and loading the model.
"""

import argparse
import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np

from slbench_text.pooling import Sentence
from slbench_text.tokens import Tokens

CHUNK = 256
WARM_UP = ["A first text, so that nothing is left to load."]


@cache
def stock_model(name: str, max_length: int):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device="cpu")
    model.max_seq_length = max_length
    return model


def stock(stage: Tokens, texts: list[str]) -> np.ndarray:
    settings = stage.provenance()
    return stock_model(stage.model, settings["max_length"]).encode(texts, prompt=settings["prompt"])


def ours(stage: Tokens, texts: list[str]) -> np.ndarray:
    return Sentence().transform(stage.transform(texts))


def start(encode, everyone_ready) -> None:
    encode(WARM_UP)
    everyone_ready.wait()


def with_cpu_seconds(encode, texts: list[str]) -> tuple[np.ndarray, float]:
    began = time.process_time()
    return encode(texts), time.process_time() - began


def measure(encode, chunks: list[list[str]], processes: int, threads: int) -> tuple[np.ndarray, dict]:
    os.environ.update({f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")})
    context = multiprocessing.get_context("spawn")
    began = time.perf_counter()
    with ProcessPoolExecutor(processes, context, start, (encode, context.Barrier(processes))) as pool:
        list(pool.map(abs, range(processes)))
        ready = time.perf_counter()
        parts, cpu_seconds = zip(*pool.map(partial(with_cpu_seconds, encode), chunks), strict=True)
        seconds = {"start": ready - began, "encode": time.perf_counter() - ready, "cpu": sum(cpu_seconds)}
    return np.vstack(parts), {name: round(value, 2) for name, value in seconds.items()}


def sample(name: str, rows: int) -> list[str]:
    """Distinct texts, so that neither side gains by skipping repeats."""
    from slbench.data.pinned import load_pinned
    from slbench_datasets import slbench_datasets

    dataset = next(dataset for dataset in slbench_datasets() if dataset.name == name)
    texts = list(dict.fromkeys(load_pinned(dataset).inputs["texts"].values))
    return sorted((texts[row] for row in np.random.RandomState(0).permutation(len(texts))[:rows]), key=len)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="rotten-tomatoes")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--model", default=Tokens.model)
    parser.add_argument("--precision", default="float32", help="slbench's; the other side stays in float32")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    args = parser.parse_args()

    stage = Tokens(model=args.model, precision=args.precision)
    provenance = stage.provenance()  # Any download happens here, before the clocks start.
    texts = sample(args.dataset, args.rows)
    # Longest first, so that no core is left idle while another finishes a long chunk.
    texts.reverse()
    chunks = [texts[first : first + CHUNK] for first in range(0, len(texts), CHUNK)]
    expected, theirs = measure(partial(stock, stage), [texts], processes=1, threads=args.cores)
    actual, mine = measure(partial(ours, stage), chunks, processes=args.cores, threads=1)
    report = {
        **provenance,
        "texts": len(texts),
        "cores": args.cores,
        "sentence_transformers": theirs,
        "slbench": mine,
        "ratio": round(theirs["encode"] / mine["encode"], 2),
        "ratio_of_cpu": round(theirs["cpu"] / mine["cpu"], 2),
        "ratio_with_start": round((theirs["start"] + theirs["encode"]) / (mine["start"] + mine["encode"]), 2),
        "largest_difference": float(np.abs(actual - expected).max()),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
