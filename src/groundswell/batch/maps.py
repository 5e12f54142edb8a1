"""`trend_map`: the trend of every cell of a field."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import loky
import numpy as np
from numpy.typing import NDArray

from groundswell.api.trends import trend
from groundswell.data.durations import rate
from groundswell.data.observations import Observations, observe
from groundswell.data.timeline import Timeline
from groundswell.data.times import spoken_time
from groundswell.smoothing.decomposition import LEAST_VALUES, timeline_of
from groundswell.smoothing.mixtures import qvalues
from groundswell.smoothing.shared.posterior import Figures, SharedPosterior
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice
from groundswell.support.parallel import Progress, run_tasks

_OPTIONS = [name for name in signature(trend).parameters if name not in ("y", "time")]
_LONG_NAMES = {
    "slope": "least-squares slope of the trend",
    "low": "low end of the slope's 95% interval",
    "high": "high end of the slope's 95% interval",
    "pvalue": "p-value for a slope of zero",
    "qvalue": "least false discovery rate at which the slope is not zero",
    "first": "trend at the first time",
    "last": "trend at the last time",
}
_WIDTH = len(Figures._fields)
# So many values are read at a time.
_SLAB = 2**23
# A task has so many cells that share a posterior, or so many values if that is less, or so many full fits.
_TILE, _TILE_VALUES, _FITS = 128, 2**20, 8
# The shared posterior costs as much as so many full fits.
_REPAYS = 64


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
        Call `trend` on every cell. By default, cells with plain noise and no step share the work.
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
    from groundswell.data.adapters.xarray import field_in, labels_of

    for name in options:
        check_choice("option", name, _OPTIONS)
    field = field_in(field, dim)
    labels = labels_of(field.isel({other: 0 for other in field.dims if other != dim}))
    # One trial refuses a bad option now, and not from the depths of a lazy result.
    trial = observe(np.random.default_rng(0).standard_normal(field.sizes[dim]), labels.times())
    trend(trial, **options)
    timeline = timeline_of(trial)
    length, unit = rate(timeline, per)
    cells = _Cells(
        trial, timeline, labels.times(), options, may_share=not exact and options.keys() <= {"period"}
    )
    if field.chunks:
        figures, tested = _lazily(cells, field.transpose(..., dim).data)
    else:
        figures = _in_slabs(cells, field.variable, dim, on_progress)
        tested = qvalues(figures.pvalue)
    arrays = figures._asdict() | {"qvalue": tested}
    for name in ("slope", "low", "high"):
        arrays[name] = arrays[name] * (length / timeline.span)
    span = f"{spoken_time(timeline.time_of(0))} to {spoken_time(timeline.time_of(timeline.length - 1))}"
    return _dataset(field, dim, arrays, labels.attrs, unit).assign_attrs(trend_period=span)


def _dataset(field: Any, time: str, arrays: Mapping[str, Any], attrs: dict[Any, Any], per: str) -> Any:
    import xarray as xr

    dims = [dim for dim in field.dims if dim != time]
    of_slopes, of_chances = {"units": f"{attrs.get('units', '1')} / {per}"}, {"units": "1"}
    own = {"pvalue": of_chances, "qvalue": of_chances, "first": attrs, "last": attrs}
    # The projection of a file's grid is named here once it is read.
    encoding = {key: value for key, value in field.encoding.items() if key == "grid_mapping"}
    variables = {
        name: (dims, arrays[name], own.get(name, of_slopes) | {"long_name": words}, encoding)
        for name, words in _LONG_NAMES.items()
    }
    return xr.Dataset(variables, field.coords.to_dataset().drop_dims(time, errors="ignore").coords, attrs)


@dataclass(frozen=True, eq=False)
class _Cells:
    """How to fit series that have the times of `like`. Each gets a row of `Figures`, or of NaN."""

    like: Observations
    timeline: Timeline
    times: Any
    """In the field's own order."""
    options: Mapping[str, Any]
    may_share: bool

    def shared(self, rows: Any = slice(None)) -> SharedPosterior | None:
        """For the series that have values at these rows, if they can share one."""
        if not self.may_share:
            return None
        try:
            shared = SharedPosterior(self.timeline, rows, self.options.get("period", "auto"))
        except InputError:
            return None
        return shared if shared.is_usable else None

    def table(self, field: Any, complete: SharedPosterior | None, *, on_every_core: bool = False) -> Floats:
        """The figures take the place of time, on the last axis. `complete` is for cells with no gap."""
        cells = field.reshape(-1, field.shape[-1])
        table, is_seen = np.full((len(cells), _WIDTH), np.nan), ~np.isnan(cells)
        is_left = np.count_nonzero(is_seen, axis=1) >= LEAST_VALUES
        for members in _with_same_gaps(is_seen, np.flatnonzero(is_left)):
            rows = np.flatnonzero(self.like.in_time_order(is_seen[members[0]]))
            if len(rows) == self.timeline.length:
                shared = complete
            else:
                shared = self.shared(rows) if len(members) >= _REPAYS else None
            if shared:
                tiles = _pieces(members, max(min(_TILE, _TILE_VALUES // len(rows)), 1))
                # Threads need no copy of the matrices, and their products release the interpreter's lock.
                with ThreadPoolExecutor(loky.cpu_count() if on_every_core else 1) as threads:
                    parts = threads.map(partial(self._tile, shared, cells), tiles)
                    table[members] = np.concatenate(list(parts))
                is_left[members] = np.isnan(table[members, 0])
        if is_left.any():
            tiles = _pieces(cells[is_left], _FITS)
            fits = run_tasks(self._full_fits, tiles) if on_every_core else map(self._full_fits, tiles)
            table[is_left] = np.concatenate(list(fits))
        return table.reshape(*field.shape[:-1], _WIDTH)

    def _tile(self, shared: SharedPosterior, field: Any, tile: NDArray[np.intp]) -> Floats:
        """A few full fits run beside the other threads' products. Many are left as NaN, for processes."""
        cells = field[tile]
        values = self.like.in_time_order(cells.T)[shared.rows].T.astype(np.float64, order="C")
        # A constant or an infinite cell gives NaN here, and is not plain.
        with np.errstate(all="ignore"):
            figures, is_plain = shared.figures(values)
        table, others = np.column_stack(figures), np.flatnonzero(~is_plain)
        table[others] = self._full_fits(cells[others]) if len(others) <= _FITS else np.nan
        return table

    def _full_fits(self, cells: Floats) -> Floats:
        table = np.full((len(cells), _WIDTH), np.nan)
        for row, values in zip(table, cells, strict=True):
            try:
                series = observe(values, self.times)
            except InputError as error:
                raise InputError(f"A cell of the field cannot be used. {error}") from None
            try:
                fit = trend(series, **self.options)
            except InputError:
                # The options passed their trial, so this cell has too few values for them.
                continue
            slope, over_span = fit.rate(), self.timeline.span / rate(self.timeline, None)[0]
            slopes = over_span * np.array([slope.value, slope.low, slope.high])
            row[:] = *slopes, slope.pvalue, fit._trend[0], fit._trend[-1]
        return table


def _pieces(cells: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def _with_same_gaps(is_seen: NDArray[np.bool_], cells: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    groups: dict[bytes, list[int]] = {}
    for cell, pattern in zip(cells.tolist(), np.packbits(is_seen, axis=1)[cells], strict=True):
        groups.setdefault(pattern.tobytes(), []).append(cell)
    return [np.array(group) for group in groups.values()]


def _in_slabs(cells: _Cells, field: Any, time: str, on_progress: Progress | None) -> Figures:
    """A field that is still in its file is read a slab at a time, across its longest dimension."""
    complete = cells.shared()
    if field.ndim == 1:
        return Figures(*cells.table(field.values, complete))
    dims, slabs = [dim for dim in field.dims if dim != time], []
    cut = max(dims, key=field.sizes.get)
    width = max(_SLAB * field.sizes[cut] // field.size, 1)
    starts = range(0, field.sizes[cut], width)
    for start in starts:
        # Transposed before it is read, a slab would be fetched through an index of every value.
        slab = field.isel({cut: slice(start, start + width)}).compute().transpose(..., time).values
        slabs.append(cells.table(slab, complete, on_every_core=True))
        if on_progress:
            on_progress(len(slabs), len(starts))
    return Figures(*np.moveaxis(np.concatenate(slabs, axis=dims.index(cut)), -1, 0))


def _lazily(cells: _Cells, array: Any) -> tuple[Figures, Any]:
    """The figures and the q-values as Dask arrays. A chunk must hold the whole last axis, of time."""
    import dask

    if len(array.chunks[-1]) > 1:
        sizes = dict.fromkeys(range(array.ndim - 1), "auto") | {array.ndim - 1: -1}
        array = array.rechunk(sizes, block_size_limit=_SLAB * array.itemsize)
    complete, meta = dask.delayed(cells.shared)(), np.empty((0,) * array.ndim)
    table = array.map_blocks(cells.table, complete, chunks=(*array.chunks[:-1], _WIDTH), meta=meta)
    figures = Figures(*(table[..., place] for place in range(_WIDTH)))
    pvalues: Any = figures.pvalue
    return figures, pvalues.rechunk(-1).map_blocks(qvalues, dtype=float)
