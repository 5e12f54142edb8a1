"""An xarray DataArray, whose coordinate is its time. Results are DataArrays with its coordinates."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from groundswell.data.adapters.arrays import Labels, only_column
from groundswell.data.times import as_times
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

# Readers of NetCDF mask what lies outside these, as a residual would.
_RANGES = ("valid_range", "valid_min", "valid_max", "actual_range")


@dataclass(frozen=True, eq=False, kw_only=True)
class CoordinateLabels(Labels):
    dims: tuple[Any, ...]
    coords: xr.Dataset
    attrs: dict[Any, Any]
    stay_on_times = True

    def times(self) -> Any:
        index = self.table_index()
        return None if index is None else as_times(index)

    def table_index(self) -> Any:
        """The coordinate called "time", or else that of the dimension."""
        for name in ("time", *self.dims):
            if name in self.coords and self.coords[name].dims == self.dims:
                index = self.coords[name].to_index()
                return index if index.nlevels > 1 else index.rename(name)
        return None

    def put_on(self, values: Floats, quantity: str | None = None) -> Any:
        name = quantity if self.name is None else self.name
        return xr.DataArray(values, self.coords.coords, self.dims, name, self.attrs).copy()

    def take(self, rows: NDArray[np.intp]) -> Labels:
        return replace(self, coords=self.coords.isel({self.dims[0]: rows}, missing_dims="ignore"))

    def followed_by(self, later: Labels) -> Labels:
        if not (isinstance(later, CoordinateLabels) and self._layout == later._layout):
            return Labels()
        if not self.coords.dims:
            return self
        parts = [self.coords, later.coords]
        return replace(self, coords=xr.concat(parts, self.dims[0], coords="minimal", compat="override"))

    @property
    def _layout(self) -> tuple[Any, ...]:
        return self.dims, {name: array.dims for name, array in self.coords.variables.items()}

    def in_other_units(self) -> Labels:
        return replace(self, name=None, attrs={})


def series_in(data: Any) -> Any:
    if isinstance(data, xr.Dataset):
        data = only_column(data, list(data.data_vars))
    if not (isinstance(data, xr.DataArray) and data.ndim > 1):
        return data
    long = [dim for dim, size in data.sizes.items() if size != 1]
    if len(long) > 1:
        raise InputError(
            f"The DataArray has the dimensions {dict(data.sizes)}, and one series is needed: "
            "select a point with sel, or take a mean over all but the time."
        )
    kept = long[0] if long else "time" if "time" in data.dims else data.dims[0]
    return data.squeeze([dim for dim in data.dims if dim != kept])


def field_in(data: Any, dim: Any) -> Any:
    """A DataArray of real numbers that has this dimension."""
    if isinstance(data, xr.Dataset):
        data = only_column(data, list(data.data_vars))
    if not (isinstance(data, xr.DataArray) and data.dtype.kind in "fiub" and data.size):
        raise InputError("The field must be an xarray DataArray that holds real numbers.")
    if dim not in data.dims:
        raise InputError(f"dim={dim!r} is not one of the field's dimensions, {data.dims}: name that of time.")
    return data


def labels_of(data: Any) -> Any:
    if not isinstance(data, xr.DataArray):
        return Labels()
    attrs = {key: deepcopy(value) for key, value in data.attrs.items() if key not in _RANGES}
    coords = data.coords.to_dataset().copy(deep=True)
    return CoordinateLabels(data.name, dims=data.dims, coords=coords, attrs=attrs)
