import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from slbench.data.neighbours import BLOCK, Space, embedded, measured, most_alike, nearest, worded
from slbench.data.units import components

seeds = st.integers(0, 1000)


@given(seeds, st.integers(20, 200), st.integers(1, 8), st.integers(1, 4))
def test_neighbours_are_the_nearest_rows_of_other_units(seed, rows, width, size):
    points, units = np.random.default_rng(seed).normal(size=(rows, width)), np.arange(rows) // size
    distances = np.where(units[:, None] == units, np.inf, pairwise_distances(points))
    found = nearest(Space.of(points), units, 5)
    assert np.exp(found.logs) == pytest.approx(np.sort(distances)[:, :5], abs=0.01)
    assert np.take_along_axis(distances, found.rows, 1) == pytest.approx(np.sort(distances)[:, :5], abs=0.01)


def test_the_search_in_blocks_finds_near_copies():
    random, rows = np.random.default_rng(0), 2 * BLOCK
    points = np.tile(random.normal(size=(rows, 20)), (2, 1)) + random.normal(0, 0.1, (2 * rows, 20))
    found = nearest(Space.of(points), np.arange(2 * rows))
    assert np.mean(found.rows[:, 0] % rows == np.arange(2 * rows) % rows) > 0.97
    assert (np.diff(np.sort(found.rows)) > 0).all()


def test_units_and_scales_of_columns_do_not_matter():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(100, 3)))
    other = (frame * [1, 1e300, 1e-9]).assign(constant=1.0, empty=np.nan)
    assert measured(other).points == pytest.approx(measured(frame).points, abs=1e-4)


def test_wide_vectors_keep_their_distances():
    vectors = np.random.default_rng(0).normal(size=(50, 1000)) * np.linspace(0.2, 5, 50)[:, None]
    pairs = np.triu_indices(50, 1)
    true = pairwise_distances(vectors)[pairs]
    assert np.corrcoef(np.sqrt(embedded(vectors).between(*pairs)), true)[0, 1] > 0.98


def test_texts_are_as_near_as_their_tfidf_vectors():
    random = np.random.default_rng(0)
    words = ["".join(random.choice([*"abcdefghijklmnop"], 6)) for _ in range(500)]
    texts = [" ".join(random.choice(words, 12)) for _ in range(100)]
    texts += [text[:-9].upper() + " ok" for text in texts]
    vectors = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), binary=True).fit_transform(texts)
    true = pairwise_distances(vectors) + 9 * np.eye(200)
    found = nearest(worded(np.array(texts, object)), np.arange(200), 1)
    assert found.rows[:, 0].tolist() == true.argmin(axis=1).tolist()
    assert np.exp(found.logs[:, 0]) == pytest.approx(true.min(axis=1), abs=0.15)


def test_equal_cells_find_a_copy_whose_other_cells_changed_wholly():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(np.tile(random.normal(size=(200, 8)), (2, 1)))
    frame.iloc[200:, :4] = random.normal(0, 10, (200, 4))
    assert (most_alike(frame, np.arange(400)).rows[:, 0] % 200 == np.arange(400) % 200).all()
    assert most_alike(frame[:200], np.arange(200)) is None


@given(seeds, st.integers(1, 60), st.integers(0, 80))
def test_components_are_scipys(seed, nodes, edges):
    first, second = np.random.default_rng(seed).integers(nodes, size=(2, edges))
    _, true = connected_components(coo_array((np.ones(edges), (first, second)), (nodes, nodes)))
    assert adjusted_rand_score(true, components(nodes, first, second)) == 1
