"""A caller's times in one of four forms: dates, periods, durations or numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.support.errors import InputError


def as_times(time: Any) -> Any:
    """A pandas index of dates, periods or durations, or an array of numbers; None for anything else."""
    if isinstance(time, np.ndarray) and time.dtype.kind in "fiu":
        return np.array(time, dtype=np.float64 if time.dtype.kind == "f" else np.int64)
    import pandas as pd

    index = pd.Index(time.to_pandas() if hasattr(time, "to_pandas") else time)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return index
    if index.dtype.kind in "fiu":
        return as_times(index.to_numpy(np.float64, na_value=np.nan) if index.hasnans else np.asarray(index))
    if index.inferred_type in ("integer", "floating", "mixed-integer-float", "decimal"):
        return index.to_numpy(np.float64, na_value=np.nan)
    if len(index) and hasattr(index[0], "calendar"):
        return pd.DatetimeIndex(_standard_dates(index), name=index.name)
    has_zone = bool(pd.Series(index[:1].astype(str)).str.contains(r":\d\d(?:\.\d+)?(?:Z|[+-]\d\d)").any())
    try:
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601", utc=has_zone))
    except (ValueError, TypeError):
        return None


def _standard_dates(dates: Any) -> NDArray[np.datetime64]:
    """A climate model's dates as the same standard ones, or if that lacks some, as shares of their years."""
    try:
        return np.array([date.isoformat() for date in dates], "datetime64[us]")
    except ValueError:
        days, years = 360 if dates[0].calendar == "360_day" else 366, np.array([date.year for date in dates])
        passed = [
            date.dayofyr - 1 + (3600 * date.hour + 60 * date.minute + date.second) / 86400 for date in dates
        ]
        start, end = ((years + ahead - 1970).astype("M8[Y]").astype("M8[us]") for ahead in (0, 1))
        return start + (end - start) * (np.array(passed) / days)


def given_times(time: Any, length: int) -> Any:
    if np.ndim(time) != 1 or len(time) != length:
        raise InputError(
            f"time has shape {np.shape(time)}, and needs one entry for each of {length:,} values."
        )
    times = as_times(time)
    if times is None:
        raise InputError(
            f"time must hold numbers, dates or ISO 8601 text, and starts with {next(iter(time))!r}: "
            "convert it with pandas.to_datetime."
        )
    return times


def time_order(times: Any) -> NDArray[np.intp] | None:
    is_numeric = isinstance(times, np.ndarray)
    unknown = ~np.isfinite(times) if is_numeric else times.isna()
    if unknown.any():
        row = int(np.argmax(unknown))
        raise InputError(f"The time of row {row} is {times[row]}, and every row needs one: drop that row.")
    keys = times if is_numeric else times.asi8
    return None if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")


def joined_times(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, np.ndarray) or isinstance(later, np.ndarray):
        # Numbers may be row labels that start again, so they cannot show an overlap.
        is_continued = type(earlier) is type(later) and later[0] > earlier[-1]
        return np.concatenate((earlier, later)) if is_continued else None
    if getattr(earlier, "tz", None) and getattr(later, "tz", None):
        later = later.tz_convert(earlier.tz)
    joined = earlier.append(later)
    if joined.dtype == object or later[0] <= earlier[-1]:
        raise InputError(
            f"The new values start at {later[0]}, and must come after the last one, at {earlier[-1]}, "
            "with times of the same kind: pass only later rows."
        )
    return joined


def plain_time(time: Any) -> Any:
    """A time as JSON can hold it."""
    return time.isoformat() if hasattr(time, "isoformat") else time


def spoken_time(time: Any) -> str:
    return f"{time:.10g}" if isinstance(time, float) else str(time).removesuffix(" 00:00:00")
