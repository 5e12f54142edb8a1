"""Figures for a reader: a plain series, a density beside its rivals, and a p-value."""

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
from groundswell.presentation.plots.density import draw_density
from groundswell.support.compiled import Floats

_TAIL_BARS = 60
_FEW, _FARTHEST_TAIL = 3, 1e-4
_LEAST_PVALUE = 1e-5


def draw_series(ax: Any, time: Any, values: Floats, name: str | None) -> Any:
    ax, seen = prepare(ax), np.flatnonzero(~np.isnan(values))
    rows = seen[outline(values[seen])]
    ax.plot(time_axis(time, len(values))[rows], values[rows], color=INK, linewidth=1)
    ax.set_ylabel(literal(name or "value"))
    return ax


def draw_comparison(ax: Any, band: Any, kde: Floats, values: Floats, name: str) -> Any:
    ax = draw_density(ax, band.at, band.estimate, band.low, band.high, values, name)
    _draw_kernel_estimate(ax, band.at, kde)
    return ax


def tail_share(count: int) -> float:
    """How much of each tail to leave undrawn: the last few values, lest one crash squeeze the rest."""
    return max(_FEW / count, _FARTHEST_TAIL) if count > 100 * _FEW else 0.5 / count


def draw_tails(ax: Any, band: Any, kde: Floats, values: Floats, name: str) -> Any:
    ax = prepare(ax)
    counts, edges = np.histogram(
        values, min(_TAIL_BARS, 2 * int(np.sqrt(len(values)))), (band.at[0], band.at[-1])
    )
    one_value = 1 / (len(values) * (edges[1] - edges[0]))
    centres = (edges[1:] + edges[:-1]) / 2
    ax.plot(
        centres[counts > 0],
        one_value * counts[counts > 0],
        "o",
        color=DATA,
        markersize=3,
        label="data",
        zorder=2,
    )
    draw_band(ax, band.at, band.estimate, band.low, band.high, label="density, with 95% band")
    ax.set(yscale="log", xlabel=literal(name), ylabel="density")
    ax.set_ylim(max(one_value, band.estimate.min()) / 10, 2 * max(band.high.max(), one_value * counts.max()))
    _draw_kernel_estimate(ax, band.at, kde)
    return ax


def _draw_kernel_estimate(ax: Any, at: Floats, kde: Floats) -> None:
    ax.plot(at, kde, color=ACCENT, linewidth=1, linestyle="--", label="kernel estimate", zorder=5)
    legend(ax)


def draw_pvalue(ax: Any, pvalue: float, hypothesis: str) -> Any:
    ax = prepare(ax)
    ax.axvspan(_LEAST_PVALUE, 0.05, color=ACCENT, alpha=0.12, linewidth=0, label="rejected at the 5% level")
    ax.plot(max(pvalue, _LEAST_PVALUE), 0, "o", color=INK, clip_on=False)
    ax.set(xscale="log", xlim=(_LEAST_PVALUE, 1), xlabel=literal(f"p-value: {hypothesis}"), yticks=[])
    legend(ax)
    return ax
