"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, where it can, the fix."""


class OutputError(InputError):
    """A component gave output of the wrong shape, or values that are not finite."""


class DiskError(OSError):
    """The cache can't be written, so the run can't go on. What was finished is kept."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is.

    >>> print(unknown("head", "rigde", ["ridge", "knn"]))
    No head "rigde". Did you mean "ridge"?
    """
    by_folded = {other.casefold(): other for other in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return InputError(f'No {kind} "{name}". Did you mean "{by_folded[nearest[0]]}"?')
    names = list(by_folded.values())
    listed = ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
    return InputError(f'No {kind} "{name}".' + (f" Choose from: {listed}." if names else ""))


def one_line(error: BaseException) -> str:
    """Someone else's exception, short enough for a table or a one-line message."""
    text = " ".join(str(error).split())
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return text if len(text) <= 400 else text[:399] + "…"
