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


class OpenTimeline(Timeline):
    """A timeline that goes on past its last time."""

    def locate(self, times: Any) -> Floats:
        """The positions of parsed times, or for None of the series' own."""
        if times is None:
            return self.positions
        positions = self.elapsed(times) / self._own_elapsed[-1]
        is_later = positions > 1
        if self.is_monthly:
            later, last = times[is_later], self.time[-1]
            days = np.asarray((later.day - last.day) / later.days_in_month)
            months = np.asarray(12 * (later.year - last.year) + later.month - last.month)
            positions[is_later] = 1 + (months + days * (np.abs(days) > _MONTH_END)) / self.span
        if positions.max() > 1 + _MOST_SPANS:
            raise InputError(
                f"{times.max()} is over {_MOST_SPANS} lengths of the record past its end: ask nearer."
            )
        positions[~is_later] = super().locate(times[~is_later])
        return positions

    def following(self, count: int) -> Any:
        """The next times. They skip the hours and the days of the week on which the series has no rows."""
        steps = np.arange(1, count + 1)
        if self.is_numeric:
            last = self.time_of(self.length - 1)
            return last + steps * (round(self.step) if isinstance(last, int) else self.step)
        import pandas as pd

        last, step = self.time[-1], pd.Timedelta(seconds=self.step)
        if self.is_monthly:
            offset = (
                pd.offsets.MonthEnd if self.time.is_month_end.all() else lambda n: pd.DateOffset(months=n)
            )
            return pd.DatetimeIndex([last + offset(round(self.step) * ahead) for ahead in steps.tolist()])
        repeat = SECONDS["week"] if self.span >= 2 * SECONDS["week"] else DAY
        width = round(repeat / self.step)
        if self.has_dates and not self.is_even and width and abs(width - repeat / self.step) < ON_GRID:
            slots = np.rint(self.elapsed(self.time, on_wall=True) / self.step).astype(np.int64)
            kept = np.unique((slots - slots[-1] - 1) % width) + 1
            steps = kept[(steps - 1) % len(kept)] + (steps - 1) // len(kept) * width
        elif not self._skips_clock_changes:
            return last + pd.TimedeltaIndex(steps * step)
        return self._in_own_zone(last.tz_localize(None) + pd.TimedeltaIndex(steps * step))

    def within(self, horizon: Any) -> Any:
        """The next times: so many steps, or as many as a duration holds."""
        if isinstance(horizon, Real) and not isinstance(horizon, np.timedelta64):
            return self.following(check_count("horizon", horizon, MOST_STEPS))
        reach = measure(self, "horizon", horizon) + self.step / 2
        if not 1 < reach / self.step < MOST_STEPS + 1:
            raise InputError(f"horizon={horizon!r} must cover from 1 to {MOST_STEPS:,} steps of the series.")
        times = self.following(int(reach / self.step))
        passed = self.elapsed(times) - self._own_elapsed[-1]
        return times[: max(np.count_nonzero(passed <= reach * (1 if self.is_numeric else self.unit)), 1)]
