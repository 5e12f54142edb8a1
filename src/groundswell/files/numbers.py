"""Cells as numbers: decimal marks, signs and units, and what stands for a missing value."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.files.cells import (
    CURRENCY_CODES,
    CURRENCY_SIGNS,
    MINUS,
    MISSING,
    NUMBER,
    SHEET_ERROR,
    SPACERS,
    Kind,
    kind,
)
from groundswell.files.table import FileTable, Options, lead_of_point, matches, sample_rows
from groundswell.support.compiled import Floats

# A trace of rain, or a reading beyond what the instrument can tell.
_CENSORED = r"(?i)^(?:tr?\.?|trace|spuren|bdl|b?l?lo[dq]|[<>≤≥].*|(?:below|under|not) .*|non.?detect.*)$"
_OTHER_MARK = {".": ",", ",": "."}
_SCALES = {"K": "e3", "M": "e6", "B": "e9"}
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
# With the fill values of 16-bit integers, GrADS, CMIP and netCDF.
_CODES = np.array(
    [*np.negative(_NINES), *_NINES, -9.9, -9.99, -9.999, -32768, -9.99e8, -1e30, 1e20, 9.96921e36]
)
_MILDEST_CODE = -99
_LOW_CODE_DEVIATIONS = 3


@dataclass(frozen=True)
class Numbers:
    """A column as floats. Its faults are kept by row, since they spoil only the series that they fall in."""

    table: FileTable
    position: int
    values: Floats
    is_damaged: Any

    def take(self, rows: Any) -> tuple[Floats, Counter[str]]:
        """These rows' values, and how often each mark of a missing value stands among them."""
        values = self.values[rows]
        if self.is_damaged[rows].any():
            row = np.arange(len(self.values))[rows][np.argmax(self.is_damaged[rows])]
            problem = "which is not a finite number like the others: correct it, or name it in missing=."
            if matches(self.table.text(self.position)[row : row + 1], _CENSORED)[0]:
                problem = (
                    "which stands for a value too small or too large to measure. Dropping such values biases "
                    "the rest: write a number for them, such as half the limit of detection."
                )
            raise self.table.fault(self.position, row, problem)
        gaps = np.flatnonzero(np.isnan(values))
        if not len(gaps):
            return values, Counter()
        marks = self.table.cells(self.position).take(gaps if isinstance(rows, slice) else rows[gaps])
        counts = pc.value_counts(marks.cast(pa.string()).fill_null("")).to_pylist()
        return values, Counter({count["values"]: count["counts"] for count in counts})


def parse_numbers(table: FileTable, position: int, options: Options) -> Numbers:
    cells = table.cells(position)
    if table.kinds[position] in (Kind.DATE, Kind.CLOCK):
        raise table.fault(position, 0, "which is a time: choose a column= of numbers.")
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values, is_damaged = np.array(cells, dtype=np.float64), np.zeros(len(cells), bool)
    else:
        values, is_damaged = _parse_text(table, position, options)
    for mark in options.missing:
        with suppress(ValueError):
            values = np.where(values == float(mark.replace(",", ".")), np.nan, values)
    return Numbers(table, position, values, is_damaged | np.isinf(values))


def _parse_text(table: FileTable, position: int, options: Options) -> tuple[Floats, Any]:
    """The values, and which cells are damaged. A plain column costs one cast and no pattern."""
    cells = table.cells(position)
    seen = [cell for cell in table.sample[position] if not cell[-1:].isdigit() and kind(cell) is Kind.MISSING]
    cells = pc.if_else(pc.is_in(cells, pa.array(["", *seen, *options.missing])), None, cells)
    if options.decimal == "." or (options.decimal is None and not table.point_may_group(position)):
        with suppress(pa.ArrowInvalid):
            return _floats(cells), np.zeros(len(cells), bool)
    is_word = matches(cells, rf"^(?:\PN*|{SHEET_ERROR})$")
    is_damaged = is_word.copy()
    is_damaged[is_word] = ~_are_marks(pc.filter(cells, is_word))
    cells = pc.if_else(is_word, None, cells)
    mark = options.decimal or _decimal_mark(table, position, cells)
    if not pc.any(pc.match_substring(cells, _OTHER_MARK[mark])).as_py():
        with suppress(pa.ArrowInvalid):
            return _floats(pc.replace_substring(cells, mark, ".")), is_damaged
    is_damaged |= np.asarray(cells.is_valid()) & ~matches(cells, NUMBER[mark])
    # 1.5% beside 0.015 may be the same value in another unit.
    if (is_percent := matches(cells, "%")).any():
        is_bare = ~is_percent & matches(cells, "[1-9]")
        is_damaged |= is_bare if is_bare.sum() < is_percent.sum() else is_percent
    return _undressed(pc.if_else(is_damaged, None, cells), mark), is_damaged


