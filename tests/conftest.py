import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def unavailable(reason):
    """Skip, except in CI beside the shared folder, where nothing should be missing."""
    if os.environ.get("CI") and SHARED.exists():
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def missing():
    return unavailable


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        unavailable("needs the real datasets in ../shared/data")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SLBENCH_HOME", str(home))
    monkeypatch.delenv("SLBENCH_DATA", raising=False)
    return home
