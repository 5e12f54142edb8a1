"""A distribution that moves: through the season, into the future, and out to rare years."""

from typing import Any

import numpy as np

from groundswell.presentation.plots.canvas import (
    DATA,
    INK,
    draw_band,
    legend,
    literal,
    prepare,
    time_axis,
)
from groundswell.presentation.plots.overview import draw_series
from groundswell.support.compiled import Floats
from groundswell.support.text import percent

SEASON_LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_PAST_HORIZONS, _LEAST_PAST = 4, 60


def draw_seasons(ax: Any, time: Any, values: Floats, quantiles: Floats, name: str) -> Any:
    """`quantiles` has a column for each of `SEASON_LEVELS`."""
    ax = prepare(ax)
    ax.plot(time, values, ".", color=DATA, markersize=3, zorder=3, label="data")
    for outer in range(len(SEASON_LEVELS) // 2):
        ax.fill_between(time, *quantiles.T[[outer, -1 - outer]], color=INK, alpha=0.15, linewidth=0)
    ax.plot(
        time,
        quantiles[:, SEASON_LEVELS.index(0.5)],
        color=INK,
        linewidth=1.2,
        zorder=4,
        label="median, with 50%, 90% and 98% ranges",
    )
    ax.set_ylabel(literal(name))
    legend(ax)
    return ax


def draw_outlook(ax: Any, time: Any, values: Floats, table: Any, level: float, name: str | None) -> Any:
    past = slice(-max(_PAST_HORIZONS * len(table), _LEAST_PAST), None)
    ax = draw_series(ax, time_axis(time, len(values))[past], values[past], name)
    ax.lines[-1].set_color(DATA)
    draw_band(ax, table.index, *table.to_numpy().T, label=f"median, with its {percent(level)} range")
    legend(ax)
    return ax


def draw_return_levels(
    ax: Any, years: Floats, curve: Floats, observed: Floats, name: str, level: float
) -> Any:
    """`observed` has the most extreme first, and is placed at Gringorten's return periods."""
    ax = prepare(ax)
    periods = (len(observed) + 0.12) / (np.arange(len(observed)) + 0.56)
    ax.plot(periods, observed, "o", color=DATA, markersize=4, zorder=5, label="annual extremes")
    draw_band(ax, years, *curve, label=f"return level, with its {percent(level)} interval")
    ax.set(xscale="log", xlabel="return period in years", ylabel=literal(name))
    ax.xaxis.set_major_formatter("{x:g}")
    legend(ax)
    return ax
