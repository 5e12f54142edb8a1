"""A field in a NetCDF file, which is left there until it is read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from groundswell.files.table import find, listed
from groundswell.support.errors import InputError


@contextmanager
def open_grid(path: str, column: str | None, time: str | None) -> Iterator[tuple[Any, str, str]]:
    """The Dataset, the name of its variable, and that of its dimension of time."""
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
        dims = [*grid.dims]
        dated = [dim for dim in dims if dim == "time" or " since " in grid[dim].encoding.get("units", "")]
        if not time and len(dated) != 1:
            raise InputError(f"The dimension of time is not evident: choose time= from {listed(dims)}.")
        dim = dims[find("time", time, dims)] if time else dated[0]
        names = [
            name
            for name, own in grid.items()
            if dim in own.dims and own.dtype.kind in "fiu" and not name.endswith(("_bnds", "_bounds"))
        ]
        if not column and len(names) != 1:
            raise InputError(
                f"One variable is needed along {dim!r}: choose column= from {listed(names) or 'none'}."
            )
        yield grid, names[find("column", column, names) if column else 0], dim
