"""What each column is for: the time, a series, a group, or none of these."""

import re
from typing import Any

import numpy as np
import pandas as pd

from groundswell.data.years import FIRST_YEAR, LAST_YEAR, are_years
from groundswell.files.cells import CLOSING_NAMES, DATE_NAME, MONTHS, YEAR_NAME, Kind, is_time_name, words
from groundswell.files.layout import counts_on
from groundswell.files.packed import RANGES, from_numbers
from groundswell.files.table import SAMPLE_ROWS, FileTable, listed, quoted
from groundswell.support.errors import InputError

_PART_NAMES = {
    "year": YEAR_NAME,
    "quarter": "quarter|qtr",
    "month": "month|mon|mo|mm|mnth|monat|mois|mes",
    "week": "week|wk|woche|kw|semaine|semana",
    "day": "day|dy|dd|da|tag|jour|día|dia",
    "day of year": "doy|day of year|yday",
    "hour": "hour|hr|hh|hour ending|stunde",
    "minute": "minute|min|mn|mm",
    "second": "second|sec|ss",
}
_PART_CODES = {"month": r"M\d\d", "quarter": r"Q0?\d"}
_FINER = {
    "year": ("month", "day of year", "week", "quarter"),
    "month": ("day",),
    **dict.fromkeys(("time", "day", "day of year"), ("clock", "hour")),
    "hour": ("minute",),
    "minute": ("second",),
}
_CALENDAR = f"{YEAR_NAME}|quarter|month|week|weekday|day|day of year|doy|hour|minute"
_LABEL = re.compile(r"(?:.* )?(?:id|flags?|code|cd|qc|status|quality)|index|rownames|station|site(?: no)?")
_ASIDE = re.compile(rf"{_CALENDAR}|{_LABEL.pattern}|.*\b(?:confidence|uncertainty|unc)\b.*|decimal(?: year)?")
# Clocks go back in the small hours, and a column of zones then parts the repeated times.
_LAST_CLOCK_CHANGE_HOUR = 3
_DATE_LIKE = re.compile(r"(?=.*\d\D+\d)(?:.*[ ,./-])?(?:19|20)\d\d(?:\d{4})?(?!\d)")
_MOST = 0.9
_PACKED_DAYS = 1e8


def time_parts(table: FileTable, time: Any, reserved: list[int]) -> dict[str, int]:
    """Which columns give the time: one for the whole, or one for each part, coarsest first."""
    if time is None:
        return _evident_time(table, [at for at in range(len(table.names)) if at not in reserved])
    is_none = isinstance(time, str) and time == "none" and time not in table.names
    given = [] if is_none else table.find_all("time", time)
    if len(given) < 2:
        return dict(zip(["time"], given, strict=False))
    parts = {"year" if _are_within(table, given[0], 1, LAST_YEAR) else "time": given[0]}
    for position in given[1:]:
        finer = _FINER.get(list(parts)[-1])
        if finer is None:
            raise InputError(
                f"time={time!r} must name a date and a clock time, or year, month, day and so on."
            )
        named = (part for part in finer if _is_part(table, position, part))
        parts[next(named, finer[0])] = position
    return parts


def _sampled(table: FileTable, position: int) -> Any:
    cells = [cell.replace(",", ".") for cell in table.sample[position]]
    values = pd.to_numeric(np.array(cells, dtype=object), errors="coerce").astype(np.float64)
    return values[np.isfinite(values)]


def _are_within(table: FileTable, position: int, low: int, high: int) -> bool:
    values = _sampled(table, position)
    return len(values) > 0 and np.mean((low <= values) & (values <= high) & (values % 1 == 0)) > _MOST


def _is_part(table: FileTable, position: int, part: str) -> bool:
    name, cells = words(table.headers[position]), table.sample[position]
    if part == "clock":
        is_packed = all(map(str.isdigit, cells)) and max(map(len, cells)) in range(
            len("930"), len("093000") + 1
        )
        return table.kinds[position] is Kind.CLOCK or (is_packed and name in ("time", "hhmm", "hhmmss"))
    if part in _PART_CODES and re.fullmatch(_PART_CODES[part], cells[0]):
        return True
    if not re.fullmatch(_PART_NAMES[part], name) or (name == "min" and "max" in map(words, table.headers)):
        return False
    if table.kinds[position] is Kind.TEXT:
        return part == "month"
    # Under mm may stand rain.
    return table.kinds[position] is Kind.NUMBER and (
        name != "mm" or _are_within(table, position, *RANGES[part])
    )


