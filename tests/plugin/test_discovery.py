"""Faulty plugins, found through real entry points."""

import json
import sys

import pytest

from slbench.plugin.discovery import installed

HOOK = "import slbench\n{decorator}\ndef {hook}():\n    yield {component}\n"


def source(name="mine", hook="slbench_representations", decorator="@slbench.hookimpl", component=None):
    component = component or f"slbench.Representation({name!r}, 'sklearn.decomposition:PCA')"
    return HOOK.format(decorator=decorator, hook=hook, component=component)


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def add(name, code):
        (tmp_path / f"{name}.py").write_text(code)
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[slbench]\ntabular = {name}\n")  # a used entry-point name
        names.append(name)
        installed.cache_clear()

    yield add
    installed.cache_clear()
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit('goodbye')", "goodbye"),
        ("def (", "SyntaxError"),
        ("", "declares nothing"),
        (source(hook="slbench_representation"), 'Did you mean "slbench_representations"'),
        (source(decorator=""), "lacks the @slbench.hookimpl"),
        (source(component="1 / 0"), "ZeroDivisionError"),
        (source(component="'mine'"), "not a slbench.Representation"),
        (source(name="a+b"), "can't be a name"),
        (source(name="raw"), "slbench has one by that name"),
    ],
)
def test_a_faulty_plugin_is_listed_with_its_cause_and_harms_nothing(install, cli, code, cause):
    install("faulty", code)
    install("sound", source("other"))
    status, out, _ = cli("list", "plugins", "--format", "json")
    [problems] = [plugin["problems"] for plugin in json.loads(out) if plugin["problems"]]
    assert status == 0
    assert cause in problems
    assert installed().find("representation", "raw").plugin.distribution == "slbench"
    assert installed().find("representation", "other").plugin.distribution == "sound"


def test_a_name_that_two_plugins_claim_belongs_to_neither(install, cli):
    install("first", source())
    install("second", source())
    status, _, err = cli("run", "mine", "--on", "wine")
    assert status == 2
    assert "declared twice, by" in err
