import pickle

import numpy as np
import pytest

import slbench
from slbench_text.dct import Modes
from slbench_text.pooling import First, Length, Max, Mean, Sentence
from slbench_text.ragged import with_sentence

TEXTS = [np.float32([[1, -8], [3, -2]]), np.float32([[5, 6]]), np.empty((0, 2), np.float32)]


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        (Mean, [[2, -5], [5, 6], [0, 0]]),
        (Max, [[3, -2], [5, 6], [0, 0]]),
        (First, [[1, -8], [5, 6], [0, 0]]),
        (Length, [[2], [1], [0]]),
    ],
)
def test_pools(stage, expected):
    assert stage().fit_transform(TEXTS).tolist() == expected


@pytest.mark.parametrize("stage", [Sentence, Mean, Max, First, Length, Modes])
@pytest.mark.parametrize("shape", [(3, 5, 2), (3, 5)])
def test_tokens_without_valid_lengths_are_refused(stage, shape):
    with pytest.raises(slbench.InputError):
        stage().transform(np.zeros(shape, np.float32))


def test_tokens_and_their_sentence_are_pickled_out_of_band():
    tokens = with_sentence(np.ones((100, 384), np.float32), np.arange(384, dtype=np.float32))
    buffers = []
    pickled = pickle.dumps([tokens], protocol=5, buffer_callback=buffers.append)
    (restored,) = pickle.loads(pickled, buffers=[buffer.raw().toreadonly() for buffer in buffers])
    assert len(pickled) < 500
    assert np.shares_memory(restored, tokens)
    assert Sentence().transform([restored]).tolist() == [list(range(384))]


def test_what_is_computed_from_tokens_is_plain():
    tokens = with_sentence(TEXTS[0], np.zeros(2))
    assert {type(result) for result in (tokens * 2, tokens.mean(axis=0), tokens @ tokens.T)} == {np.ndarray}
    assert type(tokens.sum()) is np.float32
    assert tokens[:1].sentence is None
