import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

import slbench
from slbench_text.tfidf import Tfidf, words


def test_tfidf_keeps_the_similarities_of_its_training_texts_and_ignores_new_words():
    texts = ["Good good film", "a bad film", "good acting", "", "bad, BAD acting"]
    stage = Tfidf()
    features = stage.fit_transform(texts)
    weights = TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True).fit_transform(texts).toarray()
    assert_allclose(features @ features.T, weights @ weights.T, atol=1e-5)
    assert_allclose(stage.transform(["good unheard-of acting", "unseen"]), features[[2, 3]], atol=1e-6)


def test_tfidf_refuses_texts_without_words():
    with pytest.raises(slbench.InputError, match="no words"):
        Tfidf().fit(["", "?!"])


@given(st.text(st.characters(max_codepoint=0x2FF)))
def test_latin_words_are_those_of_the_plain_pattern(text):
    assert words(text) == re.findall(r"\w+", text)


@pytest.mark.parametrize("text", ["किला केला दिल दाल", "தமிழ் மொழி", "كَتَبَ كُتُب", "می\u200cخواهم بروم"])
def test_words_keep_their_vowel_signs(text):
    assert words(f"{text}।") == text.split()


def test_scripts_without_spaces_give_letters_and_pairs():
    assert words("ดีมาก") == ["ดี", "ม", "า", "ก", "ดีม", "มา", "าก"]
    assert words("iPhoneが好き。はい") == ["iPhone", "が", "好", "き", "が好", "好き", "は", "い", "はい"]


def test_tfidf_tells_apart_words_that_differ_in_a_vowel_sign():
    features = Tfidf().fit_transform(["किला", "केला"])
    assert_allclose(features @ features.T, [[1, 0], [0, 1]], atol=1e-6)
