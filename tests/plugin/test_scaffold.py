"""Packages are really installed, into a folder of their own, and run through their entry points."""

import json
from pathlib import Path

import pytest

from support.processes import finish, install, start

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"
KINDS = {"my-basis": "representation", "my-pool": "tokens", "my-head": "head", "my-data": "dataset"}


def run(site, *arguments):
    status, out, err = finish(start("run", *arguments, "--json", "--jobs", 1, PYTHONPATH=site))
    assert status == 0, err
    return json.loads(out)["results"]


def test_every_new_package_installs_passes_its_test_and_runs(cli, tmp_path, downloaded):
    downloaded()
    for name, kind in KINDS.items():
        assert cli("new", name, "--kind", kind)[0] == 0
    site = tmp_path / "site"
    install(site, *(tmp_path / name for name in KINDS))
    status, out, _ = finish(start(*KINDS, module="pytest", cwd=tmp_path, PYTHONPATH=site))
    assert (status, "4 passed" in out) == (0, True), out
    heads = ["--heads", "ridge", "--with-head", "my-head[n_estimators=5]"]
    raw, mine = run(site, "raw", "my-basis", "--on", "my-data", *heads)
    assert raw["linear"] < 0.7 < 0.9 < mine["linear"]
    assert raw["heads"]["my-head[n_estimators=5]"]["mean"] > 0.85


def test_the_example_plugin(tmp_path, downloaded):
    downloaded()
    site = tmp_path / "site"
    install(site, EXAMPLE)
    status, out, _ = finish(start("check", "fourier", "wavelet", "kernel-ridge", "spirals", PYTHONPATH=site))
    assert (status, out.count("passed")) == (0, 4), out
    raw, fourier = run(site, "raw", "fourier", "--on", "spirals", "--heads", "ridge,kernel-ridge")
    assert raw["verdict"] == "nonlinear-wins"
    assert fourier["linear"] > 0.95


@pytest.mark.parametrize(
    ("name", "cause"), [("raw", "is taken"), ("../up", "can't be a name"), ("here", "exists")]
)
def test_new_overwrites_and_shadows_nothing(cli, tmp_path, name, cause):
    (tmp_path / "here").mkdir()
    status, _, err = cli("new", name)
    assert (status, cause in err) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["here"]