def _evident_time(table: FileTable, free: list[int]) -> dict[str, int]:
    def merit(position: int) -> tuple[bool, bool, int]:
        # A date of publication is the same in every row.
        count = len(set(table.sample[position]))
        return count > 1, position in named, count

    if len(table.names) == 1:
        return {}
    named = [at for at in free if is_time_name(table.headers[at]) and table.kinds[at] is not Kind.CLOCK]
    named = [at for at in named if any(re.search(r"\d", cell) for cell in table.sample[at])]
    dates = [at for at in free if table.kinds[at] is Kind.DATE or (at in named and _holds_dates(table, at))]
    years = [at for at in named if _is_part(table, at, "year")]
    # "093000" under Time is a clock, though it could pass for more.
    dates = [at for at in dates if not _is_part(table, at, "clock")] or dates
    if dates:
        return _with_finer_parts(table, {"time": max(dates, key=merit)}, free)
    if years and len(parts := _with_finer_parts(table, {"year": years[0]}, free)) > 1:
        return parts
    named = [at for at in named if at in years or _may_be_time(table, at)]
    # Dates in a spelling that is not known must be refused: the newest may come first.
    named += [
        at for at in free if table.kinds[at] is Kind.TEXT and all(map(_DATE_LIKE.match, table.sample[at]))
    ]
    if named:
        return {"time": max(named, key=merit)}
    numeric = [at for at, kind in enumerate(table.kinds) if kind is Kind.NUMBER]
    return _unnamed_time(table, numeric[0]) if len(numeric) > 1 and numeric[0] in free else {}


def _may_be_time(table: FileTable, position: int) -> bool:
    """Under T may stand a temperature, and under Month a cycle: sorting by either would shuffle the rows."""
    name = words(table.headers[position])
    if table.kinds[position] is Kind.TEXT or re.search(DATE_NAME, name):
        return True
    if re.fullmatch(_CALENDAR, name):
        return _is_ordered(table, position, share=1)
    return _is_ordered(table, position) or counts_on(table.sample[position][:5])


def _is_ordered(table: FileTable, position: int, share: float = _MOST) -> bool:
    steps = np.sign(np.diff(_sampled(table, position)))
    return steps.any() and abs(steps.sum()) >= share * np.count_nonzero(steps)


def _holds_dates(table: FileTable, position: int) -> bool:
    values = _sampled(table, position)
    return (
        len(values) > 0 and from_numbers(values, table.headers[position], table.first_day).dtype.kind == "M"
    )


def _with_finer_parts(table: FileTable, parts: dict[str, int], free: list[int]) -> dict[str, int]:
    if "time" in parts and any(
        re.search(r"[T ](?!00:00)\d\d?:", cell) for cell in table.sample[parts["time"]]
    ):
        return parts
    for part in _FINER.get(list(parts)[-1], ()):
        for position in free:
            if position not in parts.values() and _is_part(table, position, part):
                return _with_finer_parts(table, parts | {part: position}, free)
    return parts


def _unnamed_time(table: FileTable, first: int) -> dict[str, int]:
    """The first column of numbers is the time if it behaves like one."""
    values = _sampled(table, first)
    if not table.headers[first] and _are_within(table, first, FIRST_YEAR, LAST_YEAR):
        parts = {"year": first}
        for position, (part, high) in enumerate((("month", 12), ("day", 31), ("hour", 24)), first + 1):
            so_far = list(zip(*(table.sample[at] for at in parts.values()), strict=True))
            is_needed = len(set(so_far)) < len(so_far) and position < len(table.names) - 1
            if not (is_needed and _are_within(table, position, 0, high)):
                break
            parts[part] = position
        if len(parts) > 1:
            return parts
    if not _is_ordered(table, first):
        return {}
    if _holds_dates(table, first) and (not table.headers[first] or values.max() < _PACKED_DAYS):
        return _with_finer_parts(table, {"time": first}, [first + 1])
    is_year = not table.headers[first] and are_years(np.median(values))
    return {"time": first} if is_year or counts_on(table.sample[first][:SAMPLE_ROWS]) else {}


