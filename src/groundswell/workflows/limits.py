"""Which values a series can take: a floor, a ceiling, whole numbers, or only a few."""

from typing import NamedTuple

import numpy as np

from groundswell.data.observations import Observations
from groundswell.marginal.irregular import LEAST_LEVELS, TIED_SHARE, are_counts, repeated_values
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# Fewer values than this, beside the point masses, are too few for a trend and a density of their own.
_LEAST_BULK = 10


class Limits(NamedTuple):
    points: Floats = np.full(1, np.nan)
    """Ascending values that have a chance of their own. NaN stands for the bulk: all the others."""
    floor: float = -np.inf
    ceiling: float = np.inf
    """Both are the bulk's."""
    is_whole: bool = False
    is_coarse: bool = False
    """Whether the bulk is of counts that often tie."""

    @staticmethod
    def of(series: Observations) -> "Limits":
        ordered = np.sort(without_missing(series.values))
        is_whole, ends = are_counts(ordered), ordered[[0, -1]]
        on_floor, on_ceiling = is_mass = np.isin(ends, repeated_values(ordered)[0])
        bulk = ordered[~np.isin(ordered, ends[is_mass])]
        levels = np.count_nonzero(np.diff(bulk)) + 1
        if levels < LEAST_LEVELS or len(bulk) < min(_LEAST_BULK, len(ordered)):
            return Limits(np.unique(ordered), ends[0], ends[1], is_whole)
        floor = bulk[0] if on_floor else 0.0 if ends[0] >= 0 else -np.inf
        ceiling = bulk[-1] if on_ceiling else 0.0 if ends[1] <= 0 else np.inf
        points = np.insert(ends, 1, np.nan)[[on_floor, True, on_ceiling]]
        return Limits(points, floor, ceiling, is_whole, is_whole and levels < (1 - TIED_SHARE) * len(bulk))

    def hold(self, values: Floats, *, bulk: bool = False) -> Floats:
        """The nearest values that the series can take, or that its bulk can."""
        ends = [self.floor, self.ceiling, *(() if bulk else without_missing(self.points))]
        return (np.ceil(values - 0.5) if self.is_whole else values).clip(min(ends), max(ends)) + 0.0

    def bulk_of(self, series: Observations) -> Observations | None:
        """The series with its point masses missing, where it has both them and a bulk."""
        if len(self.points) == 1 or not np.isnan(self.points).any():
            return None
        return series.with_values(np.where(np.isin(series.values, self.points), np.nan, series.values))
