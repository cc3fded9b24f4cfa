"""Show a board's rankings."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from slbench.cli.board_options import add_board, add_format
from slbench.errors import InputError, unknown

if TYPE_CHECKING:
    from slbench.board.board import Board

TOP = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "suite", nargs="?", metavar="SUITE", help="one suite (default: all that have entries)"
    )
    add_board(parser)
    parser.add_argument("--dataset", metavar="D", help="rank on this dataset alone")
    parser.add_argument(
        "--by", choices=("representation", "head"), default="representation", help="what to rank"
    )
    parser.add_argument("--only", choices=("label-free", "supervised"), help="rank these entries apart")
    parser.add_argument(
        "--sort", metavar="COL", help="order the rows by a column, such as delta, width or cost"
    )
    parser.add_argument("--top", type=int, metavar="N", help=f"entries a table; 0 for all (terminal: {TOP})")
    add_format(parser)
    upkeep = parser.add_argument_group("for the board's maintainer").add_mutually_exclusive_group()
    upkeep.add_argument("--publish", action="store_true", help="write the board's README.md and its snapshot")
    upkeep.add_argument("--check", action="store_true", help="exit 1 unless they are current")


def main(args: Namespace) -> int:
    from slbench.board.board import Board
    from slbench.board.standings import read_leaderboard
    from slbench.report import leaderboard
    from slbench.report.output import note, print_tables

    board = Board.existing(args.board)
    if args.publish or args.check:
        return _publish(board, write=args.publish)
    if args.top is not None and args.top < 0:
        raise InputError("--top takes a number of entries, or 0 for all.")
    found = read_leaderboard(board, args.suite, args.dataset, args.only)
    if args.by == "head":
        from slbench.board.heads import rank_heads
        from slbench.report import heads

        sort = _sort(args.sort, list(heads.SORTS))
        tables = [heads.head_table(each, sort) for r in found.rankings for each in rank_heads(board, r)]
    else:
        top = (TOP if args.format == "table" else 0) if args.top is None else args.top
        tables = leaderboard.ranking_tables(found.rankings, _sort(args.sort, list(leaderboard.SORTS)), top)
    print_tables(tables, args.format)
    leaderboard.report_problems(found.problems)
    if not tables:
        note(f"No such entries on {board.folder} yet. `slbench submit` adds one.")
    return 0


def _sort(name: str | None, known: list[str]) -> str:
    name = {"Δ": "delta", "seconds": "cost", "rank": known[0], None: known[0]}.get(name, name) or ""
    if name not in known:
        raise unknown("sortable column", name, known)
    return name


def _publish(board: "Board", write: bool) -> int:
    from slbench.board import maintenance
    from slbench.board.snapshot import same_entries
    from slbench.board.standings import read_leaderboard
    from slbench.bundle.layout import write_text
    from slbench.report.leaderboard import readme, report_problems
    from slbench.report.output import note

    if not board.folder.is_dir():
        raise InputError(f"There is no board at {board.folder}. Name one with --board.")
    page = board.folder / "README.md"
    old_page = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    if write and old_page and "slbench leaderboard --publish" not in old_page:
        raise InputError(f"{page} was not written by slbench. Rename it, so that it isn't lost.")
    for suite in maintenance.record_missing_references(board) if write else ():
        note(f"Recorded the reference of {suite} in {board.records.name}.")

    found = read_leaderboard(board)
    files = {page: readme(found.rankings)}
    stale = [page] if files[page] != old_page else []
    if target := board.snapshot_target:
        files[target] = maintenance.snapshot(board)
        stale += [] if target.exists() and same_entries(target.read_bytes(), files[target]) else [target]
    for path in stale:
        if write:
            write_text(path, files[path])
        note(f"Wrote {path}." if write else f"{path} is out of date. Run: slbench leaderboard --publish")
    if not stale:
        note(f"Current: {', '.join(map(str, files))}.")
    report_problems(found.problems)
    return int(bool(found.problems or (stale and not write)))
