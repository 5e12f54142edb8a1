"""Cells as numbers: decimal marks, signs and units, and what stands for a missing value."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.compiled import Floats
from groundswell.files.cells import MINUS, MISSING, SPACERS, Kind, number_pattern
from groundswell.files.delimited import matches
from groundswell.files.table import Table

_NUMBER = {mark: number_pattern(mark) for mark in ".,"}
_SCALES = {"K": "e3", "M": "e6", "B": "e9"}
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
# With the fill values of 16-bit integers, GrADS, CMIP and netCDF.
_CODES = np.array(
    [*np.negative(_NINES), *_NINES[1:], -9.9, -9.99, -9.999, -32768, -9.99e8, -1e30, 1e20, 9.96921e36]
)
_LOW_CODE_DEVIATIONS = 3


@dataclass(frozen=True)
class Numbers:
    """A column as floats. Its faults are kept by row, since they spoil only the series that they fall in."""

    table: Table
    position: int
    values: Floats
    is_damaged: Any

    def take(self, rows: Any = slice(None)) -> tuple[Floats, dict[str, int]]:
        """These rows' values, and how often each mark of a missing value stands among them."""
        values = self.values[rows]
        if self.is_damaged[rows].any():
            row = np.arange(len(self.values))[rows][np.argmax(self.is_damaged[rows])]
            problem = (
                "which is not a finite number written like the others: correct it, or name it in missing=."
            )
            raise self.table.fault(self.position, row, problem)
        gaps = np.flatnonzero(np.isnan(values))
        if not len(gaps):
            return values, {}
        marks = self.table.cells(self.position).take(gaps if isinstance(rows, slice) else rows[gaps])
        counts = pc.value_counts(marks.cast(pa.string()).fill_null("")).to_pylist()
        return values, {count["values"]: count["counts"] for count in counts}


def parse_numbers(table: Table, position: int, missing: list[str], decimal: str | None) -> Numbers:
    cells = table.cells(position)
    if pa.types.is_timestamp(cells.type):
        raise table.fault(position, 0, "which is a time: choose a column of numbers.")
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values = np.array(cells, dtype=np.float64)
        is_damaged = np.zeros(len(values), bool)
    else:
        is_mark = np.asarray(pc.is_in(cells, pa.array(["", *missing]))) | _has_no_digit(cells)
        values, is_damaged = _parse_text(table, position, is_mark, decimal)
        others = np.flatnonzero(is_mark & ~np.asarray(pc.is_in(cells, pa.array(["", *missing]))))
        is_damaged[others] = ~_are_marks(cells.take(others))
    for mark in missing:
        with suppress(ValueError):
            values[values == float(mark.replace(",", "."))] = np.nan
    return Numbers(table, position, values, is_damaged | np.isinf(values))


def _has_no_digit(cells: Any) -> Any:
    return ~matches(cells, r"\pN") | matches(cells, "^#DIV")


def _are_marks(cells: Any) -> Any:
    """A usual mark, or a publisher's own code: a word that stands more than once."""
    if not len(cells):
        return np.zeros(0, bool)
    counts = pc.value_counts(cells)
    recurring = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    is_code = np.asarray(pc.is_in(cells, recurring)) & ~matches(cells, "(?i)^[-+]?(?:inf|infinity|∞)$")
    return matches(cells, MISSING) | is_code


def _parse_text(table: Table, position: int, is_mark: Any, decimal: str | None) -> tuple[Floats, Any]:
    cells = pc.if_else(is_mark, None, table.cells(position))
    if decimal != "," and (decimal or not table.point_may_group):
        with suppress(pa.ArrowInvalid):
            return _floats(cells), np.zeros(len(cells), bool)
    cells = cells.fill_null("0")
    mark = decimal or _decimal_mark(table, position, cells)
    grouping = "," if mark == "." else "."
    if not pc.any(pc.match_substring(cells, grouping)).as_py():
        with suppress(pa.ArrowInvalid):
            return np.where(is_mark, np.nan, _floats(pc.replace_substring(cells, mark, "."))), np.zeros(
                len(cells), bool
            )
    is_damaged = ~matches(cells, _NUMBER[mark])
    # 1.5% beside 0.015 is the same value in another unit.
    is_percent = matches(cells, "%")
    if is_percent.any():
        is_bare = ~is_percent & matches(cells, "[1-9]")
        is_damaged |= is_bare if is_bare.sum() < is_percent.sum() else is_percent
    digits = pc.replace_substring_regex(
        pc.if_else(is_damaged | is_mark, None, cells), rf"^[^\d.,]+|[{grouping}{SPACERS}]", ""
    )
    digits = pc.replace_substring(pc.replace_substring_regex(digits, r"([KMB])?[^\d]*$", r"\1"), mark, ".")
    for letter, exponent in _SCALES.items():
        digits = pc.replace_substring(digits, letter, exponent)
    return np.where(matches(cells, rf"^\D*(?:{MINUS}|\()|{MINUS}\D*$"), -1, 1) * _floats(digits), is_damaged


def _floats(cells: Any) -> Floats:
    return np.array(cells.cast(pa.float64()), dtype=np.float64)


def _decimal_mark(table: Table, position: int, cells: Any) -> str:
    """The mark under which more cells are numbers, in this column or else in the others."""
    point, comma = (matches(cells, _NUMBER[mark]) for mark in ".,")
    is_open = point & comma & matches(cells, "[.,]")
    lead = int(point.sum()) - int(comma.sum())
    if not table.point_may_group and not matches(cells, r"\.\d{3},").any():
        lead += int((is_open & matches(cells, r"\.")).sum())
    if lead == 0 and is_open.any():
        columns = zip(table.sample, table.kinds, strict=True)
        others = pa.array(
            [cell for sample, kind in columns if kind is Kind.NUMBER for cell in sample], pa.string()
        )
        lead = int(matches(others, _NUMBER["."]).sum()) - int(matches(others, _NUMBER[","]).sum())
        if lead == 0:
            problem = "where the mark may part decimals or thousands: set decimal='.' or decimal=','."
            raise table.fault(position, np.argmax(is_open), problem)
    return "," if lead < 0 else "."


def blank_codes(values: Floats) -> tuple[Floats, dict[str, int]]:
    """Take the usual codes for missing where they lie far outside the other values."""
    found = _codes_at_the_ends(values)
    if not found:
        return values, {}
    rest = values[~np.isin(values, found) & ~np.isnan(values)]
    codes = [code for code in found if _is_far(code, rest)]
    counts = {f"{code:.15g}": int(np.count_nonzero(values == code)) for code in codes}
    return np.where(np.isin(values, codes), np.nan, values), counts


def _codes_at_the_ends(values: Floats) -> list[float]:
    """The codes below and above all other values. Single precision counts: it is how many are stored."""
    found = []
    for extreme in (np.fmin, np.fmax):
        rest = values
        while len(rest) and np.isclose(end := extreme.reduce(rest), _CODES, rtol=1e-7, atol=0).any():
            found.append(float(end))
            rest = rest[rest != end]
    return sorted(set(found))


def _is_far(code: float, rest: Floats) -> bool:
    if not len(rest):
        return code <= -99
    low, high = rest.min(), rest.max()
    if code > 0:
        # Prices end in nines too, so a high code must be far by the data's size as well as by their range.
        return bool(code > high + max(high - low, abs(high)))
    with np.errstate(over="ignore"):
        return bool((code <= -99 and low >= 0) or code < low - _LOW_CODE_DEVIATIONS * rest.std())
