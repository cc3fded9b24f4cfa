"""`--no-header` and `--encoding` reach the reader from the command line, from Python and from a suite."""

import json

import pytest

import slbench
from slbench.study.options import Options
from slbench.study.sources import open_source
from support.samples import ring

TOWNS = {"north": "Łódź", "south": "Plzeň", "east": "Győr"}
SUITE = (
    '[[datasets]]\nname = "a"\nfile = "bare.csv"\ntarget = "5"\nencoding = "windows-1250"\nno_header = {}\n'
)


@pytest.fixture
def bare(tmp_path):
    table = ring(60)
    table.assign(shop=table["shop"].map(TOWNS)).to_csv(
        path := tmp_path / "bare.csv", header=False, index=False, encoding="windows-1250"
    )
    return path


def test_on_the_command_line(bare, cli):
    status, out, _ = cli("folds", "--on", bare, "--target", 5, "--no-header", "--encoding", "windows-1250")
    assert (status, len(json.loads(out))) == (0, 60)


def test_from_python_and_from_a_suite(bare):
    (suite := bare.with_name("lab.toml")).write_text(SUITE.format("true"))
    for on, options in ((bare, {"target": 5, "no_header": True, "encoding": "windows-1250"}), (suite, {})):
        data = open_source(on, Options.of(**options)).problems[0].data
        assert (len(data), set(data.frame["4"])) == (60, set(TOWNS.values()))


def test_a_suites_no_header_must_be_a_truth_value(bare):
    (suite := bare.with_name("lab.toml")).write_text(SUITE.format('"false"'))
    with pytest.raises(slbench.InputError, match="no_header must be true or false"):
        open_source(suite, Options())


@pytest.mark.parametrize(
    ("on", "options", "cause"),
    [
        ("wine", {"no_header": True}, "--no-header does not apply"),
        ("starter", {"encoding": "utf-8"}, "--encoding does not apply"),
        (ring(), {"target": "y", "no_header": True}, "how a file is written"),
        ("a.csv", {"no_header": "false"}, "True or False"),
        ("a.csv", {"encoding": 1250}, "must be a name"),
    ],
)
def test_they_are_refused_where_they_would_be_ignored(on, options, cause):
    with pytest.raises(slbench.InputError, match=cause):
        slbench.run(data=on, **options)
