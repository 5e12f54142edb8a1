"""Times as callers have them, laid on one numeric axis."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from groundswell.data.times import as_times
from groundswell.data.years import are_years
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
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")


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
        if self.has_dates and (on_wall or self._skips_clock_changes):
            return _seconds(times.tz_localize(None), self.time[:1].tz_localize(None))
        return _seconds(times, self.time)

    @cached_property
    def _own_elapsed(self) -> Floats:
        return np.arange(float(self.length)) if self.time is None else self.elapsed(self.time)

    @cached_property
    def _months(self) -> Floats | None:
        """The count of months at each time, where the dates mark calendar months."""
        if not self.has_dates:
            return None
        steps = np.diff(self._own_elapsed)
        if np.any((steps > 0) & (steps < (28 - _MONTHLY_SLACK) * DAY)):
            return None
        days = np.asarray(self.time.day)
        if min(np.ptp(days), np.ptp(np.asarray(self.time.days_in_month) - days)) > _MONTHLY_SLACK:
            return None
        months = np.asarray(12 * self.time.year + self.time.month, dtype=np.float64)
        return months - months[0]

    @property
    def is_monthly(self) -> bool:
        return self._months is not None

    @property
    def axis(self) -> Floats:
        return self._own_elapsed if self._months is None else self._months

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
        return float(np.quantile(steps[steps > 0], 0.5, method="lower"))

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
        given = _listed(at)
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
        elapsed, last = self.elapsed(times), self._own_elapsed[-1]
        outside = ~(np.abs(elapsed - last / 2) <= last * (0.5 + 1e-12))
        if outside.any():
            first, final = (0, self.length - 1) if self.time is None else (self.time[0], self.time[-1])
            raise InputError(
                f"{times[int(outside.argmax())]} lies outside the series, from {first} to {final}. "
                "A smooth trend says nothing beyond its data: ask within that span."
            )
        if self._months is not None:
            return np.interp(elapsed, self._own_elapsed, self.positions)
        return np.clip(elapsed / last, 0.0, 1.0)

    def _whole_period(self, at: Any) -> Any:
        """The first time of the year or month that `at` names, and the first after it; or else None."""
        is_year = isinstance(at, Real) and not isinstance(at, np.timedelta64) and float(at).is_integer()
        named = _YEAR_OR_MONTH.fullmatch(f"{float(at):.0f}" if is_year else at if isinstance(at, str) else "")
        if not named or not (self.has_dates or (self.is_numeric and self.unit)):
            return None
        months = 12 * int(named[1]) + int(named[2] or 1) - 1 + np.array([0, 1 if named[2] else 12])
        if self.is_numeric:
            # Decimal years are rounded, and must not slip into the month before.
            return months / 12 - 1e-3 * bool(named[2])
        return self.parse((months - 12 * 1970).astype("datetime64[M]").astype("datetime64[s]"))

    def times_in(self, at: Any) -> Any:
        """One parsed time; or for a year or a month, the series' own times in it, or else its middle."""
        ends = None if self.is_numeric and not isinstance(at, str) else self._whole_period(at)
        if ends is None:
            return self.parse(at)
        start, stop = np.searchsorted(self._own_elapsed, self.elapsed(ends))
        return self.time[start:stop] if stop > start else ends[:1] + (ends[1] - ends[0]) / 2

    def read(self, at: Any, function: Callable[[Any], Any]) -> tuple[Any, Floats]:
        """The parsed times `at`, and a function of them, which is averaged over a year or a month."""
        given = _listed(at)
        first = next(iter(given), None) if np.ndim(given) == 1 else None
        if not (isinstance(first, str) or (self.has_dates and isinstance(first, Real))) or all(
            self._whole_period(one) is None for one in given
        ):
            times = self.parse(at)
            return times, np.asarray(function(times))
        groups = [self.times_in(one) for one in given]
        means = [np.mean(function(group), axis=-1) for group in groups]
        return self.parse([group[len(group) // 2] for group in groups]), np.stack(means, axis=-1)

    def bounds(self, at: Any) -> tuple[float, float]:
        """The first and last position of a time, a year or a month, which is within a step of the span."""
        if np.ndim(at):
            raise InputError(f"{str(at)[:60]} must be one time.")
        period, last = self._whole_period(at), self._own_elapsed[-1]
        times = self.parse(at) if period is None else period
        elapsed, slack = self.elapsed(times)[[0, -1]], last * self.step / self.span
        if not (
            elapsed[1] > -slack * (period is None)
            and elapsed[0] < last + slack * (period is None) + 1e-12 * last
        ):
            self.locate(times[:1])
        elapsed[1] -= 1e-10 * last * (period is not None)
        start, end = np.interp(elapsed, self._own_elapsed, self.positions)
        return float(start), float(end)

    def time_of(self, row: int) -> Any:
        if self.time is None:
            return row
        return self.time[row].item() if self.is_numeric else self.time[row]


def _listed(at: Any) -> Any:
    return at if np.ndim(at) else np.atleast_1d(at) if hasattr(at, "shape") else [at]


def _seconds(times: Any, origin: Any) -> Floats:
    """Since the first of `origin`. Whole seconds are kept apart, so that no resolution overflows."""
    (whole, part), (first_whole, first_part) = (
        np.divmod(index.asi8, _TICKS_PER_SECOND[index.unit]) for index in (times, origin[:1])
    )
    return (whole - first_whole) + (
        part / _TICKS_PER_SECOND[times.unit] - first_part / _TICKS_PER_SECOND[origin.unit]
    )
