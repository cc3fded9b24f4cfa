"""Fetches one dataset with the OpenML client: a pickled request on stdin, the table on stdout.

The client has no time-out, keeps its settings in globals, logs to the terminal and imports scikit-learn. In
a process of its own, none of that reaches the caller. A failure's cause is the last line on stderr.
"""

import hashlib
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
from requests.adapters import HTTPAdapter, Retry

ELSEWHERE = "Try again later, or save the dataset as a file and run on that."


def limit_waiting(seconds: float) -> None:
    """Bound every wait on a socket. A default would not do, as the client's libraries override it."""
    set_timeout = socket.socket.settimeout

    def bounded(self: socket.socket, asked: float | None) -> None:
        set_timeout(self, seconds if asked is None else min(asked, seconds))

    socket.socket.settimeout = bounded  # type: ignore[method-assign,assignment]


def retry_when_busy() -> None:
    """The client asks again only if an error page is not well-formed XML, and takes no session from outside."""
    busy = (429, 500, 502, 503, 504)
    retry = Retry(
        3, connect=0, read=False, status_forcelist=busy, backoff_factor=1, respect_retry_after_header=False
    )

    class Session(requests.Session):
        def __init__(self) -> None:
            super().__init__()
            for scheme in ("http://", "https://"):
                self.mount(scheme, HTTPAdapter(max_retries=retry))

    requests.Session = Session  # type: ignore[misc]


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
    """The client keeps whatever arrived. So what can't be read is fetched anew, and then its ARFF copy."""
    kept = Path(openml.config.get_cache_directory(), "datasets", str(identifier))
    asked = os.environ.get("OPENML_SKIP_PARQUET", "false")
    # With ARFF in its cache, the client would go back to the server for Parquet on every run.
    for afresh, as_arff in ((False, (kept / "dataset.arff").is_file()), (True, False), (True, True)):
        os.environ["OPENML_SKIP_PARQUET"] = "true" if as_arff else asked
        try:
            return read(openml.datasets.get_dataset(identifier, force_refresh_cache=afresh))
        except (OSError, MemoryError, openml.exceptions.PyOpenMLError):  # no fault of the copy's
            raise
        except Exception as error:  # for bad Parquet, the client raises this very class
            cause = error
    sys.exit(f"its file can't be read ({type(cause).__name__}). {ELSEWHERE}")


def read(dataset: openml.OpenMLDataset) -> pd.DataFrame:
    target = dataset.default_target_attribute
    if not target:
        sys.exit("it names no target. Save it as a file and give --target.")
    # The dense parser reads sparse rows too. The sparse one rounds to float32 and fails on pandas 3.
    dataset.format = "arff"
    table = pd.DataFrame(dataset.get_data(include_row_id=False, include_ignore_attribute=False)[0])
    if dataset.data_file and dataset.md5_checksum:
        # The client checks what arrives, but not what a kill or a full disk left of it. It writes in text mode.
        content = Path(dataset.data_file).read_bytes().replace(os.linesep.encode(), b"\n")
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != dataset.md5_checksum:
            raise ValueError("The cached ARFF file is damaged.")
    if target not in table.columns:
        sys.exit(f'its target, "{target}", is not one column. Save it as a file and give --target.')
    table = pd.DataFrame({name: as_either_copy_has_it(column) for name, column in table.items()})
    creators = [dataset.creator] if isinstance(dataset.creator, str) else dataset.creator or []
    table.attrs = {
        "target": target,
        "task": "regression" if is_numeric_dtype(table[target]) else "classification",
        "credit": ", ".join([*creators, f'OpenML dataset {dataset.id} ("{dataset.name}")']),
        "licence": dataset.licence or "none stated",
        "curated": False,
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
    retry_when_busy()
    configure(settings)
    try:
        pickle.dump(fetch(identifier), reply)
    except openml.exceptions.OpenMLServerException as error:
        said = " ".join(error.message.split()).removesuffix(" - None")
        sys.exit(f'OpenML says "{said}". Check the ID.')
    except openml.exceptions.OpenMLHashException:
        sys.exit(f"its file arrived with the wrong checksum. {ELSEWHERE}")
    except (openml.exceptions.OpenMLServerError, requests.exceptions.RetryError):
        sys.exit(f"the server answered with an error. {ELSEWHERE}")
    except requests.Timeout:
        sys.exit(f"no answer in {silence_seconds} s. {ELSEWHERE}")
    except requests.RequestException:
        sys.exit(f"the connection to {openml.config.get_server_base_url()} failed. {ELSEWHERE}")


if __name__ == "__main__":
    main()
