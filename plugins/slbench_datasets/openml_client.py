"""Fetches one dataset with the OpenML client: a pickled request on stdin, the table on stdout.

The client has no time-out, keeps its settings in globals, logs to the terminal and imports scikit-learn. In
a process of its own, none of that reaches the caller. A failure's cause is the last line on stderr.
"""

import os
import pickle
import socket
import sys
from pathlib import Path
from typing import Any

import openml
import pandas as pd
import requests
from pandas.api.types import is_bool_dtype, is_numeric_dtype

ELSEWHERE = "Try again later, or save the dataset as a file and run on that."


def limit_waiting(seconds: float) -> None:
    """Bound every wait on a socket. A default would not do, as the client's libraries override it."""
    set_timeout = socket.socket.settimeout

    def bounded(self: socket.socket, asked: float | None) -> None:
        set_timeout(self, seconds if asked is None else min(asked, seconds))

    socket.socket.settimeout = bounded  # type: ignore[method-assign,assignment]


def configure(settings: dict[str, Any] | None) -> None:
    config = openml.config
    if settings:
        config.server, config.apikey = settings["server"], settings["apikey"]
        config.set_root_cache_directory(settings["cachedir"])
    config.set_retry_policy("human", n_retries=2)
    default = Path(config._defaults["cachedir"]).expanduser().resolve()
    chosen = "OPENML_CACHE_DIR" in os.environ or config.get_config_as_dict()["cachedir"] != default
    if not chosen and (home := os.environ.get("SLBENCH_HOME")):
        config.set_root_cache_directory(Path(home).expanduser() / "downloads" / "openml")


def fetch(identifier: int) -> pd.DataFrame:
    dataset = openml.datasets.get_dataset(identifier)
    if Path(openml.config.get_cache_directory(), "datasets", str(identifier), "dataset.arff").is_file():
        os.environ["OPENML_SKIP_PARQUET"] = "true"  # Or the client goes back to the server on every run.
    target = dataset.default_target_attribute
    if not target:
        sys.exit("it names no target. Save it as a file and give --target.")
    # The dense parser reads sparse rows too. The sparse one rounds to float32 and fails on pandas 3.
    dataset.format = "arff"
    table = pd.DataFrame(dataset.get_data(include_row_id=False, include_ignore_attribute=False)[0])
    if target not in table.columns:
        sys.exit(f'its target, "{target}", is not one column. Save it as a file and give --target.')
    table = pd.DataFrame({name: as_either_copy_has_it(column) for name, column in table.items()})
    creators = [dataset.creator] if isinstance(dataset.creator, str) else dataset.creator or []
    table.attrs = {
        "target": target,
        "task": "regression" if is_numeric_dtype(table[target]) else "classification",
        "credit": ", ".join([*creators, f'OpenML dataset {identifier} ("{dataset.name}")']),
        "licence": dataset.licence or "none stated",
    }
    return table


def as_either_copy_has_it(column: pd.Series) -> pd.Series:
    """Nominal values as strings. A true-or-false column is a category in ARFF and Boolean in Parquet."""
    if is_bool_dtype(column) or pd.api.types.infer_dtype(column) in ("boolean", "categorical"):
        return column.astype(object).map(str, na_action="ignore").astype("category")
    return column


def main() -> None:
    identifier, silence_seconds, settings = pickle.load(sys.stdin.buffer)
    reply, sys.stdout = sys.stdout.buffer, sys.stderr
    limit_waiting(silence_seconds)
    configure(settings)
    try:
        pickle.dump(fetch(identifier), reply)
    except openml.exceptions.OpenMLServerException as error:
        said = " ".join(error.message.split()).removesuffix(" - None")
        sys.exit(f'OpenML says "{said}". Check the ID.')
    except openml.exceptions.OpenMLHashException:
        sys.exit(f"its file arrived with the wrong checksum. {ELSEWHERE}")
    except openml.exceptions.OpenMLServerError:
        sys.exit(f"the server answered with an error. {ELSEWHERE}")
    except requests.Timeout:
        sys.exit(f"no answer in {silence_seconds} s. {ELSEWHERE}")
    except requests.RequestException:
        sys.exit(f"the connection to {openml.config.get_server_base_url()} failed. {ELSEWHERE}")


if __name__ == "__main__":
    main()
