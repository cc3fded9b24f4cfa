import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from slbench_heads.stored import MOVED

MODELS = Path(__file__).parents[1] / "fixtures" / "0.2.0" / "models" / "models.zip"


class Ignored:
    def __init__(self, *arguments):
        pass

    def __setstate__(self, state):
        self.state = state


class HeadOnly(pickle.Unpickler):
    """Reads the plugins' classes and skips the harness's."""

    def find_class(self, module, name):
        if module.startswith("slbench."):
            return Ignored
        return MOVED.get((module, name)) or super().find_class(module, name)


@pytest.mark.parametrize("name", ["hgb-classifier", "hgb-regressor"])
def test_stored_trees_are_saved_again_without_scikit_learns_private_classes(name):
    with zipfile.ZipFile(MODELS) as archive:
        head = HeadOnly(io.BytesIO(archive.read(f"{name}.pkl"))).load()[-1].state["estimator_"]
    saved = pickle.dumps(head)
    assert b"hgb_kernels" not in saved and b"_hist_gradient_boosting" not in saved
    X = np.random.default_rng(0).normal(size=(50, head.n_features_in_))
    assert len(np.unique(head.predict(X))) > 1
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), head.predict(X))
