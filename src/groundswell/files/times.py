"""Cells as times: dates in text, years, and dates spread over several columns."""

import datetime
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.data.years import are_years
from groundswell.data.zones import local_zone
from groundswell.files.cells import CLOCK, MONTH, MONTHS, WEEKDAY, Kind
from groundswell.files.checks import NO_TIME
from groundswell.files.numbers import parse_numbers
from groundswell.files.packed import (
    RANGES,
    SECONDS,
    TIME,
    from_fields,
    from_numbers,
    timedeltas,
    with_centuries,
)
from groundswell.files.table import FileTable, Options, distinct, matches
from groundswell.support.compiled import Floats

# Every spelling of a day is first reduced to fields parted by single spaces.
_SPELLINGS = (
    (f"^{WEEKDAY}", ""),
    (rf"({MONTH})[a-z]*", r" \1 "),
    (r"^(q\d)\W?(\d{4})$", r"\2\1"),
    *((rf"\W?q{quarter + 1}$", f" {3 * quarter + 1}") for quarter in range(4)),
    (r"\W?w(\d\d?)$", r" w\1 1"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"^(\d{4})\W?m(\d)", r"\1 \2"),
    (r"(?<=\d)(?:st|nd|rd|th)\b|[年月日]", " "),
    (r"[-/., ]+", " "),
    (r"^ | $", ""),
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_YEAR_FIRST = "%y %m %d"
_OTHER_FORMATS = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%G w%V %u"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b", "%d %b %y", "%b %d %y", "%b %y"),
)
_MIDNIGHT = r"^[^:]*(?:[T ]00:00(?::00)?(?:\.0+)?(?:Z|[-+][\d:]+)?)?$"
_AS_WRITTEN = "the zone of the offsets"
_TRIAL_DAYS = 20
_ORDERED_SHARE = 0.98
# Finest first: months, quarters, and years or their averages.
_PERIODS = (
    rf"(?i)^(?:\d{{4}}\W?(?:m?0[1-9]|m?1[012]|m[1-9]|{MONTH}[a-z]*)|{MONTH}[a-z]*(?:\W\d{{4}})?|m?0?[1-9]|m?1[012])$",
    r"(?i)^(?:(?:\d{4}\W?)?q0?[1-4]|q[1-4]\W?\d{4})$",
    r"(?i)^(?:\d{4}|(?:\d{4}\W?)?(?:m?13|q0?5|[as]0\d|ann(?:ual)?))$",
)


def finest_rows(table: FileTable, parts: dict[str, int]) -> FileTable:
    """Where a column mixes months, quarters and years, the table of the finest alone."""
    *_, (part, position) = {"": 0, **parts}.items()
    if part not in ("time", "month", "quarter") or not any(
        re.search(period, table.sample[position][0]) for period in _PERIODS
    ):
        return table
    sample = pa.array(table.sample[position], pa.string())
    seen = {period: found for period in _PERIODS if (found := matches(sample, period)).any()}
    # Plain numbers that count on past 13, or from 1 to 2000, are no such mixture.
    if len(seen) < 2 or not np.any([*seen.values()], axis=0).all():
        return table
    finest, *coarser = seen
    cells = table.text(position)
    is_coarse = matches(cells, "|".join(coarser))
    is_counted = part == "time" and matches(sample, r"^\d\d?$").any()
    return table if is_counted or not (is_coarse | matches(cells, finest)).all() else table.without(is_coarse)


def parse_times(table: FileTable, parts: dict[str, int], options: Options) -> pd.Index:
    """The time of each row. `parts` gives the column of the whole "time", or of "year", "month" and so on."""
    if not parts:
        return pd.RangeIndex(1, len(table.lines) + 1)
    fields = {part: _field(table, part, at) for part, at in parts.items() if part in RANGES}
    first = next(iter(parts.values()))
    if "year" in parts:
        times, zone = from_fields(fields), None
        first = parts.get("day", first)
    else:
        times, zone = _whole_times(table, first, options)
        if times.dtype.kind != "M":
            _require(table, first, np.isfinite(times) & (len(parts) == 1))
            is_whole = (times == np.round(times)).all() and np.abs(times).max() < 2**53
            name = table.headers[first] or ("year" if are_years(times) else "time")
            return pd.Index(times.astype(np.int64) if is_whole else times, name=name)
        times = times + timedeltas(sum(SECONDS[part] * field for part, field in fields.items()))
    _require(table, first, ~np.isnat(times))
    if "clock" in parts:
        clocks, zone = _clocks(table.text(parts["clock"]))
        _require(table, parts["clock"], ~np.isnat(clocks))
        times = times + clocks
    if zone is _AS_WRITTEN:
        endings = pc.utf8_slice_codeunits(table.text(parts.get("clock", first)), -len("+01:00"))
        zone = local_zone(times, *distinct(endings))
    index = pd.DatetimeIndex(times, name=table.headers[first] if len(parts) == 1 else "time")
    return (index if zone is None else index.tz_localize("UTC").tz_convert(zone)).rename(index.name or "time")


