"""Write an installable plugin package, with a working component and a test."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

KINDS = ("representation", "tokens", "head", "dataset")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the component's name, and the new folder's")
    parser.add_argument(
        "--kind", choices=KINDS, default=KINDS[0], help="tokens is a representation on token embeddings"
    )


def main(args: Namespace) -> int:
    from slbench.plugin.scaffold import first_command, write_package

    folder = write_package(args.name, args.kind, Path.cwd())
    print(f"Wrote {folder.name}/. Next:")
    print(f"  pip install -e {shlex.quote(f'./{folder.name}')}")
    print(f"  slbench check {args.name}")
    print(f"  {first_command(args.name, args.kind)}")
    return 0
