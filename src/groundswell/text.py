"""Numbers and users' own words, as text that is safe to show."""

import math
import unicodedata


def printable(text: object) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(text)
    )


def number(value: float, digits: int = 4) -> str:
    """A number to `digits` significant figures, with an exponent only where it is extreme."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"
