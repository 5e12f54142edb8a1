"""Numbers as dates: calendar fields, the same packed into one number, Unix time and a spreadsheet's days."""

import datetime
import re
from typing import Any

import numpy as np

from groundswell.data.years import FIRST_YEAR, LAST_YEAR, are_years
from groundswell.files.cells import DATE_NAME, MONTHS, words
from groundswell.support.compiled import Floats

TIME = "datetime64[us]"
SECONDS = {"day of year": 86_400, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
RANGES = {"year": (1, 9999), "quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day of year": (1, 366)}
RANGES |= {"day": (1, 31), "hour": (0, 24), "minute": (0, 59), "second": (0, 60)}
# No date that needs a guess lies later.
LATEST_YEAR = datetime.date.today().year + 5
_NO_DATE = np.datetime64("NaT", "us")
_DAMAGED_SHARE = 0.2
# Working days are lumpy by 1.4. A rarer packing must be about as even, and far more so than the usual one.
EVEN, _MORE_EVEN = 1.6, 1.3
_RARER_PACKINGS = {5: ("quarter",), 6: ("quarter", "week"), 7: ("day of year",)}
_UNIX_SECONDS = (1e8, 5e9)
_OTHER_SCALE = re.compile(r"\b(?:years?|yrs?|age|bp|[km]a|julian|m?jd)\b")


def timedeltas(seconds: Any) -> Any:
    return np.round(np.multiply(seconds, 1e6)).astype("timedelta64[us]")


def from_fields(fields: dict[str, Any]) -> Any:
    """NaT where the fields make no date. Weeks are those of ISO 8601."""
    month = fields.get("month", 3 * fields.get("quarter", 1) - 2)
    months = ((fields["year"] - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype(TIME) + timedeltas(
        SECONDS["day"] * (fields.get("day", fields.get("day of year", 1)) - 1)
    )
    period = "datetime64[Y]" if "day of year" in fields else "datetime64[M]"
    is_valid = days.astype(period) == months.astype(period)
    for part, field in fields.items():
        is_valid &= (RANGES[part][0] <= field) & (field <= RANGES[part][1])
    if "week" in fields:
        fourth = months.astype("datetime64[D]") + np.timedelta64(3, "D")
        days = np.busday_offset(fourth, (fields["week"] - 1).astype(int), "backward", "Mon").astype(TIME)
    seconds = sum(SECONDS[part] * fields.get(part, 0) for part in ("hour", "minute", "second"))
    return np.where(is_valid, days + timedeltas(seconds), _NO_DATE)


def with_centuries(years: Any) -> Any:
    """From two digits. Years that run on in one direction keep doing so, for over a century if need be."""
    years = 1969 + (years - 69) % 100
    steps = np.diff(onward := np.unwrap(years, period=100))
    if (steps >= 0).all() or (steps <= 0).all():
        return onward - 100 * max(-((LATEST_YEAR - onward.max()) // 100), 0)
    return years - 100 * (years > LATEST_YEAR)


def from_numbers(values: Floats, header: str, first_day: str) -> Any:
    """Dates where the numbers are packed dates, Unix time or days since `first_day`; else themselves."""
    middle, name = np.median(values), words(header)
    if are_years(middle):
        # As in 1990.01 to 1990.12, or 1990.1 to 1990.4.
        for scale, periods in ((100, len(MONTHS)), (10, 4)):
            if np.array_equal(np.unique(np.round(values % 1 * scale, 4)), range(1, periods + 1)):
                return _unpacked(np.round(values * scale), name if scale == 100 else "quarter")
        return values
    if (times := _unpacked(values, name)).dtype.kind == "M" or _OTHER_SCALE.search(name):
        return times
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= middle / per_second <= _UNIX_SECONDS[1]:
            is_valid = np.abs(values) / per_second <= _UNIX_SECONDS[1]
            return np.where(is_valid, np.round(values * (1e6 / per_second)), np.nan).astype(TIME)
    if re.search(DATE_NAME, name) and 1970 < 1900 + values.max() / 365.25 < LATEST_YEAR and values.min() > 0:
        return np.datetime64(first_day, "us") + timedeltas(np.round(values * SECONDS["day"]))
    return values


def _unpacked(values: Floats, name: str) -> Any:
    """YYYYMM, YYYYMMDD and so on, or else the numbers; unless a rarer packing is named, or alone is even."""
    digits = len(f"{np.median(values):.0f}")
    if not 5 <= digits <= 14 or values.min() < 0 or values.max() > 1e15 or (values % 1).any():
        return values
    packed = values.astype(np.int64)
    years, rest = np.divmod(packed, 10 ** (digits - 4))
    # Unix time has ten digits too, and a short stretch of it can pass for a date before 1900.
    years *= ((1900 if digits == 10 else FIRST_YEAR) <= years) & (years <= LAST_YEAR)
    usual = _in_pairs(years, rest, digits // 2 - 2)
    usual = values if digits % 2 or np.isnat(usual).mean() > _DAMAGED_SHARE else usual
    rivals = {part: from_fields({"year": years, part: rest}) for part in _RARER_PACKINGS.get(digits, ())}
    if values.max() < 10**6:
        # Only rows in order show that the year comes first.
        days = _in_pairs(with_centuries(packed // 10**4), packed % 10**4, 2)
        rivals |= {"yymmdd": days} if len(np.unique(days[1:] > days[:-1])) == 1 else {}
    for part, times in rivals.items():
        is_even = lumpiness(times) < min(EVEN, lumpiness(usual) / _MORE_EVEN) and "month" not in name
        if not np.isnat(times).any() and (part in name or is_even):
            return times
    return usual


def _in_pairs(years: Any, rest: Any, count: int) -> Any:
    """From two digits for each of so many fields."""
    parts = ("month", "day", "hour", "minute", "second")[:count]
    return from_fields({"year": years} | {part: rest // 100**at % 100 for at, part in enumerate(parts[::-1])})


def lumpiness(times: Any) -> float:
    """The mean step over the usual one."""
    steps = np.diff(np.unique(times[~np.isnan(times)])).astype(np.float64)
    return float(steps.mean() / np.median(steps)) if len(steps) else 1.0
