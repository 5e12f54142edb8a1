"""Putting a series on the scale where it is noise around a trend."""

from dataclasses import replace
from typing import Any

import numpy as np

from groundswell.data import markets
from groundswell.data.future import until_last_value
from groundswell.data.observations import Observations
from groundswell.data.times import spoken_time
from groundswell.support.errors import InputError, check_choice
from groundswell.workflows.transform_choice import Transform, choose_transform

TRANSFORMS = ("auto", "none", "log", "diff", "log-returns")
CHANGES = ("diff", "log-returns")
_PREFIXES = {"diff": "change in", "log-returns": "log return of"}


def transform_series(
    series: Observations, transform: str, period: Any = "auto", *, keeps_level: bool = False
) -> tuple[Observations, Transform]:
    """The transformed series, and the transform that the option asks for or that the data suggest."""
    chosen = Transform(check_choice("transform", transform, TRANSFORMS), "that was asked for")
    if transform == "auto":
        chosen = choose_transform(until_last_value(series), period, keeps_level=keeps_level)
    if chosen.name == "none":
        return series, chosen
    if chosen.name != "diff" and series.low <= 0:
        raise InputError(
            f"transform={chosen.name!r} needs positive values, and the least is {series.low:.6g}: "
            "use 'diff' or 'none'."
        )
    if chosen.name == "log":
        return series.logged, chosen
    changes = changes_of(series, chosen.name)
    return markets.blanked(changes.where(~markets.closed_rows(changes))), chosen._replace(
        warning=stale_remark(changes)
    )


def changes_of(series: Observations, transform: str) -> Observations:
    """From each observed value to the next, dated by the later one. A change across a hole is left out."""
    series = series.where(~np.isnan(series.values) & ~markets.repeated_rows(series))
    markets.check_one_pace(series)
    series.require(2, f"transform={transform!r}")
    steps = np.diff(np.log(series.values) if transform == "log-returns" else series.values, prepend=np.nan)
    changes = series.with_values(steps, f"{_PREFIXES[transform]} {series.name or 'value'}")
    return replace(changes, are_changes=True).where(~np.isnan(steps) & ~markets.after_holes(series))


def stale_remark(changes: Observations) -> str:
    """What to say of a price that is still being carried forward, or nothing."""
    changes = changes.where(~markets.closed_rows(changes))
    if not markets.stale_rows(changes.values)[-1]:
        return ""
    last, name = np.flatnonzero(changes.values)[-1], changes.name or "The price"
    for prefix in _PREFIXES.values():
        name = name.removeprefix(f"{prefix} ")
    since = f"row {last}" if changes.time is None else spoken_time(changes.time[last])
    return f"{name} is unchanged since {since}, so the figures come from the rows on which it moved."
