import pytest

import slbench


@pytest.mark.parametrize("name", ["fourier", "wavelet", "kernel-ridge", "spirals"])
def test_it_passes_the_conformance_checks(name):
    slbench.check(name)
