"""The cycles that a series may have, from its calendar or from the caller, and their phase at any time."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from groundswell.data.durations import SECONDS, describe, measure
from groundswell.data.future import place
from groundswell.data.slots import ON_GRID, is_working_week, working_days
from groundswell.data.timeline import Timeline
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_positive

_MOST_HARMONICS = {"day": 12, "week": 21, "year": 12}
_MOST_HARMONICS_ASKED, _VALUES_PER_HARMONIC = 26, 4
_LEAST_TURNS = 2


class Cycle(NamedTuple):
    name: str
    length: float
    """In units of the axis, or in working days."""
    harmonics: int
    is_required: bool = False
    counts_working_days: bool = False


def cycles_of(timeline: Timeline, period: Any, count: int) -> list[Cycle]:
    """What the option `period` asks of a series with `count` values."""
    if period is None or period is False or (isinstance(period, str) and period.lower() == "none"):
        return []
    if isinstance(period, str) and period.lower() == "auto":
        return _calendar_cycles(timeline, count)
    periods = period if isinstance(period, list | tuple) else [period]
    return sorted(
        (_asked_cycle(timeline, one, count // len(periods)) for one in periods), key=lambda c: c.length
    )


def _calendar_cycles(timeline: Timeline, count: int) -> list[Cycle]:
    if timeline.unit is None:
        return []
    names = ("year",) if timeline.is_numeric else _MOST_HARMONICS
    lengths = {name: SECONDS[name] / timeline.unit for name in names}
    cycles = [
        Cycle(name, length, _harmonics(length / timeline.step, count, _MOST_HARMONICS[name]))
        for name, length in lengths.items()
        if _turns_seen(timeline, length) >= _LEAST_TURNS
    ]
    return [cycle for cycle in cycles if cycle.harmonics]


def _asked_cycle(timeline: Timeline, period: Any, count: int) -> Cycle:
    counts_steps = isinstance(period, Real) and not (
        timeline.is_numeric or isinstance(period, np.timedelta64)
    )
    length = (
        check_positive("period", period) * timeline.step
        if counts_steps
        else measure(timeline, "period", period)
    )
    harmonics = _harmonics(length / timeline.step, count, _MOST_HARMONICS_ASKED)
    working = counts_steps and is_working_week(timeline)
    if not harmonics or _turns_seen(timeline, length * (7 / 5 if working else 1)) < _LEAST_TURNS:
        step, span = describe(timeline, timeline.step), describe(timeline, timeline.span)
        raise InputError(
            f"period={period!r} must cover two steps of {step}, and fit twice in the span of {span}: "
            "change it, or pass period=None."
        )
    name = (
        period
        if isinstance(period, str)
        else f"{period} working days"
        if working
        else describe(timeline, length)
    )
    return Cycle(name, float(period) if working else length, harmonics, True, working)


def _turns_seen(timeline: Timeline, length: float) -> float:
    return 1.01 * (timeline.span + timeline.step) / length


def _harmonics(steps: float, count: int, most: int) -> int:
    return min(int(steps / 2 + ON_GRID), count // _VALUES_PER_HARMONIC, most)


def turns(timeline: Timeline, cycle: Cycle, times: Any = None) -> Floats:
    """How many cycles have passed at parsed times, or at the series' own. Days follow the local clock."""
    if cycle.counts_working_days:
        return working_days(timeline, timeline.time if times is None else times) / cycle.length
    if timeline.has_dates and timeline.time.tz and not timeline.is_monthly:
        return timeline.elapsed(timeline.time if times is None else times, on_wall=True) / cycle.length
    return (timeline.axis if times is None else place(timeline, times) * timeline.span) / cycle.length
