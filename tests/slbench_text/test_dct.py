import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import PCA

import slbench
from slbench_text.dct import Energies, Modes, Spectral
from slbench_text.pooling import Sentence
from slbench_text.tokens import Tokens

lengths = st.integers(1, 40)


def noise(*lengths, width=6):
    random = np.random.default_rng(0)
    return [random.standard_normal((length, width), np.float32) for length in lengths]


def modes(tokens, k):
    return Modes(k).transform([tokens])[0, :-2].reshape(k, -1)


def test_a_short_text_gets_zero_coefficients_and_not_a_padded_sequence():
    assert_allclose(modes(np.float32([[1], [2], [3]]), 4).ravel(), [3.464102, -1.414214, 0, 0], atol=1e-6)


@given(lengths, st.integers(1, 20))
def test_modes_follow_the_formula_of_the_orthonormal_dct(length, k):
    (tokens,) = noise(length)
    mode, position = np.ogrid[: min(k, length), :length]
    alpha = np.sqrt(np.where(mode == 0, 1, 2) / length)
    basis = alpha * np.cos(np.pi * (2 * position + 1) * mode / (2 * length))
    assert_allclose(modes(tokens, k)[:length], basis @ tokens, atol=1e-5)
    assert not modes(tokens, k)[length:].any()


@given(lengths)
def test_the_first_mode_is_the_mean_times_the_root_of_the_length(length):
    (tokens,) = noise(length)
    assert_allclose(modes(tokens, 2)[0], np.sqrt(length) * tokens.mean(axis=0), atol=1e-5)


@given(lengths)
def test_squared_energies_add_up_to_the_whole(length):
    (tokens,) = texts = noise(length)
    energies = Energies(40).transform(Modes(40).transform(texts))
    assert (energies**2).sum() == pytest.approx((tokens**2).sum(), rel=1e-5)


@given(lengths)
def test_reversing_a_text_flips_the_odd_modes(length):
    (tokens,) = noise(length)
    assert_allclose(modes(tokens[::-1], 8), (-1) ** np.arange(8)[:, None] * modes(tokens, 8), atol=1e-5)


def test_the_default_sentence_embedding_is_the_first_mode_normalised(downloaded):
    (tokens,) = texts = Tokens(downloaded()).transform(["A gorgeous, witty film."])
    first = modes(tokens, 8)[0]
    assert_allclose(Sentence().transform(texts)[0], first / np.linalg.norm(first), atol=1e-6)


@pytest.fixture
def rows():
    return Modes(4).transform(noise(*range(1, 61)))


def test_features_are_principal_components_of_the_training_rows_and_then_energies(rows):
    stage = clone(Spectral(k=4, svd=5))
    features = np.vstack([stage.fit_transform(rows[:40]), stage.transform(rows[40:])])
    flat = rows[:, :-2]
    assert_allclose(features[:, :5], PCA(5, svd_solver="full").fit(flat[:40]).transform(flat), atol=1e-3)
    assert_allclose(features[:, 5:], np.linalg.norm(flat.reshape(60, 4, 6), axis=2), rtol=1e-5)


def test_held_out_rows_change_neither_the_training_features_nor_each_other(rows):
    stage = Spectral(k=4, svd=5)
    train, held_out = stage.fit_transform(rows[:40]), stage.transform(rows[40:])
    rows[-1] *= 1000
    assert np.array_equal(stage.transform(rows[40:])[:-1], held_out[:-1])
    assert_allclose(stage.transform(rows[:40]), train, atol=1e-5)


def test_components_cannot_be_had_without_a_fit(rows):
    with pytest.raises(AttributeError):
        Spectral(k=4).transform(rows)


def test_without_svd_and_energies_the_features_are_the_coefficients(rows):
    assert np.array_equal(Spectral(k=4, svd=0, energies=False).fit_transform(rows), rows[:, :24])
    assert Spectral(k=4, svd=0).fit_transform(rows).shape == (60, 28)
    assert Spectral(k=4).fit_transform(rows[:10]).shape == (10, 10 + 4)


def test_white_noise_measures_as_white_noise():
    figures = Spectral().diagnostics(Modes().transform(noise(*[0, 4, 20] * 100, width=64)))
    curves = figures["energy_by_frequency"]
    assert curves["white noise"] == {"x": list(range(8)), "y": pytest.approx([0.15] * 4 + [0.025] * 4)}
    assert curves["measured"]["y"] == pytest.approx(curves["white noise"]["y"], rel=0.05)
    assert figures["energy_kept"] == pytest.approx({"measured": 0.7, "white noise": 0.7}, abs=0.01)


def test_energy_is_a_share_of_the_whole_text_and_not_of_the_modes_kept():
    waves = np.cos(np.pi * (2 * np.arange(32)[:, None] + 1) * np.array([2, 20]) / 64).astype(np.float32)
    measured = Spectral(k=4).diagnostics(Modes(4).transform([waves]))["energy_by_frequency"]["measured"]
    assert measured["y"] == pytest.approx([0, 0, 0.5, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("stage", "params"),
    [
        (Modes, {"k": 0}),
        (Modes, {"k": 2.5}),
        (Modes, {"k": 10**6}),
        (Spectral, {"svd": -1}),
        (Spectral, {"energies": "no"}),
    ],
)
def test_a_bad_parameter_is_named(stage, params):
    with pytest.raises(slbench.InputError, match=f"^{next(iter(params))} must be"):
        stage(**params)
