"""File and class names as messages show them."""

from collections.abc import Iterable

LINES_SHOWN = 20


def printable(name: object) -> str:
    """With control characters escaped, since a terminal would act on them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def some_of(lines: Iterable[str]) -> str:
    """The first few, indented, and how many more there are."""
    shown = list(lines)
    if (more := len(shown) - LINES_SHOWN) > 0:
        shown[LINES_SHOWN:] = [f"and {more:,} more"]
    return "".join(f"\n  {printable(line)}" for line in shown)
