"""Times as callers have them, laid on one numeric axis."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.data.times import as_times, spoken_time
from groundswell.data.years import are_years
from groundswell.support.arrays import Flags, median
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property

DAY = 86_400.0
YEAR = 365.2425 * DAY
MONTH = YEAR / 12
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Monthly dates may wander by this many days, as the last working day of a month does.
_MONTHLY_SLACK = 4
# As a share of a step.
_EVEN = 1e-6


@dataclass(frozen=True, eq=False)
class Timeline:
    """The axis counts rows, the caller's numbers, seconds, or calendar months, from the first time."""

    time: Any
    """Ascending: None, an array of numbers, a DatetimeIndex or a TimedeltaIndex."""
    length: int

    @classmethod
    def of(cls, time: Any, length: int) -> "Timeline":
        return cls(time.to_timestamp() if hasattr(time, "to_timestamp") else time, length)

    @property
    def is_numeric(self) -> bool:
        return self.time is None or isinstance(self.time, np.ndarray)

    @property
    def has_dates(self) -> bool:
        return hasattr(self.time, "tz")

    @cached_property
    def _skips_clock_changes(self) -> bool:
        """Daily dates are a day apart even where the clocks go forward."""
        if not (self.has_dates and self.time.tz):
            return False
        steps = np.diff(_seconds(self.time, self.time))
        return bool(np.all((steps == 0) | (steps >= 0.9 * DAY)))

    def elapsed(self, times: Any, *, on_wall: bool = False) -> Floats:
        """Since the first time, in seconds or in the caller's numbers."""
        if self.is_numeric:
            return np.asarray(times - (0 if self.time is None else self.time[0]), dtype=np.float64)
        if self.has_dates and self.time.tz and (on_wall or self._skips_clock_changes):
            return _seconds(times.tz_localize(None), self.time[:1].tz_localize(None))
        return _seconds(times, self.time)

    @cached_property
    def own_elapsed(self) -> Floats:
        return np.arange(float(self.length)) if self.time is None else self.elapsed(self.time)

    @cached_property
    def gaps(self) -> Floats:
        """The time that elapses from each row to the next."""
        return np.diff(self.own_elapsed)

    @cached_property
    def usual_gap(self) -> float:
        """In seconds, or NaN where the times are numbers."""
        return math.nan if self.is_numeric or self.length < 2 else median(self.gaps)

    @cached_property
    def _months(self) -> Floats | None:
        """The count of months at each time, where the dates mark calendar months."""
        if not self.has_dates:
            return None
        steps = self.gaps
        if np.any((steps > 0) & (steps < (28 - _MONTHLY_SLACK) * DAY)):
            return None
        days = np.asarray(self.time.day)
        if min(np.ptp(days), np.ptp(np.asarray(self.time.days_in_month) - days)) > _MONTHLY_SLACK:
            return None
        months = np.asarray(12 * self.time.year + self.time.month, dtype=np.float64)
        return months - months[0]

    @cached_property
    def is_weekend(self) -> Flags:
        """For each of its dates, by the local clock."""
        days = self.time.tz_localize(None).asi8 // (_TICKS_PER_SECOND[self.time.unit] * int(DAY))
        # Day 0 was a Thursday.
        return (days - 2) % 7 < 2

    @property
    def is_monthly(self) -> bool:
        return self._months is not None

    @property
    def axis(self) -> Floats:
        return self.own_elapsed if self._months is None else self._months

    @property
    def span(self) -> float:
        return float(self.length - 1 if self.time is None else self.axis[-1])

    @property
    def extent(self) -> float:
        """The span and one mean step more, of which a bandwidth is a share."""
        return self.span * self.length / (self.length - 1)

    @cached_property
    def step(self) -> float:
        """The usual distance between different times."""
        if self.is_even:
            return self.span / (self.length - 1)
        steps = np.diff(self.axis)
        steps = np.sort(steps[steps > 0])
        return float(steps[(len(steps) - 1) // 2])

    @cached_property
    def is_even(self) -> bool:
        if self.time is None:
            return True
        step = self.span / (self.length - 1)
        return bool(np.abs(self.axis - step * np.arange(self.length)).max() <= _EVEN * step)

    @cached_property
    def positions(self) -> Floats:
        """The times, from 0 to 1."""
        return np.arange(self.length) / (self.length - 1) if self.is_even else self.axis / self.span

    @cached_property
    def unit(self) -> float | None:
        """The seconds in a unit of the axis, where that is known."""
        if not self.is_numeric:
            return 1.0 if self._months is None else MONTH
        return YEAR if self.time is not None and are_years(self.time[[0, -1]]) else None

    def parse(self, at: Any) -> Any:
        """Times of the same kind as the series', as a one-dimensional array or index."""
        given = as_listed(at)
        times: Any = as_times(given) if np.ndim(given) == 1 and len(given) else None
        times = times.to_timestamp() if hasattr(times, "to_timestamp") else times
        if times is None or type(times) is not (np.ndarray if self.is_numeric else type(self.time)):
            kind = (
                "row numbers, from 0"
                if self.time is None
                else f"times like the series' first, {self.time[0]}"
            )
            raise InputError(f"at={str(at)[:60]} must be one or a list of {kind}.")
        return self._in_own_zone(times) if self.has_dates else times

    def _in_own_zone(self, times: Any) -> Any:
        if not (self.time.tz or times.tz):
            return times
        if times.tz and self.time.tz:
            return times.tz_convert(self.time.tz)
        return times.tz_localize(
            self.time.tz, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward"
        )

    def locate(self, times: Any) -> Floats:
        """The positions of parsed times, which must lie in the span."""
        elapsed, last = self.elapsed(times), self.own_elapsed[-1]
        outside = ~(np.abs(elapsed - last / 2) <= last * (0.5 + 1e-12))
        if outside.any():
            raise self.outside(times[int(outside.argmax())])
        if self._months is not None:
            return np.interp(elapsed, self.own_elapsed, self.positions)
        return np.clip(elapsed / last, 0.0, 1.0)

    def outside(self, time: Any) -> InputError:
        """The refusal of a time that is not in the span."""
        return InputError(
            f"{time} lies outside the series, from {self.time_of(0)} to {self.time_of(self.length - 1)}. "
            "A smooth trend says nothing beyond its data: ask within that span."
        )

    def spoken(self, time: Any) -> str:
        """One of its times, as finely as its steps call for."""
        if self.time is None:
            return f"row {time}"
        if not (self.length > 1 and self.is_monthly):
            return re.sub(r"(?<= \d\d:\d\d):00", "", spoken_time(time))
        year = f"{time.year:04}"
        if self.step % 12 == 0:
            return year
        return f"{year} Q{time.quarter}" if self.step == 3 else f"{year}-{time.month:02}"

    def time_of(self, row: int) -> Any:
        if self.time is None:
            return row
        return self.time[row].item() if self.is_numeric else self.time[row]


def as_listed(at: Any) -> Any:
    if hasattr(at, "to_datetime64"):
        import pandas as pd

        # In a list, pandas 2 would not take a date before 1677 for one.
        return pd.Series(at, [0]).array
    return at if np.ndim(at) else np.atleast_1d(at) if hasattr(at, "shape") else [at]


def _seconds(times: Any, origin: Any) -> Floats:
    """Since the first of `origin`. Whole seconds are kept apart, so that no resolution overflows."""
    ticks, own_ticks, first = (
        _TICKS_PER_SECOND[times.unit],
        _TICKS_PER_SECOND[origin.unit],
        int(origin.asi8[0]),
    )
    whole = times.asi8 // ticks
    return (whole - first // own_ticks) + (
        (times.asi8 - whole * ticks) / ticks - first % own_ticks / own_ticks
    )
