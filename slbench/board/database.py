"""The DuckDB file. It only mirrors bundles, so one that is lost, damaged or outdated is started again."""

import json
import os
import sys
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from filelock import FileLock, Timeout

from slbench.board.board import code_hash
from slbench.errors import InputError, one_line
from slbench.files import home

FORMAT = 1
LOCK_SECONDS = 120

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]
T = TypeVar("T")

_SEALED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "custom_user_agent": "slbench",  # connections with equal settings would share the open file
}


class Outdated(Exception):
    """The file was written by another version of slbench."""


def path() -> Path:
    return home() / "results.duckdb"


@contextmanager
def connect(write: bool = False) -> Iterator[Connection]:
    """A connection under the file lock, which readers take too. A write is one transaction."""
    with _locked():
        if not path().exists():
            _create()
        with duckdb.connect(path(), read_only=not write, config=_SEALED) as connection:
            if connection.execute("SELECT format, code FROM meta").fetchall() != [(FORMAT, code_hash())]:
                raise Outdated
            connection.begin()
            yield connection
            connection.commit()


def recovering(work: Callable[[], T]) -> T:
    """Do `work`, which syncs and then reads. If the database fails it, do it again on a new one."""
    with suppress(duckdb.Error, Outdated, UnicodeDecodeError):
        return work()
    with _locked():
        if _in_use():
            raise InputError(f"{path()} is open in another DuckDB connection. Close it and try again.")
        _delete()
    try:
        return work()
    except duckdb.Error as error:
        raise InputError(f"Can't write {path()}: {one_line(error)}") from error


def select(connection: Connection, query: str, *values: object) -> list[Row]:
    result = connection.execute(query, [storable(v) if isinstance(v, str) else v for v in values])
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def storable(text: object) -> str:
    """A file's name may hold bytes that are not Unicode, and a NUL would cut a text short."""
    return str(text).encode(errors="backslashreplace").decode().replace("\0", r"\x00")


def insert(connection: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add rows as one JSON text, which is quick and needs no data frame. A missing key is a NULL."""
    types = dict(column[:2] for column in connection.execute(f"DESCRIBE {table}").fetchall())
    shape = [{name: "VARCHAR" if kind == "BLOB" else kind for name, kind in types.items()}]
    columns = ", ".join(
        f'from_base64(r."{n}")' if kind == "BLOB" else f'r."{n}"' for n, kind in types.items()
    )
    whole = [{name: row.get(name) for name in types} for row in rows]
    text = json.dumps(whole, default=lambda v: b64encode(v).decode() if isinstance(v, bytes) else str(v))
    connection.execute(
        f"INSERT INTO {table} SELECT {columns} FROM (SELECT unnest(from_json_strict(?, ?)) AS r)",
        [text, json.dumps(shape)],
    )


@contextmanager
def _locked() -> Iterator[None]:
    lock = FileLock(path().with_suffix(".lock"))
    try:
        home().mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=LOCK_SECONDS)
    except Timeout as error:
        raise InputError(f"Another slbench has held {path()} for {LOCK_SECONDS} s. Try again.") from error
    except OSError as error:
        raise InputError(f"Can't write in {home()}: {error.strerror}. Set SLBENCH_HOME.") from error
    try:
        yield
    finally:
        lock.release()


def _in_use() -> bool:
    """Whether any other connection has the file, in this process or another."""
    try:
        duckdb.connect(path(), config=_SEALED).close()
    except (duckdb.ConnectionException, duckdb.ResourceInUseException):
        return True
    except (duckdb.Error, UnicodeDecodeError):
        # DuckDB raises the same class for another process's lock as for damage, so the system is asked.
        try:
            with path().open("r+b") as file:  # Windows refuses this already
                if sys.platform != "win32":
                    os.lockf(file.fileno(), os.F_TLOCK, 0)
        except (BlockingIOError, PermissionError):
            return os.access(path(), os.W_OK)
        except FileNotFoundError:
            pass
    return False


def _create() -> None:
    _delete()
    with duckdb.connect(path(), config=_SEALED) as connection:
        connection.execute(Path(__file__).with_name("tables.sql").read_text(encoding="utf-8"))
        connection.execute("INSERT INTO meta VALUES (?, ?)", [FORMAT, code_hash()])


def _delete() -> None:
    path().unlink(missing_ok=True)
    path().with_suffix(".duckdb.wal").unlink(missing_ok=True)
