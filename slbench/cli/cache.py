"""Show the cache's size, or prune it."""

from argparse import ArgumentParser, Namespace

from slbench.errors import InputError
from slbench.report.table import counted


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("prune",), help="remove what was used longest ago")
    parser.add_argument(
        "--keep", type=float, default=0, metavar="GB", help="what prune leaves (default: nothing)"
    )
    parser.epilog = "Runs, submissions and downloads are not in the cache. SLBENCH_CACHE_GB sets its cap."


def main(args: Namespace) -> int:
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
