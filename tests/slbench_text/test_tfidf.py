import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

import slbench
from slbench_text.tfidf import Tfidf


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
