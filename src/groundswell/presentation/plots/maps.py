"""A map of slopes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.presentation.plots.canvas import DATA, INK, MAX_MARKS, literal, prepare

# The colours reach this quantile of the slopes' sizes, so that a few cells do not fade the rest.
_COLOURED = 0.99


def draw_map(ax: Any, slope: Any, is_clear: NDArray[np.bool_]) -> Any:
    """`slope` is a DataArray. Without two dimensions, its cells are drawn in order of slope."""
    ax, units = prepare(ax), literal(slope.attrs["units"])
    if slope.ndim != 2:
        return _draw_in_order(ax, np.ravel(slope.values), np.ravel(is_clear), units)
    if str(slope.dims[0]).lower().startswith(("lon", "x")):
        slope, is_clear = slope.T, is_clear.T
    y, x = (_axis(slope.get_index(dim)) for dim in slope.dims)
    values, is_empty = slope.values, np.isnan(slope.values)
    limit = 0.0 if is_empty.all() else np.quantile(np.abs(values[~is_empty]), _COLOURED)
    mesh = ax.pcolormesh(x, y, values, cmap="RdBu_r", vmin=-(limit or 1), vmax=limit or 1, rasterized=True)
    veil = np.where(is_clear | is_empty, np.nan, 0.0)
    ax.pcolormesh(x, y, veil, cmap="Greys", vmin=0, vmax=1, alpha=0.65, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=units, extend="both")
    ax.set(xlabel=literal(slope.dims[1]), ylabel=literal(slope.dims[0]), facecolor=DATA)
    ax.grid(False)
    return ax


def _axis(index: Any) -> Any:
    """A dimension's coordinates where they can be an axis, and otherwise its positions."""
    is_ordered = index.is_monotonic_increasing or index.is_monotonic_decreasing
    return index if index.dtype.kind in "fiu" and is_ordered else np.arange(len(index))


def _draw_in_order(ax: Any, slopes: Any, is_clear: NDArray[np.bool_], units: str) -> Any:
    order = np.argsort(slopes)[: np.count_nonzero(~np.isnan(slopes))]
    order = order[:: 1 + len(order) // MAX_MARKS]
    ax.scatter(np.linspace(0, 100, len(order)), slopes[order], s=6, c=np.where(is_clear[order], INK, DATA))
    ax.set(xlabel="cells, in order of slope (%)", ylabel=units)
    return ax
