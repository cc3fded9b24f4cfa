"""Representations of text: a pretrained encoder's tokens, ways to pool them, and TF-IDF."""

from collections.abc import Callable, Iterator

import slbench

# Estimates are for the default model and parameters, on a core that does 100 GFLOP/s.
WIDTH, MODES, COMPONENTS, MAX_LENGTH = 384, 8, 256, 128
CHARACTERS_PER_TOKEN = 4.5
SECONDS_PER_TOKEN = 2.6e-4

POOLS = [
    ("sentence", "Sentence", WIDTH, "The encoder's own sentence embedding"),
    ("mean", "Mean", WIDTH, "The mean of the token embeddings"),
    ("max", "Max", WIDTH, "Each dimension's maximum over the tokens"),
    ("cls", "First", WIDTH, "The first token's embedding"),
    ("length", "Length", 1, "The number of tokens: a control for spectral features"),
]


def _tokens(characters: int) -> float:
    return min(MAX_LENGTH, 2 + characters / CHARACTERS_PER_TOKEN)


def _fixed(columns: int) -> Callable[[int], int]:
    return lambda _: columns


@slbench.hookimpl
def slbench_representations() -> Iterator[slbench.Representation]:
    yield slbench.Representation(
        "tokens",
        "slbench_text.tokens:Tokens",
        on="texts",
        frozen=True,
        summary="One embedding for each token, from a sentence-transformers model; for other stages to pool",
        width=_fixed(WIDTH),
        cost=lambda rows, characters: rows * _tokens(characters) * SECONDS_PER_TOKEN,
    )
    for name, pool, columns, summary in POOLS:
        yield slbench.Representation(
            name,
            f"slbench_text.pooling:{pool}",
            on="tokens",
            frozen=True,
            summary=summary,
            width=_fixed(columns),
            cost=lambda rows, _: rows * 2e-5,
        )
    yield slbench.Representation(
        "dct-modes",
        "slbench_text.dct:Modes",
        on="tokens",
        frozen=True,
        scale="global",
        summary="The first k cosine modes along the tokens, then the text's norm and length; feeds dct",
        width=lambda columns, k=MODES: k * columns + 2,
        cost=lambda rows, _: rows * 3e-5,
    )
    yield slbench.Representation(
        "dct",
        "slbench_text.dct:Spectral",
        on="dct-modes",
        scale="global",
        summary="Cosine modes along the tokens, reduced by a fold-local SVD, with their energies",
        width=lambda columns, k=MODES, svd=COMPONENTS: min(svd or columns, columns) + k,
        cost=lambda rows, columns: 0.1 + rows * columns * 4e-8,
    )
    yield slbench.Representation(
        "dct-energies",
        "slbench_text.dct:Energies",
        on="dct-modes",
        frozen=True,
        summary="The norm of each cosine mode along the tokens",
        width=_fixed(MODES),
        cost=lambda rows, columns: rows * columns * 1e-9,
    )
    yield slbench.Representation(
        "tfidf",
        "slbench_text.tfidf:Tfidf",
        on="texts",
        scale="global",
        summary="TF-IDF of words, reduced by a fold-local SVD: a baseline with no encoder",
        width=lambda _, svd=COMPONENTS: svd,
        cost=lambda rows, characters: 0.3 + rows * (1e-4 + characters * 3e-7),
    )
