"""Other series, lined up with the rows of one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from groundswell.data.observations import Observations, observe
from groundswell.data.times import spoken_time
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError


def regressors_for(series: Observations, regressors: Any) -> dict[Any, Floats]:
    """Each by its name, in the series' time order. It has a value wherever the series has one."""
    found, is_observed = {}, ~np.isnan(series.values)
    for name, column in _named(regressors):
        if name in found:
            raise InputError(f"Two regressors are called {name!r}: rename one.")
        try:
            values = lined_up(series, observe(column))
        except InputError as error:
            raise InputError(f"The regressor {name!r} cannot be used. {error}") from None
        absent = np.flatnonzero(np.isnan(values) & is_observed)
        if len(absent):
            raise InputError(
                f"The regressor {name!r} is missing at {len(absent):,} of the series' times, first at "
                f"{spoken_time(series.timeline.time_of(int(absent[0])))}: fill it in, or drop those rows."
            )
        if observe(values[is_observed]).is_constant:
            raise InputError(f"The regressor {name!r} is constant, as the trend's level is: leave it out.")
        found[name] = values
    return found


def _named(regressors: Any) -> list[tuple[Any, Any]]:
    """Those that have no name are x1, x2 and so on."""
    if regressors is None:
        return []
    if isinstance(regressors, Mapping):
        return list(regressors.items())
    if hasattr(regressors, "columns"):
        # A pandas table may repeat a name. A Polars one has no items.
        return list((regressors if hasattr(regressors, "items") else regressors.to_dict()).items())
    if isinstance(regressors, list | tuple) and all(map(np.ndim, regressors)):
        columns = list(regressors)
    elif getattr(regressors, "ndim", 1) == 2:
        columns = list(regressors.T)
    else:
        columns = [regressors]
    return [(getattr(column, "name", None) or f"x{place}", column) for place, column in enumerate(columns, 1)]


def difference(series: Observations, other: Observations) -> Observations:
    """The series less the other, from the first time that both have to the last."""
    try:
        values = series.values - lined_up(series, other)
    except InputError as error:
        raise InputError(f"The other series cannot be used. {error}") from None
    if np.isnan(values).all():
        raise InputError("The two series have no time in common.")
    first, last = np.flatnonzero(~np.isnan(values))[[0, -1]]
    rows = np.arange(first, last + 1)
    own = observe(values[rows], rows if series.time is None else series.time[rows])
    name = f"{series.name} less {other.name}" if series.name and other.name else None
    callers_rows = rows if series.order is None else series.order[rows]
    return replace(own, name=name, labels=series.labels.take(callers_rows))


def _goes_by_row(series: Observations, other: Observations) -> bool:
    """Whether times cannot tell, or are not needed to."""
    if series.time is None or other.time is None:
        return True
    own_labels = series.labels.times()
    shares_labels = own_labels is not None and np.array_equal(own_labels, other.labels.times())
    only_counts_rows = (
        isinstance(other.time, np.ndarray) and not series.timeline.is_numeric and other.time[0] == 0
    )
    return shares_labels or only_counts_rows


def lined_up(series: Observations, other: Observations) -> Floats:
    """The other's values at the series' times, or NaN."""
    timeline, theirs = series.timeline, other.timeline
    if _goes_by_row(series, other):
        if len(other.values) != timeline.length:
            raise InputError(
                f"It has {len(other.values):,} values for {timeline.length:,} rows: give both their times."
            )
        return series.in_time_order(other.restore(other.values))
    if type(theirs.time) is not type(timeline.time):
        raise InputError(
            f"Its times, such as {theirs.time[0]}, are not like the series', such as {timeline.time[0]}."
        )
    if theirs.length > 1 and timeline.is_monthly and theirs.is_monthly and timeline.step == theirs.step:
        # A month, a quarter or a year is the same one whichever day stands for it.
        months = (np.asarray(12 * time.year + time.month - 1) for time in (timeline.time, theirs.time))
        wanted, keys = (own // timeline.step for own in months)
    else:
        wanted, keys = timeline.elapsed(timeline.time), timeline.elapsed(timeline.parse(theirs.time))
    if len(keys) == len(wanted) and (keys == wanted).all():
        return other.values
    if (keys[1:] == keys[:-1]).any():
        raise InputError("Its times repeat, so it cannot be lined up: keep one value for each.")
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, other.values[rows], np.nan)
