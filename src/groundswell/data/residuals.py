"""A trend's residuals as a series of their own, in which a gap keeps its place."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.data.observations import Observations
from groundswell.data.slots import slots_of
from groundswell.support.compiled import Floats


@dataclass(frozen=True, eq=False)
class _Spaced(Observations):
    """Values with NaN where rows are absent. Results still go back to the caller's own rows."""

    rows: Observations
    slots: NDArray[np.intp]

    def _in_callers_rows(self, values: Floats) -> Floats:
        return self.rows._in_callers_rows(values[self.slots])

    def followed_by(self, later: Any) -> Observations:
        rows = self.rows.followed_by(later)
        added = len(self.values) + np.arange(len(rows.values) - len(self.slots))
        return _spaced(rows, np.concatenate((self.slots, added)))


def _spaced(rows: Observations, slots: NDArray[np.intp]) -> Observations:
    values = np.full(slots[-1] + 1, np.nan)
    values[slots] = rows.values
    time = None if rows.time is None else rows.time[np.searchsorted(slots, np.arange(len(values)))]
    spread = replace(rows, values=values, time=time, order=None)
    return _Spaced(
        **{field.name: getattr(spread, field.name) for field in fields(spread) if field.init},
        rows=rows,
        slots=slots,
    )


def residual_series(observations: Observations, residuals: Floats) -> Observations:
    rows = replace(
        observations, values=residuals, low=float(np.nanmin(residuals)), high=float(np.nanmax(residuals))
    )
    slots = slots_of(observations.timeline)
    return rows if slots is None else _spaced(rows, slots)
