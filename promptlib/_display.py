"""Showing numbers and users' text: bounds round up, and text stays text."""

import unicodedata
from decimal import ROUND_CEILING, Context, Decimal

DECIMALS = Context(prec=400, traps=[])  # our own, since the process's may have been changed


def round_up(bound: float, places: int = 4) -> str:
    """A bound for display. Rounding down would claim more than was proved.

    :param bound: the number.
    :param places: how many decimal places to show.

    >>> pl.round_up(0.10001)
    '0.1001'
    """
    step = Decimal(f"1e{-places}")
    return f"{Decimal(repr(float(bound))).quantize(step, ROUND_CEILING, DECIMALS):f}"


def printable(text: str) -> str:
    """Spell out control characters, which could make a terminal hide or forge a line."""
    hidden = {c for c in text if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")}
    hidden |= set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")  # these reorder text
    return "".join(ascii(c)[1:-1] if c in hidden else c for c in text)
