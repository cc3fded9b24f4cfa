"""List the representations, heads, datasets, suites, protocols or plugins."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from slbench.cli.board_options import add_board, add_format
from slbench.errors import unknown
from slbench.report.output import note, print_tables
from slbench.report.table import Column, Table, counted

KINDS = ("representations", "heads", "datasets", "suites", "protocols", "plugins")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", metavar="KIND", help=f"{', '.join(KINDS)} (default: all)")
    add_board(parser)
    add_format(parser)


def main(args: Namespace) -> int:
    from slbench.plugin.discovery import installed

    kinds = [kind for kind in KINDS if args.kind in (None, kind, kind.removesuffix("s"))]
    if not kinds:
        raise unknown("kind", args.kind, KINDS)
    print_tables([_table(kind, args.board) for kind in kinds], args.format)
    if "plugins" not in kinds and (
        broken := [plugin.name for plugin in installed().plugins if plugin.problems]
    ):
        note(f"A plugin has problems: {', '.join(broken)}. See slbench list plugins.")
    return 0


def _table(kind: str, board: str | None) -> Table:
    from slbench import registry
    from slbench.board.board import Board
    from slbench.plugin.discovery import installed

    items: list[Any]
    if kind == "plugins":
        items = installed().plugins
    elif kind == "suites":
        items = list(Board.at(board).suites()[0].values())
    elif kind == "protocols":
        items = registry.protocols()
    else:
        items = [entry.component for entry in installed().entries[kind.removesuffix("s")].values()]
    fields = _FIELDS[kind]
    rows = [[field(item) for field in fields.values()] for item in items]
    return Table([Column(name) for name in fields], rows, kind.capitalize())


def _provides(plugin: Any) -> str:
    kinds = [kind for kind, _ in plugin.components]
    return ", ".join(counted(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))


def _summary(item: Any) -> str:
    return item.summary


_FIELDS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "representations": {
        "name": lambda item: item.name,
        "summary": lambda item: item.summary + " (supervised)" * item.supervised,
    },
    "heads": {
        "name": lambda head: head.name,
        "kind": lambda head: "linear" if head.linear else "nonlinear",
        "summary": _summary,
    },
    "datasets": {
        "name": lambda dataset: dataset.name + ":ID" * dataset.family,
        "task": lambda dataset: "" if dataset.family else dataset.task,
        "summary": _summary,
    },
    "suites": {
        "name": lambda suite: suite.label,
        "datasets": lambda suite: len(suite.datasets),
        "summary": _summary,
    },
    "protocols": {"name": lambda protocol: protocol.label, "summary": _summary},
    "plugins": {
        "name": lambda plugin: plugin.name,
        "package": lambda plugin: f"{plugin.distribution} {plugin.version}",
        "provides": _provides,
        "problems": lambda plugin: " ".join(plugin.problems),
    },
}
