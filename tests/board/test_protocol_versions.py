"""A second version of a protocol, with other statistical rules, beside the first."""

import json
import shutil

import pytest

from slbench import registry
from slbench.bundle.files import read_bundle, write_bundle
from slbench.bundle.scoring import score_cell
from slbench.registry import Rules, find_protocol
from support.bundles import edit, make_bundle
from support.samples import ring

SECOND = Rules(folds=3, margin=0.05, draws=400, widening=2.0)
SUITE = """name = "lab"
version = {0}
protocol = "quick@{0}"
[[datasets]]
name = "ring"
file = "ring.csv"
target = "y"
"""


def install_second(folder, rules):
    first = (folder / "quick@1.toml").read_text(encoding="utf-8")
    second = first.replace("version = 1", "version = 2")
    for key, value in vars(rules).items():
        second = second.replace(f"{key} = {getattr(Rules(), key)}\n", f"{key} = {value}\n")
    (folder / "quick@2.toml").write_text(second, encoding="utf-8")


@pytest.fixture
def protocols(tmp_path, monkeypatch):
    """The protocols' folder, in a copy of the registry that also has quick@2."""
    copy = shutil.copytree(registry.REGISTRY, tmp_path / "registry")
    monkeypatch.setattr(registry, "REGISTRY", copy)
    install_second(copy / "protocols", SECOND)
    return copy / "protocols"


@pytest.mark.parametrize("name", ["standard@1", "quick@1", "paper@1"])
def test_version_1_keeps_its_rules(name):
    assert find_protocol(name).rules == Rules(folds=5, margin=0.01, draws=1000, widening=1.25)


def test_two_versions_verify_on_one_board_each_under_its_own_rules(protocols, cli, inline, tmp_path):
    ring(100).to_csv("ring.csv", index=False)
    for version in (1, 2):
        (tmp_path / f"lab{version}.toml").write_text(SUITE.format(version))
        submit = ["submit", "raw", "--suite", f"lab{version}.toml", "--board", "b", "--author", "Lab"]
        assert cli(*submit)[0] == 0
    first, second = (tmp_path / f"b/submissions/lab@{version}/raw" for version in (1, 2))
    status, out, _ = cli("verify", "--board", "b")
    assert (status, "lab@1" in out, "lab@2" in out) == (0, True, True)

    entries = json.loads(cli("leaderboard", "--board", "b", "--format", "json")[1])
    ranked = {entry["protocol"]: entry for entry in entries}
    for folder, rules in ((first, Rules()), (second, SECOND)):
        bundle = read_bundle(folder)
        [cell], predictions = bundle.manifest.cells, bundle.predictions["ring"]
        assert (cell.margin, len(predictions.tested_folds)) == (rules.margin, rules.folds)
        assert score_cell(predictions, cell.heads, cell.metric, rules).summary == cell.summary
        entry = ranked[bundle.manifest.protocol]
        assert (entry["delta_low"], entry["delta_high"]) == pytest.approx(cell.summary.interval, abs=1e-6)
        header = cli("show", folder, "--format", "csv")[1].splitlines()[0]
        assert header.count("fold_") == rules.folds

    assert "quick@2" in cli("show", "lab@2/raw", "--board", "b")[1]
    assert cli("leaderboard", "--board", "b", "--by", "head")[0] == 0
    assert cli("site", "--board", "b", "--out", "site")[0] == 0
    for suite, folds, margin in (("lab@1", "five", 0.01), ("lab@2", "three", 0.05)):
        page = (tmp_path / "site" / suite / "index.html").read_text(encoding="utf-8")
        assert f"{folds} test folds" in page
        assert f"against a margin of {margin}" in page

    def reasons(folder):
        status, out, err = cli("verify", folder, "--board", "b")
        assert status == 1
        return " ".join((out + err).split())

    # The intervals alone tell these rules from those that the bundle was made under.
    for other in (Rules(3, 0.05, draws=1000, widening=2.0), Rules(3, 0.05, draws=400, widening=1.25)):
        install_second(protocols, other)
        assert "interval: stated as" in reasons(second)
    install_second(protocols, SECOND)

    edit(second, lambda manifest: manifest.update(protocol="quick@1"))
    assert "run under quick@1, and lab@2 needs quick@2" in reasons(second)

    edit(second, lambda manifest: manifest.update(suite="lab@1"))
    shutil.rmtree(first)
    second.rename(first)
    found = reasons(first)
    assert "the margin is 0.05, and a board's is 0.01" in found
    assert "each of the 5 folds" in found


def test_a_run_says_how_many_folds_it_had(protocols, cli, inline, tmp_path):
    ring(100).to_csv("ring.csv", index=False)
    options = ["--target", "y", "--protocol", "quick@2", "--heads", "ridge,knn", "--report", "run.html"]
    status, out, _ = cli("run", "raw", "--on", "ring.csv", *options)
    assert (status, "SD of three folds" in " ".join(out.split())) == (0, True)
    assert "three test folds" in (tmp_path / "run.html").read_text(encoding="utf-8")

    (protocols / "quick@2.toml").unlink()
    status, out, _ = cli("show", "raw")
    assert (status, "quick@2" in out, "fold 2" in out, "fold 3" in out) == (0, True, True, False)


def test_runs_under_a_protocol_that_is_not_installed_can_be_compared(cli, tmp_path):
    for spec in ("raw", "pca"):
        write_bundle(make_bundle(spec, about={"protocol": "quick@9", "suite": None}), tmp_path / spec)
    status, out, _ = cli("compare", tmp_path / "pca", "--baseline", tmp_path / "raw")
    assert (status, "Paired difference from raw" in out) == (0, True)
