"""Lengths of time: from a caller's words to a timeline's axis, and back."""

import re
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np

from groundswell.data.timeline import DAY, MONTH, YEAR, Timeline
from groundswell.data.years import may_be_counts
from groundswell.support.errors import InputError, check_positive, suggestion
from groundswell.support.text import number

SECONDS = {
    "century": 100 * YEAR,
    "decade": 10 * YEAR,
    "year": YEAR,
    "quarter": YEAR / 4,
    "month": MONTH,
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3600.0,
    "minute": 60.0,
    "second": 1.0,
}
_SPOKEN_UNITS = ("year", "month", "day", "hour", "minute", "second")


def measure(timeline: Timeline, option: str, value: Any) -> float:
    """A duration, or a number where the times are numbers, in units of the axis."""
    if isinstance(value, Real) and not isinstance(value, np.timedelta64):
        if timeline.is_numeric:
            return check_positive(option, value)
        raise InputError(f"{option}={value!r} needs a unit, since the times are dates: write '{value} days'.")
    seconds = _seconds_in(option, value)
    if timeline.unit is None:
        raise InputError(
            f"{option}={value!r} is a duration, and the series has no dates: give a number in the units "
            "of its time, or pass dates as time."
        )
    return seconds / timeline.unit


def duration(timeline: Timeline, amount: float) -> Any:
    """So much of the axis, as a Timedelta where the times are dates or durations."""
    if timeline.is_numeric:
        return amount
    import pandas as pd

    seconds = amount * (timeline.unit or 1.0)
    # Nanoseconds would overflow at 292 years.
    return (
        pd.Timedelta(seconds=seconds) if seconds < DAY else pd.Timedelta(np.timedelta64(round(seconds), "s"))
    )


def describe(timeline: Timeline, amount: float) -> str:
    """So much of the axis, in words."""
    count, name = amount, _plain_unit(timeline)
    if timeline.unit and not name:
        name = _spoken_unit(amount * timeline.unit / 2)
        count = amount * timeline.unit / SECONDS[name]
    return f"{number(count, 3)} {name}{'s' * (count != 1)}"


def rate(timeline: Timeline, per: Any) -> tuple[float, str]:
    """The length on the axis and the name of the time over which a slope is given."""
    if per is None and (name := _plain_unit(timeline)):
        return 1.0, name
    if per is None:
        span, step = (one * (timeline.unit or 1.0) for one in (timeline.span, timeline.step))
        per = _spoken_unit(max(span / 2, 1.1 * step), avoid="month" if step < SECONDS["week"] * 3 else "")
    length = measure(timeline, "per", per)
    return length, per if isinstance(per, str) else describe(timeline, length)


def unit_within(timeline: Timeline, window: float) -> str | None:
    """A time for a slope that lasts only about a `window` of the axis, or None if the usual one will do."""
    if not timeline.has_dates or 2 * window >= rate(timeline, None)[0]:
        return None
    return _spoken_unit(2 * max(window, timeline.step) * (timeline.unit or 1.0))


def _plain_unit(timeline: Timeline) -> str | None:
    """The word for a unit of the axis, where it is not known to be a length of time."""
    if timeline.time is None:
        return "row"
    is_unknown = timeline.unit is None or (timeline.is_numeric and may_be_counts(timeline.time))
    return "time unit" if is_unknown else None


def _spoken_unit(seconds: float, avoid: str = "") -> str:
    return next((name for name in _SPOKEN_UNITS if SECONDS[name] <= seconds and name != avoid), "second")


def _seconds_in(option: str, value: Any) -> float:
    """Of a timedelta, or of text such as "decade", "18 months" or "36h"."""
    words = (
        re.fullmatch(r"\s*(\d+\.?\d*)?\s*([a-z]+?)s?\s*", value.lower()) if isinstance(value, str) else None
    )
    if words and (name := words[2].replace("centurie", "century")) in SECONDS:
        return check_positive(option, float(words[1] or 1) * SECONDS[name])
    import pandas as pd

    try:
        is_duration = isinstance(value, timedelta | np.timedelta64) or re.search("[a-zA-Z:]", value)
        seconds = pd.Timedelta(value) / pd.Timedelta(np.timedelta64(1, "s")) if is_duration else 0.0
    except (ValueError, TypeError, OverflowError):
        seconds = 0.0
    if not seconds > 0:
        raise InputError(
            f"{option}={value!r} is not a positive duration, such as 'decade', '18 months' or '36h'."
            f"{suggestion(value, [*SECONDS, 'auto'] if option == 'period' else SECONDS)}"
        )
    return seconds
