"""`trend_map`: the trend of every cell of a field."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from threading import Lock
from typing import Any

import numpy as np

from groundswell.api.trends import trend
from groundswell.data.durations import rate
from groundswell.data.observations import Observations, observe
from groundswell.data.timeline import Timeline
from groundswell.data.times import spoken_time
from groundswell.smoothing.decomposition import LEAST_VALUES, timeline_of
from groundswell.smoothing.shared import SharedPosterior
from groundswell.smoothing.mixtures import qvalues
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_choice
from groundswell.support.parallel import Progress, run_tasks

_FIGURES = {
    "slope": "least-squares slope of the trend",
    "low": "low end of the slope's 95% interval",
    "high": "high end of the slope's 95% interval",
    "pvalue": "p-value for a slope of zero",
    "first": "trend at the first time",
    "last": "trend at the last time",
    "qvalue": "least false discovery rate at which the slope is not zero",
}
_WIDTH = len(_FIGURES) - 1
# So many values are read at a time, and so many cells fitted. So few tasks run on threads, which share work.
_SLAB, _TILE, _TASKS = 2**23, 256, 128
_SHARING, _shared = Lock(), dict[Any, SharedPosterior]()


def trend_map(
    field: Any,
    *,
    dim: str = "time",
    per: Any = None,
    exact: bool = False,
    on_progress: Progress | None = None,
    **options: Any,
) -> Any:
    """The trend of every cell of an xarray field, as a Dataset. A field chunked with Dask stays lazy.

    It holds the overall `slope` with its 95% interval `low` to `high`, `pvalue` and `qvalue`, and the trend's
    `first` and `last` values. Among cells with a `qvalue` under 0.05, about 5% at most have no slope.

    Parameters
    ----------
    dim : str
        The dimension of time.
    per : duration or float, optional
        The unit of time for the slope, such as "decade".
    exact : bool
        Call `trend` on every cell. By default, cells with plain Gaussian noise share the work.
    on_progress : callable, optional
        Called with the number of slabs done and the number in all, unless the field is lazy.
    **options
        Those of `trend`. Any but `period` implies `exact`.

    References
    ----------
    .. [1] Y. Benjamini and Y. Hochberg, "Controlling the false discovery rate", Journal of the Royal
       Statistical Society B 57, 1995.

    Examples
    --------
    >>> import numpy as np, xarray as xr
    >>> import groundswell as gs
    >>> values = np.outer(np.arange(40), [0, 0.5]) + np.random.default_rng(0).standard_normal((40, 2))
    >>> found = gs.trend_map(xr.DataArray(values, dims=("time", "station")))
    >>> (found["qvalue"] < 0.05).values.tolist()
    [False, True]
    """
    import xarray as xr

    from groundswell.data.adapters.xarray import field_in, labels_of

    for name in options:
        check_choice("option", name, [*signature(trend).parameters][2:])
    field = field_in(field, dim)
    labels = labels_of(field.isel(dict.fromkeys(field.dims[:-1], 0)))
    # One trial refuses a bad option now, and not from the depths of a lazy result.
    trial = observe(np.cos(np.arange(field.sizes[dim]) ** 2), labels.times())
    timeline, _ = timeline_of(trial), trend(trial, **options)
    length, unit = rate(timeline, per)
    compute = partial(_cells, trial, options, exact or bool(options.keys() - {"period"}))
    if field.chunks:
        sizes = dict.fromkeys(field.dims, "auto") if len(field.chunks[-1]) > 1 else {}
        lazy = field.chunk(sizes | {dim: -1}).data
        table = lazy.map_blocks(compute, chunks=(*lazy.chunks[:-1], _WIDTH), meta=np.empty((0,) * field.ndim))
        tested = table[..., 3].rechunk(-1).map_blocks(qvalues, dtype=float)
    else:
        table = _in_slabs(compute, field.variable, on_progress)
        tested = qvalues(table[..., 3])
    arrays = [table[..., at] * (length / timeline.span if at < 3 else 1) for at in range(_WIDTH)] + [tested]
    slopes, attrs = {"units": f"{labels.attrs.get('units', '1')} / {unit}"}, labels.attrs
    extras = [slopes, slopes, slopes, {"units": "1"}, attrs, attrs, {"units": "1"}]
    variables = {
        name: (field.dims[:-1], array, extra | {"long_name": words})
        for (name, words), array, extra in zip(_FIGURES.items(), arrays, extras, strict=True)
    }
    span = " to ".join(spoken_time(timeline.time_of(row)) for row in (0, timeline.length - 1))
    coords = field.coords.to_dataset().drop_dims(dim, errors="ignore").coords
    return xr.Dataset(variables, coords, attrs | {"trend_period": span})


def _in_slabs(compute: Any, field: Any, on_progress: Progress | None) -> Floats:
    """A field that is still in its file is read a slab at a time, across its longest dimension."""
    if field.ndim == 1:
        return compute(field.values)
    cut, slabs = int(np.argmax(field.shape[:-1])), []
    width = max(_SLAB * field.shape[cut] // field.size, 1)
    starts = range(0, field.shape[cut], width)
    for start in starts:
        slab = field.isel({field.dims[cut]: slice(start, start + width)}).values
        cells = slab.reshape(-1, slab.shape[-1])
        tiles = run_tasks(compute, np.array_split(cells, min(-(-len(cells) // _TILE), _TASKS)))
        slabs.append(np.concatenate(tiles).reshape(*slab.shape[:-1], _WIDTH))
        if on_progress:
            on_progress(len(slabs), len(starts))
    return np.concatenate(slabs, axis=cut)


def _cells(like: Observations, options: Mapping[str, Any], exact: bool, field: Any) -> Floats:
    """The figures of each series along the last axis, with slopes over the whole span."""
    cells, timeline = field.reshape(-1, field.shape[-1]), timeline_of(like)
    table = np.full((len(cells), _WIDTH), np.nan)
    for start in range(0, len(cells), _TILE):
        values = like.in_time_order(cells[start : start + _TILE].T).T.astype(np.float64, order="C")
        found, counts = table[start : start + _TILE], np.count_nonzero(~np.isnan(values), axis=1)
        rows = np.flatnonzero(~np.isnan(values).all(axis=0))
        is_whole = (counts == len(rows)) & (counts >= LEAST_VALUES)
        if not exact and is_whole.any() and (shared := _sharing(timeline, rows, options)).is_usable:
            with np.errstate(all="ignore"):
                found[is_whole] = shared.figures(values[np.ix_(is_whole, rows)])
        for cell in np.flatnonzero(np.isnan(found).any(axis=1) & (counts >= LEAST_VALUES)):
            series = observe(values[cell], like.time)
            fit = trend(replace(series, order=like.order), **options)
            law = fit._curve.problem.claims.slope
            found[cell] = fit._curve.overall_slope(), *law.interval(0.95), law.pvalue, *fit._trend[[0, -1]]
    return table.reshape(*field.shape[:-1], _WIDTH)


def _sharing(timeline: Timeline, rows: Any, options: Mapping[str, Any]) -> SharedPosterior:
    """A process keeps the latest, for the chunks that follow."""
    key = timeline.axis.tobytes(), timeline.unit, str(timeline.time_of(0)), rows.tobytes(), repr(options)
    with _SHARING:
        if key not in _shared:
            _shared.clear()
            _shared[key] = SharedPosterior(timeline, rows, options.get("period", "auto"))
        return _shared[key]
