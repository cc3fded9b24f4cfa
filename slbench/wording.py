"""Users' names and values in short, printable lines."""

from collections.abc import Iterable

WIDTH = 78


def shown(value: object, width: int = 28) -> str:
    r"""A value on one line, with nothing that a terminal would act on.

    >>> shown("two\nlines, and a long tail", 12)
    'two lines, …'
    """
    text = "".join(c if c.isprintable() else " " for c in str(value)[: width + 1])
    return text if len(text) <= width else text[: width - 1] + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "head"), counted(1200, "entry", "entries")
    ('1 head', '1,200 entries')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_words(count: int) -> str:
    """
    >>> in_words(5), in_words(12)
    ('five', '12')
    """
    words = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
    return words[count] if count < len(words) else str(count)


def listed(lead: str, items: Iterable[object]) -> str:
    """`lead`, then as many items as fit on the line, and at least one.

    >>> listed("Numbers", range(100))[-18:]
    '15, 16 and 83 more'
    """
    items = list(items)
    line = f"{lead}: {shown(items[0], 44)}"
    for position, item in enumerate(items[1:], 1):
        longer = f"{line}, {shown(item, 44)}"
        left = len(items) - position - 1
        if len(longer + (f" and {left:,} more" if left else "")) > WIDTH:
            return f"{line} and {left + 1:,} more"
        line = longer
    return line
