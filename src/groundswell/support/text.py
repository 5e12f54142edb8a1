"""Numbers and users' own words, as text that is safe to show."""

import math
import re
from collections.abc import Callable, Mapping
from textwrap import fill
from typing import NamedTuple

_LINE_WIDTH, _ROUNDING = 110, 1e-12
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
    return f"{value + 0.0:,.{digits}g}"


class Figure(NamedTuple):
    """An estimate and its interval, which print with as many digits as the interval supports."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(row: Mapping[str, float]) -> "Figure":
        return Figure(row["estimate"], row["low"], row["high"])

    def mapped(self, monotone: Callable[[float], float]) -> "Figure":
        """An end that the data do not bound stays open."""
        ends = [float(monotone(end)) for end in (self.low, self.high)]
        is_rising = ends[0] <= ends[1]
        for side, end in enumerate((self.low, self.high)):
            ends[side] = ends[side] if math.isfinite(end) else end if is_rising else -end
        return Figure(float(monotone(self.value)), *sorted(ends))

    def parts(self, unit: str = "") -> list[str]:
        """The three numbers, whose last digit is about a tenth to a hundredth of the interval."""
        reaches = [abs(end - self.value) for end in (self.low, self.high) if math.isfinite(end)]
        # A lopsided interval is shown as finely as its nearer end needs.
        reaches = [reach for reach in reaches if reach > _ROUNDING * abs(self.value)]
        width = min(2 * sum(reaches) / len(reaches), 5 * min(reaches)) if reaches else 0.0
        if not width:
            return [f"{number(one, 6)}{unit}" if math.isfinite(one) else "?" for one in self]
        place = math.floor(math.log10(width / 7))
        # An interval that leaves out zero gets one more digit, if it would seem to reach it.
        if self.low * self.high > 0 and min(abs(self.low), abs(self.high)) < 10.0**place:
            place -= 1
        if all(one % 1 == 0 for one in self if math.isfinite(one)):
            place = max(place, 0)
        return [f"{_to_place(one, place)}{unit}" if math.isfinite(one) else "?" for one in self]

    def text(self, unit: str = "") -> str:
        value, low, high = self.parts(unit)
        return value if low == high else f"{value} ({low} to {high})"

    def __str__(self) -> str:
        return self.text()


def _to_place(value: float, place: int) -> str:
    rounded = round(value, -place) + 0.0
    return f"{rounded:,.{max(-place, 0)}f}" if -8 < place < 13 else f"{rounded:.12g}"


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
