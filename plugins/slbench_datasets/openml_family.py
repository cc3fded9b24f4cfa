"""`openml:ID`. The client runs in a process of its own: see `openml_client`."""

import os
import pickle
import re
import subprocess
import sys

import pandas as pd

import slbench

SILENCE_SECONDS = 30


def load(identifier: str) -> pd.DataFrame:
    """The dataset with this ID. Its `attrs` give the target, task, credit and licence. It is not curated."""
    if not re.fullmatch(r"[0-9]{1,9}", identifier):
        raise slbench.InputError(
            f'"{identifier}" is not an OpenML data ID. Give its number, as in openml:31.'
        )
    # Settings made in Python, such as a server or a key, would not otherwise reach the other process.
    client = sys.modules.get("openml")
    request = (int(identifier), SILENCE_SECONDS, client.config.get_config_as_dict() if client else None)
    child = subprocess.run(
        [sys.executable, "-P", "-m", "slbench_datasets.openml_client"],
        input=pickle.dumps(request),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    )
    if child.returncode:
        lines = child.stderr.decode(errors="replace").strip().splitlines() or ["the client crashed."]
        raise slbench.InputError(f"Can't use openml:{identifier}: {lines[-1][:300]}")
    return pickle.loads(child.stdout)
