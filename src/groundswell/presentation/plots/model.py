"""Figures of a fitted model: its volatility, its forecast and what it leaves unexplained."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from groundswell.presentation.plots.canvas import (
    ACCENT,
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
from groundswell.support.text import percent

_HISTORY_DRAWN = 60


def draw_volatility(ax: Any, time: Any, residuals: Floats, volatility: Floats, name: str | None) -> Any:
    ax = prepare(ax)
    ax.set_ylabel(literal(name or "value"))
    x = time_axis(time, len(residuals))
    rows = outline(residuals)
    ax.plot(x[rows], residuals[rows], color=DATA, linewidth=0.6, label="residuals")
    rows = outline(volatility)
    ax.plot(x[rows], 2 * volatility[rows], color=INK, linewidth=0.9, label="± 2 × volatility")
    ax.plot(x[rows], -2 * volatility[rows], color=INK, linewidth=0.9)
    legend(ax)
    return ax


def draw_forecast(ax: Any, data: Floats, mean: Floats, low: Floats, high: Floats, level: float) -> Any:
    ax = prepare(ax)
    recent = data[-max(_HISTORY_DRAWN, len(mean)) :]
    ax.plot(np.arange(1 - len(recent), 1), recent, color=DATA, linewidth=1, label="data")
    # Each step is drawn a step wide, so that a single one shows.
    edges = (np.arange(1, len(mean) + 1)[:, None] + [-0.5, 0.5]).ravel()
    label = f"forecast, {percent(1 - level)} to {percent(level)}"
    draw_band(ax, edges, np.repeat(mean, 2), np.repeat(low, 2), np.repeat(high, 2), label=label)
    ax.set_xlabel("steps after the last value")
    legend(ax)
    return ax


def draw_autocorrelations(ax: Any, residuals: Floats, squares: Floats, count: int) -> Any:
    ax = prepare(ax)
    lags, chance = np.arange(1, len(residuals)), 1.96 / np.sqrt(count)
    ax.axhspan(-chance, chance, color=DATA, alpha=0.25, linewidth=0, label="chance (95%)")
    ax.bar(lags - 0.2, residuals[1:], 0.4, color=INK, label="residuals")
    ax.bar(lags + 0.2, squares[1:], 0.4, color=ACCENT, label="their squares")
    ax.set(xlabel="lag", ylabel="autocorrelation")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax
