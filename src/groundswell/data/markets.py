"""The rows of a market's record that tell nothing of its risk, and records that must not be pooled."""

import math
from dataclasses import replace

import numpy as np

from groundswell.data.observations import Observations
from groundswell.data.timeline import DAY
from groundswell.data.times import spoken_time
from groundswell.support.arrays import Flags, without_missing
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

# A run of zeros is stale where chance would give one so long in under this share of records.
_CHANCE = 0.01
# In usual steps. No holiday is so long.
_HOLE = 30
# So many steps show a pace, if most of them are alike. Months and quarters are three times apart.
_STRETCH, _ALIKE, _OTHER_PACE = 20, 0.15, 2.5
# How many times the usual size new values may be: several together, and one or two, which may be a crash.
_MOST_GROWTH, _MOST_CRASH = 20.0, 50.0
_STEP_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}


def may_be_returns(series: Observations) -> bool:
    """Whether the values are known to be changes, or have a market's dates: weekly or faster."""
    return series.are_changes or series.timeline.usual_gap < 8 * DAY


def step_name(series: Observations) -> str:
    days = series.timeline.usual_gap / DAY
    return next((name for name, length in _STEP_DAYS.items() if abs(days - length) < _ALIKE * length), "step")


def repeated_rows(series: Observations) -> Flags:
    """Those with the time and the value of the row before."""
    if series.time is None:
        return np.zeros(len(series.values), bool)
    is_same = (series.timeline.gaps == 0) & (series.values[1:] == series.values[:-1])
    return np.concatenate(([False], is_same))


def closed_rows(changes: Observations) -> Flags:
    """Weekends, where the price was only ever carried through them."""
    if changes.timeline.has_dates and changes.low < 0 < changes.high:
        is_weekend = changes.timeline.is_weekend
        if not np.nansum(np.abs(changes.values[is_weekend])):
            return is_weekend & (changes.values == 0)
    return np.zeros(len(changes.values), bool)


def stale_rows(changes: Floats, known: int | None = None) -> Flags:
    """Runs of zeros too long for chance, in values of both signs. Past `known`, no row looks ahead."""
    is_zero, past = changes == 0, changes[:known]
    if not (is_zero.any() and np.any(past < 0) and np.any(past > 0)):
        return np.zeros(len(changes), bool)
    rows = np.flatnonzero(~np.isnan(changes))
    is_zero, seen = is_zero[rows], int(np.count_nonzero(~np.isnan(past)))
    run = np.cumsum(~is_zero)
    so_far = np.arange(len(rows)) - np.maximum.accumulate(np.where(is_zero, -1, np.arange(len(rows))))
    moves, stops = run[seen - 1], np.count_nonzero(so_far[:seen] == 1)
    # A single zero is never stale.
    longest = max(math.log(_CHANCE / moves) / math.log((stops + 0.5) / (moves + 2)), 1.0)
    so_far[:seen] = np.bincount(run[:seen], is_zero[:seen])[run[:seen]]
    stale = np.zeros(len(changes), bool)
    stale[rows] = is_zero & (so_far > longest)
    return stale


def blanked(changes: Observations) -> Observations:
    """With every row that is repeated, closed or stale left in its place, as a missing value."""
    idle = repeated_rows(changes) | closed_rows(changes)
    idle |= stale_rows(np.where(idle, np.nan, changes.values))
    if not idle.any():
        return changes
    return replace(
        changes, values=np.where(idle, np.nan, changes.values), count=changes.count - int(idle.sum())
    )


def after_holes(series: Observations) -> Flags:
    """The rows that end a long hole in a daily or slower record, whose change is not one step's."""
    usual = series.timeline.usual_gap
    if not usual >= 0.9 * DAY:
        return np.zeros(len(series.values), bool)
    return np.concatenate(([False], series.timeline.gaps > _HOLE * usual))


def check_one_pace(series: Observations) -> None:
    """Refuse a record such as monthly prices followed by daily ones."""
    if series.timeline.is_numeric:
        return
    gaps = series.timeline.gaps
    # Counted from the end, since the latest pace is the one that a forecast needs.
    stretches = gaps[len(gaps) % _STRETCH :].reshape(-1, _STRETCH)
    paces = np.median(stretches, axis=1, keepdims=True)
    is_steady = (np.mean(np.abs(stretches - paces) < _ALIKE * paces, axis=1) > 0.5) & (paces[:, 0] > 0)
    steady, paces = np.flatnonzero(is_steady), paces[is_steady, 0]
    slower, faster = np.maximum(paces, paces[-1:]), np.minimum(paces, paces[-1:])
    other = np.flatnonzero((slower > _OTHER_PACE * faster) & (slower > 0.9 * DAY))
    if len(other):
        first = len(gaps) % _STRETCH + _STRETCH * steady[other[-1]] + _STRETCH // 2
        is_new = np.abs(gaps[first:] - paces[-1]) < _ALIKE * paces[-1]
        since = spoken_time(series.time[first + int(np.argmax(is_new))])
        before, after = (f"{pace / DAY:.2g}" for pace in (paces[other[-1]], paces[-1]))
        raise InputError(
            f"The step between rows changes from {before} to {after} days at {since}, and changes over "
            "unlike steps cannot be pooled: keep the rows from then on, or resample all to the longer step."
        )


def check_continuation(joined: Observations, earlier: int, volatility: float) -> None:
    """Refuse rows after the first `earlier` that are in other units, or that follow a hole."""
    gaps = joined.timeline.gaps
    if after_holes(joined)[earlier] and gaps[earlier - 1] > gaps[: earlier - 1].max():
        raise InputError(
            f"The new values start {gaps[earlier - 1] / DAY:,.0f} days after the last one, at "
            f"{spoken_time(joined.time[earlier - 1])}: add the rows between, as NaN if they are unknown."
        )
    old, new = without_missing(joined.values[:earlier]), without_missing(joined.values[earlier:])
    centre, new = np.median(old), new[new != 0][: 5 * _STRETCH]
    usual, size = (
        float(np.mean(np.abs(old - centre))),
        np.median(np.abs(new - centre)) if len(new) else np.nan,
    )
    is_large = size > (_MOST_GROWTH if len(new) > 2 else _MOST_CRASH) * max(usual, volatility)
    if is_large or (len(new) > 4 and _MOST_GROWTH * np.abs(new).max() < min(usual, volatility)):
        raise InputError(
            f"The new values, such as {new[0]:.4g}, are not like the earlier ones, which lie about "
            f"{usual:.2g} from {centre:.2g}. Check for prices after returns, or percent after fractions. "
            "If they are right, fit the whole series anew."
        )
