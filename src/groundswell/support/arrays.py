"""Small operations on arrays that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from groundswell.support.compiled import Floats

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Rows = Indices | slice
"""Some rows. A slice stands for all of them, and copies nothing."""

# A probability is kept this far from 0 and 1 before it is turned into a quantile.
_LEAST_SHARE = 1e-12


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    view = values.view()
    view.flags.writeable = False
    return view


def writable(values: ArrayLike) -> Floats:
    """The array in the one form that compiled code takes, copied only if need be."""
    array = np.ascontiguousarray(values, dtype=np.float64)
    return array if array.flags.writeable else array.copy()


def observed_rows(values: Floats) -> Rows:
    missing = np.isnan(values)
    return np.flatnonzero(~missing) if missing.any() else slice(None)


def without_missing(values: Floats) -> Floats:
    return values[observed_rows(values)]


def moving_average(values: Floats, weights: Floats, window: Floats) -> Floats:
    """Under a centred window of odd length, which is cut at the ends. Zero where nothing has weight."""
    middle = slice(len(window) // 2, len(window) // 2 + len(values))
    totals, masses = (np.convolve(part, window)[middle] for part in (values * weights, weights))
    return totals / np.maximum(masses, 1e-300)


def quantiles_of_sorted(ordered: Floats, shares: Floats | float) -> Floats:
    """What `np.quantile` gives. A sort and this take a tenth of its time."""
    rows = (len(ordered) - 1) * np.asarray(shares)
    below = rows.astype(np.intp)
    return ordered[below] + (rows - below) * (ordered.take(below + 1, mode="clip") - ordered[below])


def median(values: Floats) -> float:
    return float(quantiles_of_sorted(np.sort(values), 0.5))


def inner_shares(shares: Any) -> Any:
    return np.minimum(np.maximum(shares, _LEAST_SHARE), 1 - _LEAST_SHARE)


def spread_runs(rows: int, runs: int, length: int) -> Indices:
    """A sample of the rows that keeps their order in time: runs spread evenly from the first to the last."""
    return np.linspace(0, rows - length, runs).astype(np.intp)[:, None] + np.arange(length)


def even_shares(count: int) -> Floats:
    """The middles of so many equal parts of 0 to 1."""
    return (np.arange(count) + 0.5) / count