def _require(table: FileTable, position: int, is_valid: Any) -> None:
    if not is_valid.all():
        raise table.fault(position, np.argmin(is_valid), NO_TIME)


def _distinct(cells: Any) -> tuple[pd.Series, Any]:
    """Days and clock times recur, so each is parsed once."""
    text, rows = distinct(cells)
    return pd.Series(text, dtype=object).str.lower(), rows


def _field(table: FileTable, part: str, position: int) -> Floats:
    text, rows = _distinct(table.text(position))
    values = pd.to_numeric(text.str.replace(r"^[mq](?=\d)", "", regex=True), errors="coerce")
    if part == "month":
        values = values.fillna(text.str[:3].map({name: month for month, name in enumerate(MONTHS, 1)}))
    is_valid = values.between(*RANGES[part]) & ((values % 1 == 0) | (part == "second"))
    _require(table, position, is_valid.to_numpy()[rows])
    return values.to_numpy(np.float64)[rows]


def _whole_times(table: FileTable, position: int, options: Options) -> tuple[Any, Any]:
    """Times or plain numbers, and the zone to show them in if they are in UTC."""
    cells = table.cells(position)
    if pa.types.is_timestamp(cells.type):
        return np.asarray(cells), cells.type.tz
    is_month_and_year = all(
        re.fullmatch(r"(0\d|1[012])\.(19|20)\d\d", cell) for cell in table.sample[position]
    )
    if table.kinds[position] is Kind.NUMBER and not is_month_and_year:
        mark = options.decimal or ("," if any("," in cell for cell in table.sample[position]) else ".")
        values = parse_numbers(table, position, replace(options, missing=[], decimal=mark)).values
        _require(table, position, np.isfinite(values))
        return from_numbers(values, table.headers[position], table.first_day), None
    cells = table.text(position)
    if all(map(_is_season, table.sample[position])) and len(set(table.sample[position])) > 1:
        text, rows = distinct(cells)
        return np.array([int(cell[:4]) if _is_season(cell) else np.nan for cell in text], float)[rows], None
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.timestamp("us"))), None
    # Daily closes are often stamped with the exchange's midnight, which in UTC is another hour or day.
    is_daily = (
        all(re.match(_MIDNIGHT, cell) for cell in table.sample[position]) and matches(cells, _MIDNIGHT).all()
    )
    if not is_daily:
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.timestamp("us", "UTC"))), _AS_WRITTEN
    days, clocks = _split_clock(cells)
    days = _days(table, position, days, options.dayfirst)
    if is_daily and not matches(clocks, r"^\d*[1-9]|^[^\d]").any():
        return days, None
    clocks, zone = _clocks(clocks)
    return days + clocks, zone


def _is_season(cell: str) -> bool:
    """As 2001/02 or 2001-2002 is, which stands at its first year."""
    found = re.fullmatch(r"(\d{4}) ?[-/–] ?(\d\d|\d{4})", cell)
    return found is not None and str(int(found[1]) + 1).endswith(found[2])


def _split_clock(cells: Any) -> tuple[Any, Any]:
    """The text of each day and of its clock time. The day has as many words in every row."""
    example = cells[max(pc.index(pc.match_substring(cells, ":"), True).as_py(), 0)].as_py()
    if re.search(r"\dT\d", example):
        cells = pc.replace_substring(cells, "T", " ", max_replacements=1)
    count = len(re.sub(r"[T ]\d\d?:.*|(?<=\d{8}) \d+", "", example).split()) or 1
    pieces = pc.ascii_split_whitespace(cells, max_splits=count)
    day, clock = pc.list_slice(pieces, 0, count), pc.list_slice(pieces, count, count + 1)
    return pc.binary_join(day, " "), pc.binary_join(clock, "")


