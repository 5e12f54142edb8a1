"""Other series, lined up with the rows of one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from groundswell.data.observations import Observations, observe
from groundswell.data.timeline import Timeline
from groundswell.data.times import spoken_time
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError


def regressors_for(series: Observations, timeline: Timeline, regressors: Any) -> dict[Any, Floats]:
    """Each by its name, in the series' time order. It has a value wherever the series has one."""
    found, is_observed = {}, ~np.isnan(series.values)
    for name, column in _named(regressors):
        if name in found:
            raise InputError(f"Two regressors are called {name!r}: rename one.")
        try:
            found[name] = values = _lined_up(series, timeline, observe(column))
        except InputError as error:
            raise InputError(f"The regressor {name!r} cannot be used. {error}") from None
        if (is_absent := np.isnan(values) & is_observed).any():
            raise InputError(
                f"The regressor {name!r} is missing at {is_absent.sum():,} of the series' times, first at "
                f"{spoken_time(timeline.time_of(int(is_absent.argmax())))}: fill it in, or drop those rows."
            )
        if observe(values[is_observed]).is_constant:
            raise InputError(f"The regressor {name!r} is constant, as the trend's level is: leave it out.")
    return found


def _named(regressors: Any) -> list[tuple[Any, Any]]:
    if regressors is None or isinstance(regressors, Mapping):
        return [*(regressors or {}).items()]
    if hasattr(regressors, "columns"):
        return [*regressors.items()] if hasattr(regressors, "items") else [*regressors.to_dict().items()]
    columns: Any = regressors
    if not (isinstance(regressors, list | tuple) and regressors and np.ndim(regressors[0])):
        columns = np.asarray(regressors).T if np.asarray(regressors, object).ndim == 2 else [regressors]
    return [(getattr(column, "name", None) or f"x{place}", column) for place, column in enumerate(columns, 1)]


def difference(series: Observations, timeline: Timeline, other: Observations) -> Observations:
    """The series less the other, from the first time that both have to the last."""
    try:
        values = series.values - _lined_up(series, timeline, other)
    except InputError as error:
        raise InputError(f"The other series cannot be used. {error}") from None
    if np.isnan(values).all():
        raise InputError("The two series have no time in common.")
    first, last = np.flatnonzero(~np.isnan(values))[[0, -1]]
    rows = np.arange(first, last + 1)
    own = observe(values[rows], rows if series.time is None else series.time[rows])
    name = series.name and other.name and f"{series.name} less {other.name}"
    return replace(
        own, name=name, labels=series.labels.take(rows if series.order is None else series.order[rows])
    )


def _lined_up(series: Observations, timeline: Timeline, other: Observations) -> Floats:
    """The other's values at the series' times, or NaN. It goes row by row where times cannot tell."""
    own_labels = series.labels.times()
    shares_labels = own_labels is not None and np.array_equal(own_labels, other.labels.times())
    counts_rows = isinstance(other.time, np.ndarray) and not timeline.is_numeric and other.time[0] == 0
    if series.time is None or other.time is None or shares_labels or counts_rows:
        if len(other.values) != timeline.length:
            raise InputError(
                f"It has {len(other.values):,} values for {timeline.length:,} rows: give both their times."
            )
        return series.in_time_order(other.restore(other.values))
    theirs = Timeline.of(other.time, len(other.values))
    if type(theirs.time) is not type(timeline.time):
        raise InputError(
            f"Its times, such as {theirs.time[0]}, are not like the series', such as {timeline.time[0]}."
        )
    if theirs.length > 1 and timeline.is_monthly and theirs.is_monthly and timeline.step == theirs.step:
        # A month, a quarter or a year is the same one whichever day stands for it.
        wanted, keys = (
            np.asarray(12 * own.time.year + own.time.month - 1) // timeline.step for own in (timeline, theirs)
        )
    else:
        wanted, keys = timeline.elapsed(timeline.time), timeline.elapsed(timeline.parse(theirs.time))
    if len(keys) == len(wanted) and (keys == wanted).all():
        return other.values
    if (keys[1:] == keys[:-1]).any():
        raise InputError("Its times repeat, so it cannot be lined up: keep one value for each.")
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, other.values[rows], np.nan)
