"""Times and periods as callers name them, placed on a timeline. A year or a month counts whole."""

import re
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from groundswell.data.timeline import Timeline, as_listed
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")
# In years. Decimal years are rounded, and must not slip into the month before.
_ROUNDED = 1e-3
# As a share of the span: a year or a month ends this long before the next starts.
_INSTANT = 1e-10


class Period(NamedTuple):
    """In positions, from 0 to 1."""

    start: float
    end: float


def _year_or_month(timeline: Timeline, at: Any) -> Any:
    """The first time of the one that `at` names, and the first after it; or else None."""
    if not (timeline.has_dates or (timeline.is_numeric and timeline.unit)):
        return None
    if isinstance(at, Real) and not isinstance(at, np.timedelta64) and float(at).is_integer():
        at = f"{float(at):.0f}"
    named = _YEAR_OR_MONTH.fullmatch(at) if isinstance(at, str) else None
    if named is None:
        return None
    year, month = named.groups()
    months = 12 * int(year) + np.array([int(month) - 1, int(month)] if month else [0, 12])
    if timeline.is_numeric:
        return months / 12 - (_ROUNDED if month else 0.0)
    return timeline.parse((months - 12 * 1970).astype("datetime64[M]").astype("datetime64[s]"))


def times_in(timeline: Timeline, at: Any) -> Any:
    """One parsed time; or for a year or a month, the series' own times in it, or else its middle."""
    # Among numbers, a number is a time like any other.
    ends = None if timeline.is_numeric and not isinstance(at, str) else _year_or_month(timeline, at)
    if ends is None:
        return timeline.parse(at)
    start, stop = np.searchsorted(timeline.own_elapsed, timeline.elapsed(ends))
    return timeline.time[start:stop] if stop > start else ends[:1] + (ends[1] - ends[0]) / 2


def _names_periods(timeline: Timeline, given: Any) -> bool:
    first = next(iter(given), None) if np.ndim(given) == 1 else None
    may_name = isinstance(first, str) or (timeline.has_dates and isinstance(first, Real))
    return may_name and any(_year_or_month(timeline, one) is not None for one in given)


def read_at(timeline: Timeline, at: Any, function: Callable[[Any], Any]) -> tuple[Any, Floats]:
    """The parsed times `at`, and a function of them, which is averaged over a year or a month."""
    given = as_listed(at)
    if not _names_periods(timeline, given):
        times = timeline.parse(at)
        return times, np.asarray(function(times))
    groups = [times_in(timeline, one) for one in given]
    means = [np.mean(function(group), axis=-1) for group in groups]
    return timeline.parse([group[len(group) // 2] for group in groups]), np.stack(means, axis=-1)


def bounds(timeline: Timeline, at: Any) -> Period:
    """Of a year or a month that meets the span, or of a time that is within a step of it."""
    if np.ndim(at):
        raise InputError(f"{str(at)[:60]} must be one time.")
    times, last = _year_or_month(timeline, at), timeline.own_elapsed[-1]
    if times is None:
        times, slack = timeline.parse(at), last * timeline.step / timeline.span
        start = end = timeline.elapsed(times)[0]
        is_near = -slack < start < last + slack
    else:
        start, end = timeline.elapsed(times) - [0.0, _INSTANT * last]
        is_near = end >= 0 and start <= last
    if not is_near:
        raise timeline.outside(at)
    return Period(*np.interp([start, end], timeline.own_elapsed, timeline.positions).tolist())


def period_of(timeline: Timeline, period: Any, *, must_last: bool) -> Period:
    """Of one time, or of a (start, end) pair in which None stands for that end of the series."""
    ends = period if isinstance(period, list | tuple) or np.ndim(period) else (period, period)
    if len(ends) != 2:
        raise InputError(f"{str(period)[:60]} must be one time, or a (start, end) pair.")
    first, last = ends
    start = 0.0 if first is None else bounds(timeline, first).start
    end = 1.0 if last is None else bounds(timeline, last).end
    if start > end or (must_last and start == end):
        raise InputError(f"The period from {first} to {last} must end after it starts.")
    return Period(start, end)
