"""The times after a series' last, and their place on its axis."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.data.durations import SECONDS, measure
from groundswell.data.observations import Observations
from groundswell.data.slots import ON_GRID
from groundswell.data.timeline import DAY, Timeline
from groundswell.data.times import spoken_time
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_count

MOST_STEPS, _MOST_SPANS = 10_000, 10
# Stamps at the end of a month differ by this much of one.
_MONTH_END = 0.15


def place(timeline: Timeline, times: Any = None) -> Floats:
    """The positions of the series' own times or of parsed ones, which are over 1 past the end."""
    if times is None:
        return timeline.positions
    positions = timeline.elapsed(times) / timeline.own_elapsed[-1]
    is_later = positions > 1
    if timeline.is_monthly and is_later.any():
        positions[is_later] = 1 + _months_since(timeline.time[-1], times[is_later]) / timeline.span
    positions[~is_later] = timeline.locate(times[~is_later])
    return positions


def check_reach(timeline: Timeline, times: Any) -> Any:
    """Parsed times that a caller asks about."""
    if place(timeline, times).max() > 1 + _MOST_SPANS:
        raise InputError(
            f"{spoken_time(times.max())} is past the end by over {_MOST_SPANS} times the record's length: "
            "ask for an earlier time."
        )
    return times


def observed_length(values: Floats) -> int:
    """Empty rows at the end are not time that has passed."""
    return len(values) - int(np.argmin(np.isnan(values[::-1])))


def until_last_value(series: Observations) -> Observations:
    return series.where(np.arange(len(series.values)) < observed_length(series.values))


def _months_since(last: Any, later: Any) -> Floats:
    part = np.asarray((later.day - last.day) / later.days_in_month)
    whole = np.asarray(12 * (later.year - last.year) + later.month - last.month)
    return whole + np.where(np.abs(part) > _MONTH_END, part, 0.0)


def following(timeline: Timeline, horizon: Any) -> Any:
    """The next times: so many steps, or as many as a duration holds."""
    if isinstance(horizon, Real) and not isinstance(horizon, np.timedelta64):
        return _next_times(timeline, check_count("horizon", horizon, MOST_STEPS))
    reach = measure(timeline, "horizon", horizon) + timeline.step / 2
    if not 1 < reach / timeline.step < MOST_STEPS + 1:
        raise InputError(f"horizon={horizon!r} must cover from 1 to {MOST_STEPS:,} steps of the series.")
    times = _next_times(timeline, int(reach / timeline.step))
    # Where closed hours or days are skipped, fewer steps fill the duration.
    within = timeline.elapsed(times) <= timeline.own_elapsed[-1] * (1 + reach / timeline.span)
    return times[: max(np.count_nonzero(within), 1)]


def _next_times(timeline: Timeline, count: int) -> Any:
    last, step, steps = timeline.time_of(timeline.length - 1), timeline.step, np.arange(1, count + 1)
    if timeline.is_numeric:
        return last + steps * (round(step) if isinstance(last, int) else step)
    import pandas as pd

    if timeline.is_monthly:
        end = pd.offsets.MonthEnd(0) if timeline.time.is_month_end.all() else pd.DateOffset(months=0)
        dates = [last + pd.DateOffset(months=round(step * ahead)) + end for ahead in steps]
        return pd.DatetimeIndex(dates, dtype=timeline.time.dtype)
    open_steps = _open_steps(timeline, count)
    ahead = pd.to_timedelta((steps if open_steps is None else open_steps) * step, "s")
    ahead = ahead.round(last.unit).as_unit(last.unit)
    if open_steps is None and not timeline._skips_clock_changes:
        return last + ahead
    return timeline._in_own_zone(last.tz_localize(None) + ahead)


def _open_steps(timeline: Timeline, count: int) -> NDArray[np.intp] | None:
    """The next steps, by the local clock, that fall at a time of the week at which the series has rows."""
    timetable = SECONDS["week"] if timeline.span >= 2 * SECONDS["week"] else DAY
    width = max(round(timetable / timeline.step), 1)
    if not timeline.has_dates or timeline.is_even or abs(timetable / timeline.step - width) >= ON_GRID:
        return None
    slots = np.rint(timeline.elapsed(timeline.time, on_wall=True) / timeline.step).astype(np.intp)
    used = np.unique((slots - slots[-1] - 1) % width) + 1
    rounds, places = np.divmod(np.arange(count), len(used))
    return used[places] + rounds * width
