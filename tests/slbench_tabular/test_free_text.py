import numpy as np
import pandas as pd
import pytest

from slbench_tabular.free_text import FreeText


def features(encoder, texts):
    out = np.zeros((len(texts), len(encoder.names)))
    encoder.write(pd.Series(texts), out)
    return out[:, 1:]


@pytest.mark.parametrize("texts", [["किला", "केला"], ["ดีมา", "ดามี"], ["牛奶", "奶牛"], ["ដីមា", "ដាមី"]])
def test_words_of_the_same_letters_differ(texts):
    first, second = features(FreeText(pd.Series(texts * 5)), texts)
    assert np.linalg.norm(first - second) > 0.5


def test_a_full_stop_is_no_part_of_a_word():
    texts = ["किला", "किला।", "केला"]
    found = features(FreeText(pd.Series(texts * 5)), texts)
    np.testing.assert_allclose(found[0], found[1])


def test_an_encoder_saved_without_pairs_finds_none():
    encoder = FreeText(pd.Series(["牛奶", "奶牛"] * 5))
    del vars(encoder)["has_pairs"]
    np.testing.assert_allclose(*features(encoder, ["牛奶", "奶牛"]))
