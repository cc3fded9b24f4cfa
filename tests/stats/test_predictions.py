import numpy as np

from slbench.stats.metrics import folds_fingerprint

TARGET, FOLDS, UNITS = np.array([0, 1, 1]), np.array([-1, 0, 4]), np.array([0, 1, 2])


def test_the_folds_fingerprint_is_of_values():
    narrow = folds_fingerprint(np.array([-0.0, 1, 1]), FOLDS.astype(np.int8), UNITS.astype(np.int32))
    assert narrow == folds_fingerprint(TARGET, FOLDS, UNITS)


def test_targets_folds_and_units_all_count():
    variants = [
        (TARGET, FOLDS, UNITS),
        (UNITS, FOLDS, UNITS),
        (TARGET, UNITS, UNITS),
        (TARGET, FOLDS, TARGET),
    ]
    assert len({folds_fingerprint(*variant) for variant in variants}) == 4
