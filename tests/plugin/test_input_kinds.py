"""A plugin in one file adds a kind of input, and the harness runs on it."""

import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import slbench
from slbench.plugin.discovery import installed
from support.pickles import assert_stable

PLUGIN = """
import numpy as np
import slbench


class Spectrum:
    def transform(self, signals):
        return np.array([np.abs(np.fft.rfft(signal, 32)) for signal in signals])


@slbench.hookimpl
def slbench_inputs():
    yield slbench.InputKind(
        "signals",
        option="signal",
        read=lambda columns, folder: [np.loadtxt(folder / name) for name in columns.iloc[:, 0]],
        content=np.ndarray.tobytes,
        size=len,
        sample=lambda rows: list(np.random.default_rng(0).normal(size=(rows, 40))),
        reference="spectrum",
        chunk=1000,
    )


@slbench.hookimpl
def slbench_representations():
    yield slbench.Representation("spectrum", "signals_plugin:Spectrum", on="signals", frozen=True)
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Sixty files of a low or a high tone, of which the last is a copy of the first."""
    (tmp_path / "signals_plugin.py").write_text(PLUGIN)
    (info := tmp_path / "signals_plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: signals-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[slbench]\nsignals = signals_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    installed.cache_clear()
    (folder := tmp_path / "recordings").mkdir()
    tones = [*["low", "high"] * 29, "high", "low"]
    for row, tone in enumerate(tones):
        random = np.random.default_rng(row % 59)
        steps = np.arange(random.integers(32, 60))
        np.savetxt(folder / f"{row}.txt", np.sin(steps * {"low": 0.4, "high": 2}[tone] + 6 * random.random()))
    pd.DataFrame({"file": [f"{row}.txt" for row in range(60)], "tone": tones}).to_csv(
        folder / "t.csv", index=False
    )
    yield folder / "t.csv"
    installed.cache_clear()
    sys.modules.pop("signals_plugin", None)


def test_it_runs_from_the_command_line_with_its_reference_and_keeps_copies_together(table, cli):
    options = ("--on", table, "--target", "tone", "--signal", "file")
    status, out, err = cli("run", *options, "--heads", "ridge", "--json")
    [result] = json.loads(out)["results"]
    assert (status, result["representation"], result["linear"]) == (0, "spectrum", 1)
    assert "Signal: file" in err
    assert "1 row repeats an earlier row's signal" in err
    folds = json.loads(cli("folds", *options)[1])
    assert folds[0] == folds[-1]


def test_its_fingerprint_follows_the_files_and_a_saved_model_reads_new_ones(table, inline):
    def run():
        return slbench.run(None, table, target="tone", signal="file", heads="ridge", progress=False)

    first = run()
    assert_stable(saved := pickle.dumps(first.model()))
    model, tones = pickle.loads(saved), pd.read_csv(table).tone
    for each in (model, clone(model).fit(table, tones)):
        assert each.predict(table).tolist() == tones.tolist()
    np.savetxt(table.parent / "2.txt", np.sin(np.arange(40) * 0.4))
    assert run().results[0].cell.data_fingerprint != first.results[0].cell.data_fingerprint


def test_its_samples_check_a_representation_and_its_option_is_named_where_it_is_missing(table):
    slbench.check("spectrum")
    with pytest.raises(slbench.InputError, match=r"spectrum needs signal, .* --signal"):
        slbench.run("spectrum", table, target="tone")


def test_an_item_that_cannot_be_read_gets_one_line(table):
    (table.parent / "7.txt").unlink()
    with pytest.raises(slbench.InputError, match=r"--signal.*7\.txt"):
        slbench.run(None, table, target="tone", signal="file")
