"""Where slbench keeps its cache, downloads, runs and database."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`SLBENCH_HOME`, or the platform's folder for application data. It may not exist yet."""
    named = os.environ.get("SLBENCH_HOME")
    return Path(named).expanduser().absolute() if named else user_data_path("slbench", appauthor=False)
