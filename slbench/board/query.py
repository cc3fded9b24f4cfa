"""A user's own SQL, on a connection that can't change the data or reach a file."""

from pathlib import Path

import duckdb

from slbench.board import store
from slbench.board.board import Board
from slbench.board.database import Connection, connect, literal, recovering
from slbench.errors import InputError, one_line


def query(sql: str, board: Board, limit: int | None = None) -> tuple[list[str], list[tuple]]:
    """Column names and rows, over the kept runs, this board and the other boards that were read before."""
    for name in store.read(None, _boards):
        if name not in (store.RUNS, store.key(board)):
            _refresh(name)
    return store.read(board, lambda connection: _execute(connection, sql, limit))


def _boards(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT board FROM boards").fetchall()]


def _refresh(name: str) -> None:
    if name != store.PUBLIC and Path(name).is_dir():
        store.read(Board(Path(name)), _boards)
        return
    from slbench.board.loading import forget

    def work() -> None:
        with connect(write=True) as connection:
            forget(connection, name, keep=())
            connection.execute(f"DELETE FROM boards WHERE board = {literal(name)}")

    recovering(work)


def _execute(connection: Connection, sql: str, limit: int | None) -> tuple[list[str], list[tuple]]:
    try:
        statements = connection.extract_statements(sql)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise InputError('The database is read-only: give one query, such as "FROM leaderboard".')
        result = connection.execute(statements[0])
        return [column[0] for column in result.description], result.fetchmany(
            limit
        ) if limit else result.fetchall()
    except (duckdb.IOException, duckdb.SerializationException):
        raise
    except duckdb.Error as error:
        reason = str(error).partition("\n\nLINE ")[0]
        raise InputError(one_line(InputError(reason))) from error
