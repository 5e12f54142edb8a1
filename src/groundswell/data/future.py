"""The times after a series' last, and their place on its axis."""

from numbers import Real
from typing import Any

import numpy as np

from groundswell.data.durations import SECONDS, measure
from groundswell.data.slots import ON_GRID
from groundswell.data.timeline import DAY, Timeline
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_count

MOST_STEPS, _MOST_SPANS = 10_000, 10
# Stamps at the end of a month differ by this much of one.
_MONTH_END = 0.15


def place(timeline: Timeline, times: Any = None) -> Floats:
    """The positions of the series' own times or of parsed ones, which are over 1 past the end."""
    if times is None:
        return timeline.positions
    is_later = (positions := timeline.elapsed(times) / timeline._own_elapsed[-1]) > 1
    if positions.max() > 1 + _MOST_SPANS:
        raise InputError(f"{times.max()} is past the end by over {_MOST_SPANS} times the record's length.")
    if timeline.is_monthly:
        later, last = times[is_later], timeline.time[-1]
        days = np.asarray((later.day - last.day) / later.days_in_month)
        months = 12 * (later.year - last.year) + later.month - last.month + days * (abs(days) > _MONTH_END)
        positions[is_later] = 1 + months / timeline.span
    positions[~is_later] = timeline.locate(times[~is_later])
    return positions


def following(timeline: Timeline, horizon: Any) -> Any:
    """The next times: so many steps, or as many as a duration holds."""
    if isinstance(horizon, Real) and not isinstance(horizon, np.timedelta64):
        return _next_times(timeline, np.arange(1, check_count("horizon", horizon, MOST_STEPS) + 1))
    reach = measure(timeline, "horizon", horizon) + timeline.step / 2
    if not 1 < reach / timeline.step < MOST_STEPS + 1:
        raise InputError(f"horizon={horizon!r} must cover from 1 to {MOST_STEPS:,} steps of the series.")
    times = _next_times(timeline, np.arange(1, int(reach / timeline.step) + 1))
    return times[: max(np.count_nonzero(place(timeline, times) <= 1 + reach / timeline.span), 1)]


def _next_times(timeline: Timeline, steps: Any) -> Any:
    """They skip the hours and the days of the week on which the series has no rows."""
    last, step = timeline.time_of(timeline.length - 1), timeline.step
    if timeline.is_numeric:
        return last + steps * (round(step) if isinstance(last, int) else step)
    import pandas as pd

    if timeline.is_monthly:
        end = pd.offsets.MonthEnd(0) if timeline.time.is_month_end.all() else pd.Timedelta(0)
        return pd.DatetimeIndex([last + pd.DateOffset(months=round(step * ahead)) + end for ahead in steps])
    width = (SECONDS["week"] if timeline.span >= 2 * SECONDS["week"] else DAY) / step
    if timeline.has_dates and not timeline.is_even and abs(width - max(round(width), 1)) < ON_GRID:
        slots = np.rint(timeline.elapsed(timeline.time, on_wall=True) / step).astype(np.int64)
        kept = np.unique((slots - slots[-1] - 1) % round(width)) + 1
        steps = kept[(steps - 1) % len(kept)] + (steps - 1) // len(kept) * round(width)
    elif not timeline._skips_clock_changes:
        return last + pd.to_timedelta(steps * step, "s")
    return timeline._in_own_zone(last.tz_localize(None) + pd.to_timedelta(steps * step, "s"))