def _undressed(cells: Any, mark: str) -> Floats:
    """Numbers with currencies, thousands marks, or signs in the accountant's way."""
    digits = cells
    if matches(cells, rare := rf"{CURRENCY_CODES}|^\D*[A-Z][{CURRENCY_SIGNS}]|[{SPACERS}]").any():
        digits = pc.replace_substring_regex(cells, rare, "")
    digits = pc.utf8_trim(digits, f"{CURRENCY_SIGNS}%()*#+{MINUS}")
    for old, new in {_OTHER_MARK[mark]: "", mark: ".", **_SCALES}.items():
        digits = pc.replace_substring(digits, old, new)
    return np.where(matches(cells, rf"^\D*(?:{MINUS}|\()|{MINUS}\D*$"), -1, 1) * _floats(digits)


def _are_marks(cells: Any) -> Any:
    """A usual mark, or a publisher's own code: a word that stands more than once."""
    counts = pc.value_counts(cells)
    recurring = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    is_code = np.asarray(pc.is_in(cells, recurring)) & ~matches(
        cells, f"{_CENSORED}|^[-+]?(?:inf|infinity|∞)$"
    )
    return matches(cells, MISSING) | is_code


def _floats(cells: Any) -> Floats:
    return np.array(cells.cast(pa.float64()), dtype=np.float64)


def _decimal_mark(table: FileTable, position: int, cells: Any) -> str:
    """The mark under which more cells are numbers: in a sample, the whole column, or else the others."""
    for some in (cells.take(sample_rows(len(cells))), cells):
        is_open = matches(some, r"^\D*[1-9]\d?\d?[.,]\d{3}\D*$")
        lead = lead_of_point(some)
        if lead <= 0 and not table.point_may_group(position) and not matches(some, r"\.\d{3},").any():
            # One stray comma must not turn a column of 1.234 into thousands.
            lead += int(matches(pc.filter(some, is_open), r"\.").sum())
        if lead:
            return "," if lead < 0 else "."
    if sum(table.leads) == 0 and is_open.any():
        problem = "where the mark may part decimals or thousands: set decimal='.' or decimal=','."
        raise table.fault(position, is_open.argmax(), problem)
    return "," if sum(table.leads) < 0 else "."


def blank_codes(values: Floats) -> tuple[Floats, Counter[str]]:
    """Take the usual codes for missing where they lie far outside the other values."""
    found = _codes_at_the_ends(values)
    if not found:
        return values, Counter()
    rest = values[~np.isin(values, found) & ~np.isnan(values)]
    codes = [code for code in found if _is_far(code, rest)]
    counts = {f"{code:.15g}": int(np.count_nonzero(values == code)) for code in codes}
    return np.where(np.isin(values, codes), np.nan, values), Counter(counts)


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
        return code <= _MILDEST_CODE
    low, high = rest.min(), rest.max()
    if code > 0:
        # Prices end in nines too, so a high code must be far by the data's size as well as by their range.
        return bool(code > high + max(high - low, abs(high)))
    if code > _MILDEST_CODE:
        # So may a day's fall in percent.
        return bool(code < low - (high - low))
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(low >= 0 or code < low - _LOW_CODE_DEVIATIONS * rest.std())
