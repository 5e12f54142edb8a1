"""Signs that times were misread: a file in order that comes out reordered, repeated or lumpy."""

import numpy as np
import pandas as pd

from groundswell.files.packed import EVEN, lumpiness
from groundswell.support.compiled import Floats

NO_TIME = "which is not a time like the others: correct it, or choose another time=."
OTHER_YEAR = "in a year that does not start in January: give each month its calendar year."
_AS_DATES = "write the times as in 2020-01-31, 2020-01 or 2020Q1."
_FEWEST_ROWS, _IN_ORDER, _FEWEST_CLASHES = 5, 0.8, 3
# In days. A clock goes back by an hour.
_CLOCK_CHANGE = 0.05


def order_of(times: pd.Index) -> str:
    if times.is_monotonic_increasing:
        return "ascending"
    return "descending" if times.is_monotonic_decreasing else "mixed"


def misreading(times: pd.Index, values: Floats | None = None) -> tuple[int, str] | None:
    """A row that shows one, and what is wrong with its time."""
    if len(times) < _FEWEST_ROWS:
        return None
    is_dated = isinstance(times, pd.DatetimeIndex)
    if order_of(times) == "mixed":
        return _out_of_order(
            times, times.to_numpy("M8[s]").astype(float) / 86_400 if is_dated else times, values
        )
    if is_dated:
        some = times[:1000]
        is_swapped = (some.month == 1).all() and some.year.nunique() > 1 and set(some.day) == {*range(1, 13)}
        return (1, f"where the day and the month seem swapped: {_AS_DATES}") if is_swapped else None
    steps = np.abs(np.diff(times))
    jumps = np.flatnonzero(steps > 3 * np.median(steps))
    is_packed = len(jumps) > 2 and set(np.diff(jumps)) in ({4}, {12}) and np.ptp(steps[jumps]) < steps.min()
    return (
        (int(jumps[0]) + 1, f"where the times jump as each year starts: {_AS_DATES}") if is_packed else None
    )


def _out_of_order(times: pd.Index, axis: Floats, values: Floats | None) -> tuple[int, str] | None:
    for row in (times.argmin(), times.argmax()):
        # One time far from the rest, and alone out of order, is a slip that sorting would hide.
        rest = times.delete(row)
        gap = min(abs(times[row] - rest[0]), abs(times[row] - rest[-1]))
        if order_of(rest) != "mixed" and gap > abs(rest[-1] - rest[0]):
            return int(row), NO_TIME
    steps = np.diff(axis)
    steps = steps * np.sign(np.sign(steps).sum())
    back = np.flatnonzero(steps < -_CLOCK_CHANGE * (times.dtype.kind == "M")) + 1
    if not 0 < len(back) < (1 - _IN_ORDER) * len(times):
        return None
    different = pd.DataFrame({"time": times, "value": values}).dropna().drop_duplicates()
    if different["time"].duplicated().sum() >= _FEWEST_CLASHES:
        return back[0], "where the times start again with other values: keep one table or series in the file."
    if times.dtype.kind == "M":
        return (back[0], OTHER_YEAR) if set(np.rint(steps / 30.44)) == {-11, 1, 13} else None
    is_lumpy = np.mean(steps == np.median(steps)) > _IN_ORDER and lumpiness(np.asarray(axis)) > EVEN
    return (
        (back[0], f"where the times go back, and would be uneven if sorted: {_AS_DATES}")
        if is_lumpy
        else None
    )
