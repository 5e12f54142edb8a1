"""Which values a series can take: a floor, a ceiling, whole numbers, or only a few."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from groundswell.data.observations import Observations
from groundswell.marginal.irregular import LEAST_LEVELS, TIED_SHARE, are_counts, repeated_values
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# Fewer values than this, beside the point masses, are too few for a trend and a density of their own.
_LEAST_OTHERS = 10


class Limits(NamedTuple):
    points: Floats = np.full(1, np.nan)
    """Ascending values that have a chance of their own. NaN stands for the bulk: all the others."""
    floor: float = -np.inf
    ceiling: float = np.inf
    """Both are the bulk's."""
    is_whole: bool = False

    @staticmethod
    def of(series: Observations) -> "Limits":
        ordered = np.sort(without_missing(series.values))
        is_whole, ends = are_counts(ordered), ordered[[0, -1]]
        is_limit = np.isin(ends, repeated_values(ordered)[0])
        bulk = ordered[~np.isin(ordered, ends[is_limit])]
        if np.count_nonzero(np.diff(bulk)) + 1 < LEAST_LEVELS or (
            is_limit.any() and len(bulk) < _LEAST_OTHERS
        ):
            return Limits(np.unique(ordered), ends[0], ends[1], is_whole)
        floor = bulk[0] if is_limit[0] else 0.0 if ends[0] >= 0 else -np.inf
        ceiling = bulk[-1] if is_limit[1] else 0.0 if ends[1] <= 0 else np.inf
        points = np.array([ends[0], np.nan, ends[1]])[[is_limit[0], True, is_limit[1]]]
        return Limits(points, floor, ceiling, is_whole)

    @property
    def widest(self) -> "Limits":
        """With the floor and the ceiling of all values."""
        return self._replace(
            floor=np.nanmin([self.floor, *self.points]), ceiling=np.nanmax([self.ceiling, *self.points])
        )

    def hold(self, bulk: Floats) -> Floats:
        held = bulk.clip(self.floor, self.ceiling)
        return np.ceil(held - 0.5) + 0.0 if self.is_whole else held

    def bulk_of(self, series: Observations) -> Observations | None:
        """The series with its point masses missing, where it has both them and a bulk."""
        if len(self.points) == 1 or not np.isnan(self.points).any():
            return None
        values = np.where(np.isin(series.values, self.points), np.nan, series.values)
        bulk = without_missing(values)
        return replace(series, values=values, count=len(bulk), low=bulk.min(), high=bulk.max())

    def spread(self, values: Floats) -> Floats:
        """Counts that often tie, each moved at random within its unit, so that rounding gives them back."""
        seen = without_missing(values)
        if not (self.is_whole and np.isnan(self.points).any()) or len(np.unique(seen)) > (
            1 - TIED_SHARE
        ) * len(seen):
            return values
        return values + np.random.default_rng(0).uniform(-0.5, 0.5, len(values))
