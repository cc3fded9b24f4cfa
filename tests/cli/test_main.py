import subprocess
import sys
from pathlib import Path

import pytest

from slbench.cache import Cache
from support.command_reference import reference

LOADED = (
    "import sys; from slbench.cli.main import main\ntry: main(sys.argv[1:])\nfinally: print(*sys.modules)"
)


@pytest.mark.parametrize("command", ["--help", "list", "leaderboard"])
def test_light_commands_import_nothing_heavy(command, tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", LOADED, command], capture_output=True, text=True, cwd=tmp_path
    )
    assert ran.returncode == 0, ran.stderr
    assert not {"torch", "sklearn", "pandas"} & set(ran.stdout.splitlines()[-1].split())


def test_the_command_reference_is_current():
    written = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    assert written == reference(), "Run make docs."


def test_list_names_every_kind_within_80_columns(cli):
    status, out, _ = cli("list")
    assert status == 0
    assert {"s3m", "mlp-large", "openml:ID", "starter@1", "paper@1"} <= set(out.split())
    assert max(map(len, out.splitlines())) <= 80


def test_cache_counts_and_prunes(cli):
    Cache()["key"] = "value"
    assert ": 1 entry" in cli("cache")[1]
    assert ": 0 entries" in cli("cache", "prune")[1]


def test_running_out_of_memory_is_named(cli, monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr(Cache, "usage", exhausted)
    assert cli("cache") == (1, "", "error: Out of memory. Use a sample, with --rows.\n")
