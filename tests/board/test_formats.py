"""What a released slbench wrote must always open. The fixtures are never rewritten."""

import json
from pathlib import Path

import pytest

from slbench.bundle.files import read_bundle
from slbench.bundle.schema import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_bundle_of_every_format_opens_whole_verifies_and_ranks(cli, format):
    board = FIXTURES / f"format-{format}"
    [folder] = board.glob("submissions/*/*")
    stored, bundle = json.loads((folder / "bundle.json").read_bytes()), read_bundle(folder)
    for written, cell in zip(stored["cells"], bundle.manifest.cells, strict=True):
        assert cell.summary.delta == written["summary"]["delta"]
        assert set(bundle.predictions[cell.dataset].heads) == set(written["heads"])
    assert cli("verify", "--board", board)[0] == 0
    assert "shortfall" in cli("leaderboard", "--board", board)[1]
