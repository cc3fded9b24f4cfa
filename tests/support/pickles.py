"""What a saved model's pickle refers to."""

import io
import pickle
from pathlib import Path

import slbench

STABLE = {("slbench.study.model", name) for name in ("Featurizer", "Classifier", "Regressor")}


def names_in(saved):
    """Each (module, name) that loading it looks up, in the pickles inside it too."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add((module, name))
            found = super().find_class(module, name)
            return load if found is pickle.loads else found

    def load(content):
        return Recorder(io.BytesIO(content)).load()

    load(saved)
    return names


def assert_stable(saved):
    """Of the harness it names a featurizer and a predictor, and it holds no folder of the installation."""
    own = {(module, name) for module, name in names_in(saved) if module.partition(".")[0] == "slbench"}
    assert len(own) == 2
    assert own < STABLE
    assert bytes(Path(slbench.__file__).parents[1]) not in saved