def grid_columns(table: FileTable, parts: dict[str, int]) -> list[int]:
    """The columns of the months or quarters, where each row is a year."""
    if list(parts) != ["time"] or not _are_within(table, parts["time"], 1, LAST_YEAR):
        return []
    names = [words(header) for header in table.headers]
    start = parts["time"] + 1
    if (
        not any(names)
        and len(names) == start + len(MONTHS)
        and _are_within(table, start - 1, FIRST_YEAR, LAST_YEAR)
    ):
        return list(range(start, len(names)))
    spellings = [
        [f"{month}[a-z]*" for month in MONTHS],
        [f"(?:q|qtr ?){quarter}" for quarter in range(1, 5)],
        [f"m?0?{month}" for month in range(1, 13)] if re.fullmatch(YEAR_NAME, names[start - 1]) else ["(?!)"],
    ]
    for patterns in spellings:
        found = [at for pattern in patterns for at, name in enumerate(names) if re.fullmatch(pattern, name)]
        if len(found) == len(patterns):
            return found
    return []


def value_columns(table: FileTable, taken: list[int], wants_one: bool) -> list[int]:
    """The columns of numbers, less those named as calendar fields, labels or error bars if others remain."""
    free = [at for at in range(len(table.names)) if at not in taken]
    numeric = [at for at in free if table.kinds[at] is Kind.NUMBER]
    closing = _closing_prices(table, numeric) if wants_one else []
    # The sample may miss the values of a sparse column.
    sparse = [at for at in free if table.kinds[at] is Kind.MISSING and table.headers[at]]
    if not numeric + sparse:
        raise InputError(f"The file has no column of numbers besides the time: it has {listed(table.names)}.")
    times = [at for at in numeric if is_time_name(table.headers[at]) and _is_ordered(table, at)]
    others = [at for at in numeric if at not in times and not _ASIDE.fullmatch(words(table.headers[at]))]
    return closing or sorted((others or numeric) + sparse)


def _closing_prices(table: FileTable, positions: list[int]) -> list[int]:
    names = {at: words(table.headers[at]) for at in positions}
    patterns = list(CLOSING_NAMES)
    if {"high", "low"} <= set(names.values()):
        patterns += [re.compile("settle"), re.compile("(?:last )?price|last")]
    matched = ([at for at, name in names.items() if pattern.fullmatch(name)] for pattern in patterns)
    return next(filter(None, matched), [])


def is_series(values: Any, times: pd.Index) -> bool:
    """Whether a column is more than a constant, a flag, a count of rows or the time over again."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low < high or ((low, high) == (0, 1) and not ((values > 0) & (values < 1)).any()):
        return False
    if low in (0, 1) and high - low == len(values) - 1 and (np.diff(values) == 1).all():
        return False
    is_dated = isinstance(times, pd.DatetimeIndex) and are_years([low, high])
    return not (is_dated and (np.floor(values) == times.year).all())


def refuse_long_table(table: FileTable, times: pd.Index, groups: list[int], taken: list[int]) -> None:
    """Times that repeat because the rows belong to several groups do not make one series."""
    if times.is_unique:
        return
    keys = pd.DataFrame({"time": times} | ({"group": table.groups(groups)[1]} if groups else {}))
    repeated = times[keys.duplicated()]
    is_dated = isinstance(times, pd.DatetimeIndex)
    if repeated.empty or (is_dated and repeated.hour.max() <= _LAST_CLOCK_CHANGE_HOUR < times.hour.max()):
        return
    others = [at for at in range(len(table.names)) if at not in taken]
    labels = [
        at for at in others if table.kinds[at] is Kind.TEXT or _LABEL.fullmatch(words(table.headers[at]))
    ]
    if 3 * len(repeated) > len(times):
        labels += [at for at in others if at not in labels and _are_within(table, at, 0, 2**53)]
    table.load(labels)
    # A group has several rows; a column with a new label in nearly every row only counts them.
    found = {at: pair for at in labels if 3 * len((pair := table.groups([at]))[0]) <= 2 * len(times)}
    needed: list[int] = []
    left = len(repeated)
    for position in sorted(found, key=lambda at: (table.kinds[at] is not Kind.TEXT, len(found[at][0]))):
        keys[position] = found[position][1]
        if (count := keys.duplicated().sum()) < left:
            needed, left = [*needed, position], count
    if left <= (1 - _MOST) * len(repeated):
        names = [table.names[position] for position in groups + needed]
        raise InputError(
            f"The times repeat because the file holds a series for each {quoted(table.names[needed[0]])} "
            f"({listed(found[needed[0]][0])}): keep the rows of one, or read them all with "
            f"by={','.join(names)!r}."
        )
