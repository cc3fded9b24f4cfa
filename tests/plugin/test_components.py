import pytest
from sklearn.decomposition import PCA

import slbench


@pytest.mark.parametrize(
    "mistake",
    [
        {"summary": None},
        {"candidates": {"degree": 2}},
        {"params": None},
        {"on": None},
        {"width": 64},
        {"cost": lambda rows: 1},
        {"choices": "raw"},
        {"scale": "none"},
    ],
    ids=lambda mistake: next(iter(mistake)),
)
def test_a_mistyped_field_is_named_where_it_is_written(mistake):
    with pytest.raises(slbench.InputError, match=f"mine: {next(iter(mistake))} "):
        slbench.Representation("mine", PCA, **mistake)
