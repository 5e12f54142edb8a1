"""The even grid on which a series' rows lie, where a weekend or a holiday is no gap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.data.timeline import DAY, Timeline
from groundswell.support.compiled import Floats

# As a share of a step.
ON_GRID = 0.1
_LONGEST_HOLIDAY = 7 * DAY
# Past this many slots for each row, gaps are the rule, as with a market's nights.
_MOST_SLOTS_PER_ROW = 3


def is_working_week(timeline: Timeline) -> bool:
    is_daily = timeline.has_dates and not timeline.is_monthly and abs(timeline.step - DAY) < ON_GRID * DAY
    return bool(is_daily and timeline.span > 7 * DAY and not timeline.is_weekend.any())


def working_days(timeline: Timeline, times: Any) -> Floats:
    first, days = (np.asarray(part.tz_localize(None), "datetime64[D]") for part in (timeline.time[:1], times))
    return np.busday_count(first, days).astype(np.float64)


def slots_of(timeline: Timeline) -> NDArray[np.intp] | None:
    """Each row's place on an even grid, where absent rows leave gaps in one. Closed days leave none."""
    if timeline.is_even:
        return None
    gaps = np.diff(timeline.axis)
    steps = gaps / timeline.step
    if is_working_week(timeline):
        steps = np.where(gaps > _LONGEST_HOLIDAY, np.diff(working_days(timeline, timeline.time)), 1.0)
    whole = np.rint(steps)
    is_grid = whole.min() >= 1 and np.abs(steps - whole).max() <= ON_GRID
    if not (is_grid and timeline.length <= whole.sum() <= _MOST_SLOTS_PER_ROW * timeline.length):
        return None
    return np.concatenate(([0], np.cumsum(whole.astype(np.intp))))
