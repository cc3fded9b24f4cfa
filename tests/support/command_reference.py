"""Writes docs/commands.md from the parsers: `make docs`."""

import re
from argparse import _SubParsersAction

from slbench.cli.main import build_parser

INTRODUCTION = """# Commands

Results go to stdout; notes and progress go to stderr. `make docs` writes this page from `--help`.

| exit status | meaning |
|---|---|
| 0 | Complete. |
| 1 | A cell is incomplete, a check or a verification failed, or a file could not be written. |
| 2 | Bad input. One line names the cause. |
| 130 | Interrupted. |

| variable | meaning |
|---|---|
| `SLBENCH_HOME` | The folder for the cache, downloads, runs and the database. By default, the platform's. |
| `SLBENCH_DATA` | A folder that is searched for pinned files, by checksum, before any download. |
| `SLBENCH_CACHE_GB` | The cache's cap; 10 by default. |
| `SLBENCH_DEBUG` | Set it to see plugins' tracebacks and warnings. |
"""


def spelling(action):
    if action.nargs == 0:
        return action.option_strings[-1]
    value = (
        "|".join(action.choices)
        if action.choices and not action.metavar
        else action.metavar or action.dest.upper()
    )
    return " ".join([*action.option_strings[-1:], value + "..." * (action.nargs in ("+", "*"))])


def reference():
    [commands] = [action for action in build_parser()._actions if isinstance(action, _SubParsersAction)]
    lines = [INTRODUCTION]
    for name, parser in commands.choices.items():
        lines += [f"## slbench {name}\n", " ".join(filter(None, [parser.description, parser.epilog])) + "\n"]
        lines += ["| argument | meaning |", "|---|---|"]
        for action in parser._actions[1:]:
            cells = (
                f"`{spelling(action)}`",
                (action.help or "") + " (required)" * bool(action.required and action.option_strings),
            )
            lines.append("| " + " | ".join(re.sub(r"\|", r"\\|", cell) for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
