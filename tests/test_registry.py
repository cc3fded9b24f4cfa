import pytest

from slbench import InputError
from slbench.registry import candidates_fingerprint, find_protocol, protocols, read_suite, suites
from slbench.study.options import Options
from slbench.study.sources import open_source
from support.bundles import CANDIDATES


@pytest.mark.parametrize("suite", suites(), ids=lambda suite: suite.label)
def test_every_suite_loads_to_the_fingerprints_that_it_pins(suite, request, monkeypatch):
    if suite.name not in ("starter", "mechanisms"):
        monkeypatch.setenv("SLBENCH_DATA", str(request.getfixturevalue("shared_data")))
    for member, problem in zip(suite.datasets, open_source(suite, Options()).problems, strict=True):
        assert (member.data_fingerprint, member.folds_fingerprint) == problem.fingerprints
        assert member.metric == problem.metric
        assert len(problem.data) <= 5000


@pytest.mark.parametrize("protocol", protocols(), ids=lambda protocol: protocol.label)
def test_every_protocol_pins_the_candidates_that_its_heads_declare(protocol):
    heads = protocol.heads("classification")
    assert protocol.candidates == {head: candidates_fingerprint(CANDIDATES[head]) for head in heads}


def test_a_hidden_file_is_no_suite(tmp_path):
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites" / "._lab.toml").write_bytes(b"\xff")
    assert suites(tmp_path) == suites()


def test_a_protocol_is_found_with_or_without_its_version():
    assert find_protocol("standard") == find_protocol("standard@1")
    assert "logistic" not in find_protocol("standard").heads("regression")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("datasets = [", "Can't read"),
        ("rows = 100", "one or more"),
        ('datasets = ["wine", "wine"]', "a name of its own"),
        ('[[datasets]]\nname = "a"\ntraget = "y"', 'Did you mean "target"'),
        ('rows = "many"\ndatasets = ["wine"]', "rows must be a whole number"),
        ('[[datasets]]\nname = "a"\nfile = "data/a.csv"', r"there is none at .+data.a\.csv"),
        ("datasets = [1]", "each dataset"),
        ('[[datasets]]\nname = "wine"\ndata_fingerprint = "0"', "is not what lab@1 pins"),
    ],
)
def test_a_faulty_suite_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_source(read_suite(tmp_path / "lab.toml"), Options())
