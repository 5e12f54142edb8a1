"""A field in a NetCDF file, which is left there until it is read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from groundswell.files.table import find, listed
from groundswell.support.errors import InputError


class Grid(NamedTuple):
    dataset: Any
    variable: str
    time: str
    """The name of that dimension."""


@contextmanager
def open_grid(path: str, column: str | None, time: str | None) -> Iterator[Grid]:
    try:
        import netCDF4  # noqa: F401
        import xarray as xr
    except ImportError:
        raise InputError("A NetCDF file needs groundswell's extra, 'xarray': install it.") from None
    try:
        # An absolute path is never taken for an address on the network.
        whole = os.path.abspath(os.path.expanduser(path))
        grid = xr.open_dataset(
            whole, engine="netcdf4", decode_coords="all", decode_timedelta=False, cache=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as NetCDF: {error}") from None
    with grid:
        dim = _time_dimension(grid, time)
        yield Grid(grid, _variable(grid, dim, column), dim)


def _time_dimension(dataset: Any, time: str | None) -> str:
    dims = list(dataset.dims)
    if time:
        return dims[find("time", time, dims)]
    dated = [dim for dim in dims if dim == "time" or " since " in dataset[dim].encoding.get("units", "")]
    if len(dated) != 1:
        raise InputError(f"The dimension of time is not evident: choose time= from {listed(dims)}.")
    return dated[0]


def _variable(dataset: Any, dim: str, column: str | None) -> str:
    names = [
        name
        for name, variable in dataset.items()
        if dim in variable.dims and variable.dtype.kind in "fiu" and not name.endswith(("_bnds", "_bounds"))
    ]
    if not names:
        raise InputError(f"No variable holds numbers along {dim!r}: choose another dimension with time=.")
    if column:
        return names[find("column", column, names)]
    if len(names) > 1:
        raise InputError(f"Several variables lie along {dim!r}: choose column= from {listed(names)}.")
    return names[0]
