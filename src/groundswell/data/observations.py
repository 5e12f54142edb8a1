"""The entrance: whatever a caller passes becomes clean float64 values in time order."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.data.adapters import take_labels_off
from groundswell.data.adapters.arrays import Labels
from groundswell.data.timeline import Timeline
from groundswell.data.times import given_times, joined_times, time_order
from groundswell.data.values import as_floats, check_range
from groundswell.support.arrays import read_only
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property

# Differences of a few units in the last place are arithmetic, not data.
ROUNDING = 4 * sys.float_info.epsilon


@dataclass(frozen=True, eq=False)
class Observations:
    """A validated series, and the way back to the caller's rows."""

    values: Floats
    """In time order, NaN where missing. A private copy, which nothing may write to."""
    time: Any
    """Ascending: a DatetimeIndex, a PeriodIndex, a TimedeltaIndex, an array of numbers, or None."""
    order: NDArray[np.intp] | None
    """The caller's row for each value, or None where the rows came in time order."""
    labels: Labels
    name: str | None
    count: int
    """How many values are not missing."""
    low: float
    high: float
    are_changes: bool = field(default=False, kw_only=True)
    """Whether they are known to be a price's returns or differences."""
    timeline: Timeline = field(default=Timeline(None, 0), kw_only=True)
    """Of `time`. Other values on the same rows share it, with all that it has worked out."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False)
    """What was found in these values, for a later step of the same call."""

    def __post_init__(self) -> None:
        if self.timeline.time is not self.time or self.timeline.length != len(self.values):
            object.__setattr__(self, "timeline", Timeline.of(self.time, len(self.values)))

    @cached_property
    def logged(self) -> "Observations":
        return self.with_values(np.log(self.values), f"log {self.name or 'value'}")

    @property
    def is_constant(self) -> bool:
        return self.high - self.low <= ROUNDING * max(abs(self.low), abs(self.high))

    def require(self, least: int, purpose: str) -> None:
        if self.count < least:
            raise InputError(
                f"{purpose} needs at least {least} observed values; the series has {self.count}."
            )

    def require_variation(self, purpose: str) -> None:
        if self.is_constant:
            raise InputError(f"Every value is {self.low:.12g}, and {purpose} needs a series that varies.")

    def restore(self, values: Floats, name: str | None = None, *, same_units: bool = True) -> Any:
        """Values in time order, put back in the caller's rows under the caller's labels."""
        labels = self.labels if same_units else self.labels.in_other_units()
        return labels.put_on(read_only(self._in_callers_rows(values)), name)

    def frame(self, columns: Mapping[str, Floats]) -> Any:
        """Columns in time order, as a pandas table of the caller's rows."""
        import pandas as pd

        rows = {name: self._in_callers_rows(values) for name, values in columns.items()}
        return pd.DataFrame(rows, index=self.labels.table_index())

    def _in_callers_rows(self, values: Floats) -> Floats:
        if self.order is None:
            return values
        rows = np.empty_like(values)
        rows[self.order] = values
        return rows

    def in_time_order(self, rows: Any) -> Floats:
        """The inverse of `restore`."""
        return np.asarray(rows) if self.order is None else np.asarray(rows)[self.order]

    def with_values(self, values: Floats, name: str | None = None) -> "Observations":
        """Other values, in other units, for the same rows."""
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        count, labels = int(np.count_nonzero(~np.isnan(values))), self.labels.in_other_units()
        return replace(
            self, values=values, labels=labels, name=name or self.name, count=count, low=low, high=high
        )

    def where(self, is_kept: NDArray[np.bool_]) -> "Observations":
        """Some of the rows, which must hold one at least."""
        if is_kept.all():
            return self
        rows = np.flatnonzero(is_kept)
        callers = rows if self.order is None else self.order[rows]
        kept = np.sort(callers)
        return replace(
            self.with_values(self.values[rows]),
            time=None if self.time is None else self.time[rows],
            order=None if self.order is None else np.searchsorted(kept, callers),
            labels=self.labels.take(kept),
        )

    def followed_by(self, later: Any) -> "Observations":
        """These rows, then later ones. Labels are kept where both have the same kind."""
        new = observe(later, allow_all_missing=True)
        time = None
        if self.time is not None and new.time is not None:
            time = joined_times(self.time, new.time)
        order = None
        if self.order is not None or new.order is not None:
            rows = [np.arange(len(part.values)) if part.order is None else part.order for part in (self, new)]
            order = np.concatenate((rows[0], len(self.values) + rows[1]))
        labels = self.labels.followed_by(new.labels)
        low, high = float(np.fmin(self.low, new.low)), float(np.fmax(self.high, new.high))
        values = np.concatenate((self.values, new.values))
        return Observations(values, time, order, labels, self.name, self.count + new.count, low, high)


def observe(data: Any, time: Any = None, *, allow_all_missing: bool = False) -> Observations:
    """Validate a series. Without `time`, its labels supply it where they are dates or numbers."""
    if isinstance(data, Observations):
        return data
    series, labels = take_labels_off(data)
    values = as_floats(series)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low) and not allow_all_missing:
        raise InputError(f"All {len(values):,} values of the series are missing.")
    check_range(values, low, high)
    times = labels.times() if time is None else given_times(time, len(values))
    order = None if times is None else time_order(times)
    if order is not None:
        values, times = values[order], times[order]
    name = None if labels.name is None else str(labels.name) or None
    count = len(values) - int(np.count_nonzero(np.isnan(values)))
    return Observations(values, times, order, labels, name, count, float(low), float(high))