def _days(table: FileTable, position: int, cells: Any, dayfirst: bool | None) -> Any:
    text, rows = _distinct(cells)
    # Nobody writes the month first between points.
    if dayfirst is None and re.match(r"\d\d?\.", text[0]):
        dayfirst = True
    for pattern, replacement in _SPELLINGS:
        text = text.str.replace(pattern, replacement, regex=True)
    # "Jan 13" and then "Jan 14" are days with no year.
    if re.fullmatch(rf"({MONTH}) \d\d\1 \d\d", "".join(text[:2])):
        problem = "which lacks a year: add it, or set time='none' if the rows are one series, oldest first."
        raise table.fault(position, 0, problem)
    (form, days), *others = _readings(text, dayfirst)
    for _, other in others:
        if other.notna().all() and (differs := (days != other).to_numpy()[rows]).any():
            problem = "where the day or the month may come first: set dayfirst=True or dayfirst=False."
            raise table.fault(position, differs.argmax(), problem)
    if "%y" in form and days.notna().all():
        # Past a century, dates recur. In a long table they do too, and only their first run is in order.
        each_row = rows if len(rows) < 2 * len(days) else slice(None)
        year, month, day = (part.to_numpy()[each_row] for part in (days.dt.year, days.dt.month, days.dt.day))
        dates = from_fields({"year": with_centuries(year % 100), "month": month, "day": day})
        return dates if each_row is rows else dates[rows]
    return days.to_numpy(TIME)[rows]


def _readings(text: pd.Series, dayfirst: bool | None) -> list[tuple[str, pd.Series]]:
    """The days under each format that fits some of them, the format that fits most first."""
    orders = {None: _DAY_FIRST + _MONTH_FIRST, True: _DAY_FIRST, False: _MONTH_FIRST}[dayfirst]
    some = text[:: len(text) // _TRIAL_DAYS + 1]
    forms = [form for form in (*_OTHER_FORMATS, *orders, _YEAR_FIRST) if any(_fits(d, form) for d in some)]
    readings = {form: pd.to_datetime(text, format=form, errors="coerce") for form in forms or [_YEAR_FIRST]}
    # 20-01-15 has its year first only if that alone puts the rows in order.
    if _YEAR_FIRST in readings and len(readings) > 1:
        year_first = readings.pop(_YEAR_FIRST)
        if _is_ordered(year_first) and not any(map(_is_ordered, readings.values())):
            return [(_YEAR_FIRST, year_first)]
    return sorted(readings.items(), key=lambda reading: reading[1].isna().sum())


def _fits(day: str, form: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.datetime.strptime(day, form))
    return False


def _is_ordered(days: pd.Series) -> bool:
    steps = np.sign(days.diff().dt.days[1:])
    return bool(days.notna().all() and abs(steps.sum()) >= _ORDERED_SHARE * len(steps))


def _clocks(cells: Any) -> tuple[Any, str | None]:
    """The time since midnight, less any offset from UTC, and the zone if there are offsets."""
    # A period such as "00:00 - 01:00" stands at its start.
    text, rows = _distinct(pc.list_element(pc.split_pattern(cells, " - "), 0))
    if text.str.fullmatch(r"\d+").all():
        longest = text.str.len().max()
        text = (
            text.str.zfill(longest + longest % 2)
            .str.ljust(4, "0")
            .str.replace(r"(\d\d)(?=\d)", r"\1:", regex=True)
        )
    # The name of a zone may stand for several offsets, so such times stay as the wall clock shows them.
    text = text.str.replace(r" ?(?:utc|gmt)(?=[-+])| (?![ap]m|utc|gmt)[a-z]{2,4}$", "", regex=True)
    has_offset = text.str.contains(r"z$|utc|gmt|[-+]\d").to_numpy()
    is_day_end = text.str.startswith("24:").to_numpy()
    text = text.str.replace("^24:", "00:", regex=True).str.replace(",", ".").replace("", "00:00").str.upper()
    text = text.where(text.str.fullmatch(f"(?i){CLOCK}") & (has_offset == has_offset[0]))
    times = pd.to_datetime("1970-01-01 " + text, format="mixed", utc=True, errors="coerce")
    clocks = (
        times.dt.tz_localize(None).to_numpy(TIME)
        - np.datetime64(0, "us")
        + timedeltas(is_day_end * SECONDS["day"])
    )
    return clocks[rows], _AS_WRITTEN if has_offset[0] else None
