"""Figures of a trend, of its slope and of the criterion behind its bandwidth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


def draw_geometric_mean(ax: Any, time: Any, data: Floats, logs: Sequence[Floats], name: str | None) -> Any:
    """`logs` is the trend of the data's logarithms, with its low and high edges."""
    ax = draw_trend(
        ax, time, data, [np.exp(edge) for edge in logs], "geometric mean, with its 95% band", name
    )
    ax.set_yscale("log")
    return ax


def draw_slope(ax: Any, time: Any, band: Sequence[Floats], unit: str) -> Any:
    slope, low, high = band
    ax, x, rows = prepare(ax), time_axis(time, len(slope)), outline(slope)
    ax.axhline(0, color=DATA, linewidth=0.8)
    draw_band(ax, x, slope, low, high, label="slope, with its 95% band")
    certain = np.where((low > 0) | (high < 0), slope, np.nan)
    ax.plot(x[rows], certain[rows], color=ACCENT, linewidth=2.2, zorder=5, label="rising or falling")
    ax.set_ylabel(literal(f"change per {unit}"))
    legend(ax)
    return ax


def draw_map(ax: Any, slope: Any, is_clear: Any) -> Any:
    """`slope` is a DataArray. Without two dimensions, its cells are drawn in order of slope."""
    ax, values, label = prepare(ax), slope.values, literal(slope.attrs["units"])
    if slope.ndim != 2:
        order = np.argsort(values, axis=None)[outline(np.ravel(values))]
        ax.scatter(
            np.linspace(0, 100, len(order)),
            np.ravel(values)[order],
            6,
            np.where(np.ravel(is_clear)[order], INK, DATA),
        )
        ax.set(xlabel="cells, in order of slope (%)", ylabel=label)
        return ax
    if str(slope.dims[0]).lower().startswith(("lon", "x")):
        slope, values, is_clear = slope.T, values.T, is_clear.T
    y, x = (
        own
        if own.dtype.kind in "fiu" and (own.is_monotonic_increasing or own.is_monotonic_decreasing)
        else np.arange(len(own))
        for own in map(slope.get_index, slope.dims)
    )
    limit = np.quantile(np.abs(np.nan_to_num(values)), 0.99) or 1.0
    mesh = ax.pcolormesh(x, y, values, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)
    ax.pcolormesh(
        x, y, np.where(is_clear | np.isnan(values), np.nan, 0), cmap="Greys", alpha=0.65, rasterized=True
    )
    ax.figure.colorbar(mesh, ax=ax, label=label, extend="both")
    ax.set(xlabel=literal(slope.dims[1]), ylabel=literal(slope.dims[0]), facecolor=DATA)
    ax.grid(False)
    return ax


def draw_selection(ax: Any, bandwidths: Floats, scores: Floats, chosen: float, criterion: str) -> Any:
    ax = prepare(ax)
    ax.semilogx(bandwidths, scores, color=INK, linewidth=1.4)
    ax.axvline(chosen, color=ACCENT, linewidth=1, label="chosen")
    ax.set(xlabel="bandwidth (share of the span)", ylabel=f"score ({criterion})")
    legend(ax)
    return ax
