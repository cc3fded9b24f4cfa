import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from slbench import InputError
from slbench_contexture.contexts import RBF, Augmentation, Table
from slbench_contexture.diagnostics import canonical_correlations, cca
from slbench_contexture.learners import KISE, SVME, BalancedMSE, Exact, NonContrastive, SpectralContrastive
from support.oracles import A_FUNCTIONS, A_MARGINAL, B_EIGENVALUES, B_FUNCTIONS, A, B, bits

LEARNERS = [SVME, KISE, SpectralContrastive, NonContrastive, BalancedMSE]
SMALL = {"hidden": 32, "random_state": 0}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def minimum(learner, eigenvalues, d):
    top = np.array(eigenvalues[:d])
    return {
        SVME: d - top.sum(),
        KISE: d - top.sum(),
        SpectralContrastive: -(top**2).sum() / 2,
        NonContrastive: 2 * (d - top.sum()),
        BalancedMSE: sum(eigenvalues[d:]),
    }[learner]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("table", "p", "functions", "eigenvalues", "d"),
    [
        (A, A_MARGINAL, A_FUNCTIONS, [0.64, 0.25], 1),
        (A, A_MARGINAL, A_FUNCTIONS, [0.64, 0.25], 2),
        (B, None, B_FUNCTIONS, B_EIGENVALUES, 3),
    ],
    ids=["A1", "A2", "B3"],
)
def test_each_singular_function_is_recovered_in_order(learner, table, p, functions, eigenvalues, d):
    fitted = learner(table, dimension=d, **SMALL)
    features = fitted.fit_transform(table.states)
    for i in range(d):
        assert canonical_correlations(features[:, [i]], functions[:, [i]], p)[0] >= 0.99
    assert fitted.eigenvalues_ == pytest.approx(eigenvalues[:d], abs=0.002)
    assert fitted.loss_ == pytest.approx(minimum(learner, eigenvalues, d), abs=0.005)


def test_balanced_mse_is_right_where_weighting_the_loss_is_33_degrees_out():
    table = Table([[30, 2, 1], [10, 12, 1], [5, 2, 6], [20, 10, 1]])
    trained = BalancedMSE(table, dimension=1, **SMALL).fit_transform(table.states)
    exact = Exact(table, dimension=1).fit_transform(table.states)
    assert cca(trained, exact, table.marginal(table.states)) > 0.999


@dataclass(eq=False)
class Flip(Augmentation):
    """A user's own augmentation: oracle B, known only through its views."""

    def view(self, X, rng):
        return X * np.where(rng.random(3) < [0.05, 0.15, 0.25], -1, 1)


@pytest.mark.parametrize("learner", [SVME, SpectralContrastive, NonContrastive])
def test_learning_from_sampled_views(learner):
    fitted = learner(Flip(draws=500, resolution=1000), dimension=3, **SMALL).fit(np.tile(bits(3), (16, 1)))
    assert canonical_correlations(fitted.transform(bits(3)), B_FUNCTIONS[:, :3]).min() >= 0.99


@pytest.mark.parametrize("learner", LEARNERS)
def test_minibatches_on_landmarks_agree_with_the_exact_learner_on_new_rows(learner):
    X, new = np.random.default_rng(0).uniform(size=(2, 400, 2)) * [1.5, 1]
    context = RBF(6, landmarks=100)
    fitted = learner(context, dimension=3, spare=3, batch=128, **SMALL).fit(X)
    exact = Exact(context, dimension=3, random_state=0).fit(X)
    assert canonical_correlations(fitted.transform(new), exact.transform(new)).min() >= 0.99
    assert (fitted.eigenvalues_ <= exact.eigenvalues_ + 1e-9).all()
    assert fitted.diagnostics(X)["alignment"]["cca"] == pytest.approx(
        cca(fitted.transform(X), exact.transform(X))
    )


def test_a_fit_is_seeded_survives_pickling_and_leaves_torchs_generator_alone():
    X = np.random.default_rng(0).normal(size=(50, 3))
    state = torch.get_rng_state()
    first, second = (SVME("cutmix", dimension=4, steps=5, **SMALL).fit(X) for _ in range(2))
    assert np.array_equal(pickle.loads(pickle.dumps(first)).transform(X), second.transform(X))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"device": "abacus"}, "can't use the device"),
        ({"rate": 1e30}, "diverged"),
        ({"steps": 0}, "steps must"),
        ({"spare": "no"}, "spare must"),
    ],
)
def test_bad_settings_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        KISE(B, **{"steps": 20, **parameters}).fit(B.states)
