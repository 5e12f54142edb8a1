"""Figures of a trend, of its slope and of the criterion behind its bandwidth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from groundswell.presentation.plots.canvas import (
    ACCENT,
    CONTRAST,
    DATA,
    INK,
    draw_band,
    legend,
    literal,
    outline,
    prepare,
    time_axis,
)
from groundswell.support.compiled import Floats
from groundswell.support.text import number


def draw_trend(ax: Any, time: Any, data: Floats, band: Sequence[Floats], label: str, name: str | None) -> Any:
    """`band` is the trend with its low and high edges."""
    ax, x, rows = prepare(ax), time_axis(time, len(data)), outline(data)
    # A line alone would hide a value that has missing ones on both sides.
    gaps = np.pad(np.isnan(data[rows]), 1, constant_values=True)
    alone = np.flatnonzero(gaps[:-2] & gaps[2:] & ~gaps[1:-1])
    ax.plot(x[rows], data[rows], color=DATA, linewidth=0.6, label="data")
    ax.plot(x[rows[alone]], data[rows[alone]], ".", color=DATA, markersize=1.5)
    draw_band(ax, x, *band, label=label)
    if name:
        ax.set_ylabel(literal(name))
    legend(ax)
    return ax


def draw_terms(ax: Any, time: Any, length: int, steps: Sequence[Any], with_effects: Floats | None) -> Any:
    """Over a trend: the first and last row at which each step may lie, and what the regressors add."""
    x = time_axis(time, length)
    if with_effects is not None:
        rows = outline(with_effects)
        ax.plot(x[rows], with_effects[rows], color=ACCENT, linewidth=0.7, label="trend and regressors")
    for place, (earliest, latest) in enumerate(steps):
        label = None if place else "date of a step (95%)"
        ax.axvspan(x[max(earliest - 1, 0)], x[latest], color=ACCENT, alpha=0.25, label=label)
    legend(ax)
    return ax


def draw_first_and_last_turn(ax: Any, turns: Floats, band: Sequence[Floats], name: str) -> Any:
    """`band` is the sum of the cycles with its edges, and `turns` counts the one of that name."""
    ax, passed = prepare(ax), turns - turns[0]
    first, last = passed < 1, passed > passed[-1] - 1
    for label, color, is_in in (("first", ACCENT, first), ("last", INK, last)):
        rows = np.flatnonzero(is_in)[np.argsort(passed[is_in] % 1)]
        edges = (edge[rows] for edge in band)
        draw_band(ax, passed[rows] % 1, *edges, label=literal(f"{label} {name}"), color=color)
    ax.set(xlabel=literal(f"share of the {name}, from the first time"), ylabel="seasonal part")
    legend(ax)
    return ax


def draw_geometric_mean(ax: Any, time: Any, data: Floats, logs: Sequence[Floats], name: str | None) -> Any:
    """`logs` is the trend of the data's logarithms, with its low and high edges."""
    ax = draw_trend(
        ax, time, data, [np.exp(edge) for edge in logs], "geometric mean, with its 95% band", name
    )
    ax.set_yscale("log")
    ratio = np.divide(*ax.get_ylim()[::-1])
    ticks = MaxNLocator(6) if ratio < 10 else LogLocator(subs=(1, 2, 5) if ratio < 300 else (1,))
    ax.yaxis.set(
        major_locator=ticks, major_formatter=lambda tick, _: number(tick), minor_locator=NullLocator()
    )
    return ax


def draw_slope(ax: Any, time: Any, band: Sequence[Floats], unit: str) -> Any:
    slope, low, high = band
    ax, x, rows = prepare(ax), time_axis(time, len(slope)), outline(slope)
    ax.axhline(0, color=DATA, linewidth=0.8)
    draw_band(ax, x, slope, low, high, label="slope, with its 95% band")
    for label, color, is_clear in (("rising", ACCENT, low > 0), ("falling", CONTRAST, high < 0)):
        if is_clear.any():
            clear = np.where(is_clear, slope, np.nan)
            ax.plot(x[rows], clear[rows], color=color, linewidth=2.2, zorder=5, label=label)
    ax.set_ylabel(literal(f"change per {unit}"))
    legend(ax)
    return ax


def draw_selection(ax: Any, bandwidths: Floats, scores: Floats, chosen: float, criterion: str) -> Any:
    ax = prepare(ax)
    ax.semilogx(bandwidths, scores, color=INK, linewidth=1.4)
    ax.axvline(chosen, color=ACCENT, linewidth=1, label="chosen")
    ax.set(xlabel="bandwidth (share of the span)", ylabel=f"score ({criterion})")
    legend(ax)
    return ax
