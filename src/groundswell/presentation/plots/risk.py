"""Figures of risk: a backtest's breaches, and the volatility against its usual level."""

from typing import Any

from groundswell.data.observations import Observations
from groundswell.presentation.plots.canvas import (
    ACCENT,
    DATA,
    INK,
    legend,
    literal,
    outline,
    prepare,
    time_axis,
)
from groundswell.support.compiled import Floats
from groundswell.support.text import percent


def draw_breaches(ax: Any, days: Observations, limit: Floats, breaches: Any, level: float) -> Any:
    ax, x = prepare(ax), time_axis(days.time, len(limit))
    rows = outline(days.values)
    ax.plot(x[rows], days.values[rows], color=DATA, linewidth=0.6)
    rows = outline(limit)
    ax.plot(x[rows], limit[rows], color=INK, linewidth=1.1, label=f"{percent(level)} value at risk")
    marked = days.values[breaches]
    rows = outline(marked)
    ax.plot(
        x[breaches][rows], marked[rows], "o", color=ACCENT, markersize=4, label=f"breaches ({len(marked):,})"
    )
    ax.set_ylabel(literal(days.name or "value"))
    legend(ax)
    return ax


def draw_relative_volatility(ax: Any, time: Any, ratio: Floats) -> Any:
    ax, x, rows = prepare(ax), time_axis(time, len(ratio)), outline(ratio)
    ax.plot(x[rows], ratio[rows], color=INK, linewidth=0.9)
    ax.axhline(1, color=DATA, linewidth=1, label="usual level")
    ax.plot(x[-1:], ratio[-1:], "o", color=ACCENT, label="now")
    ax.set(ylabel="times the usual volatility", ylim=(0, None))
    legend(ax)
    return ax
