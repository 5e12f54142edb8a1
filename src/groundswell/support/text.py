"""Numbers and users' own words, as text that is safe to show."""

import math
import re
from textwrap import fill

_LINE_WIDTH = 110
# Controls, surrogates, line separators, and the marks, embeddings and isolates of direction.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out the characters that a terminal would obey, or that would reorder a line."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def number(value: float, digits: int = 4) -> str:
    """A number to `digits` significant figures, with an exponent only where it is extreme."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def pvalue(chance: float) -> str:
    """To follow the letter p, as in "p = 0.03" and "p < 0.0001"."""
    return "< 0.0001" if chance < 1e-4 else f"= {number(chance, 2)}"


def digits_for(low: float, high: float) -> int:
    """Enough significant figures to show differences within a range, however far from zero it lies."""
    return min(4 + int(math.log10(max(abs(low), abs(high)) / (high - low) + 1)), 15) if high > low else 6


def paragraph(text: str, first: str = "", rest: str = "") -> str:
    """Text made safe and wrapped for a terminal, with an indent for the first line and one for the rest."""
    return fill(
        printable(text), _LINE_WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
