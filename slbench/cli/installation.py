"""Commands about what is installed on this machine: list, check, new, upgrade and cache."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from slbench.cli import options
from slbench.errors import InputError, unknown
from slbench.plugin.discovery import installed
from slbench.report.output import note, print_tables
from slbench.report.table import Header, Table, printable
from slbench.wording import counted

LISTS = ("representations", "heads", "datasets", "suites", "protocols", "plugins")
TEMPLATES = ("representation", "tokens", "head", "dataset")


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", metavar="KIND", help=f"{', '.join(LISTS)} (default: all)")
    options.add_board(parser)
    options.add_format(parser)


def list_installed(args: Namespace) -> int:
    """List the representations, heads, datasets, suites, protocols or plugins."""

    kinds = [kind for kind in LISTS if args.kind in (None, kind, kind.removesuffix("s"))]
    if not kinds:
        raise unknown("kind", args.kind, LISTS)
    print_tables([_table(kind, args.board) for kind in kinds], args.format)
    if "plugins" not in kinds and (
        broken := [plugin.name for plugin in installed().plugins if plugin.problems]
    ):
        note(f"A plugin has problems: {', '.join(broken)}. See slbench list plugins.")
    return 0


def _table(kind: str, board: str | None) -> Table:
    from slbench import registry
    from slbench.board.board import Board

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
    return Table([Header(name) for name in fields], rows, kind.capitalize())


def _provides(plugin: Any) -> str:
    kinds = [kind for kind, _ in plugin.components]
    return ", ".join(counted(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))


def _summary(item: Any) -> str:
    return item.summary


_FIELDS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "representations": {
        "name": lambda item: item.name,
        "summary": lambda item: f"{item.summary} (supervised)" if item.supervised else item.summary,
    },
    "heads": {
        "name": lambda head: head.name,
        "kind": lambda head: "linear" if head.linear else "nonlinear",
        "summary": _summary,
    },
    "datasets": {
        "name": lambda dataset: f"{dataset.name}:ID" if dataset.family else dataset.name,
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


def configure_check(parser: ArgumentParser) -> None:
    parser.add_argument("specs", nargs="+", metavar="SPEC", help="a name, a spec, or my_file.py:MyClass")


def check(args: Namespace) -> int:
    """Look for the faults that a reviewer would find in a representation, a head or a dataset."""
    from slbench.conformance.check import findings

    faulty = False
    for spec in args.specs:
        found = findings(spec)
        faulty |= bool(found)
        print(f"{'FAILED' if found else 'passed'}  {printable(spec)}", flush=True)
        for finding in found:
            print(f"  - {printable(str(finding))}")
    return int(faulty)


def configure_new(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the component's name, and the new folder's")
    parser.add_argument(
        "--kind",
        choices=TEMPLATES,
        default=TEMPLATES[0],
        help="tokens is a representation on token embeddings",
    )


def new(args: Namespace) -> int:
    """Write an installable plugin package, with a working component and a test."""
    from slbench.plugin.scaffold import first_command, write_package

    folder = write_package(args.name, args.kind, Path.cwd())
    print(f"Wrote {folder.name}/. Next:")
    print(f"  pip install -e {shlex.quote(f'./{folder.name}')}")
    print(f"  slbench check {args.name}")
    print(f"  {first_command(args.name, args.kind)}")
    return 0


def configure_upgrade(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.pkl", help="a file that --save-model wrote")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="where to write (default: MODEL.upgraded.pkl)"
    )
    parser.epilog = "Reading a pickle runs code, so upgrade only your own."


def upgrade(args: Namespace) -> int:
    """Rewrite a model that slbench 0.2.0 saved, so that this version loads it."""
    from slbench.study.upgrade import upgrade_model

    written = upgrade_model(args.model, args.out)
    print(printable(f"Wrote {written}." if written else f"{args.model} is already in the current format."))
    return 0


def configure_cache(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("prune",), help="remove what was used longest ago")
    parser.add_argument(
        "--keep", type=float, default=0, metavar="GB", help="what prune leaves (default: nothing)"
    )
    parser.epilog = "Runs, submissions and downloads are not in the cache. SLBENCH_CACHE_GB sets its cap."


def cache(args: Namespace) -> int:
    """Show the cache's size, or prune it."""
    from slbench.cache import Cache, size_limit

    cache = Cache()
    if args.action == "prune":
        if not 0 <= args.keep < 1e9:
            raise InputError("--keep takes a number of gigabytes.")
        removed = cache.prune(int(args.keep * 1e9))
        print(f"Removed {counted(removed.entries, 'entry', 'entries')}, {removed.size / 1e9:.2f} GB.")
    usage = cache.usage()
    entries = counted(usage.entries, "entry", "entries")
    print(f"{cache.folder}: {entries}, {usage.size / 1e9:.2f} GB of at most {size_limit() / 1e9:g}.")
    return 0
