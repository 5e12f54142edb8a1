"""Which values a series can take: a floor, a ceiling, whole numbers, or only a few."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.data.observations import Observations
from groundswell.marginal.irregular import LEAST_LEVELS, TIED_SHARE, are_counts, repeated_values
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# Fewer values than this, beside the point masses, are too few for a trend and a density of their own.
_LEAST_BULK = 10


class Limits(NamedTuple):
    """A value is one of a few points, which have a chance of their own, or else lies in the *bulk*."""

    outcomes: Floats = np.full(1, np.nan)
    """The points in ascending order, with NaN in the place of any bulk."""
    floor: float = -np.inf
    ceiling: float = np.inf
    """Both are the bulk's."""
    is_whole: bool = False
    is_coarse: bool = False
    """Whether the bulk is of counts that often tie."""

    @staticmethod
    def of(series: Observations) -> "Limits":
        ordered = np.sort(without_missing(series.values))
        lowest, highest, is_whole = ordered[0], ordered[-1], are_counts(ordered)
        repeated = repeated_values(ordered)[0]
        below, above = repeated[repeated == lowest], repeated[repeated == highest]
        bulk = ordered[~np.isin(ordered, [*below, *above])]
        levels = np.count_nonzero(np.diff(bulk)) + 1
        if levels < LEAST_LEVELS or len(bulk) < min(_LEAST_BULK, len(ordered)):
            return Limits(np.unique(ordered), lowest, highest, is_whole)
        # Rounded values stop a step short of a point mass.
        floor, ceiling = _same_sign(series)
        if len(below):
            floor = bulk[0] if bulk[0] == bulk[1] else lowest
        if len(above):
            ceiling = bulk[-1] if bulk[-1] == bulk[-2] else highest
        is_coarse = is_whole and levels < (1 - TIED_SHARE) * len(bulk)
        return Limits(np.array([*below, np.nan, *above]), floor, ceiling, is_whole, bool(is_coarse))

    @staticmethod
    def of_wandering(series: Observations) -> "Limits":
        """A level that wanders may rest at its highest or lowest value without being held there."""
        floor, ceiling = _same_sign(series)
        return Limits(
            floor=floor, ceiling=ceiling, is_whole=are_counts(np.sort(without_missing(series.values)))
        )

    @property
    def is_bulk(self) -> NDArray[np.bool_]:
        """For each of the outcomes."""
        return np.isnan(self.outcomes)

    @property
    def points(self) -> Floats:
        return self.outcomes[~self.is_bulk]

    def hits(self, values: Floats) -> NDArray[np.bool_]:
        """Which outcome each value is: a row for each value. A missing one is none of them."""
        in_bulk = ~np.isnan(values) & ~np.isin(values, self.points)
        return np.where(self.is_bulk, in_bulk[:, None], values[:, None] == self.outcomes)

    def hold(self, values: Floats) -> Floats:
        """The nearest values within the series' range."""
        return self._held(values, min([self.floor, *self.points]), max([self.ceiling, *self.points]))

    def hold_in_bulk(self, values: Floats) -> Floats:
        return self._held(values, self.floor, self.ceiling)

    def _held(self, values: Floats, low: float, high: float) -> Floats:
        # Adding zero turns -0.0 into 0.0.
        return (np.ceil(values - 0.5) if self.is_whole else values).clip(low, high) + 0.0

    def bulk_of(self, series: Observations) -> Observations | None:
        """The series with its point masses missing, where it has both them and a bulk."""
        if not (len(self.points) and self.is_bulk.any()):
            return None
        return series.with_values(np.where(np.isin(series.values, self.points), np.nan, series.values))


def _same_sign(series: Observations) -> tuple[float, float]:
    """The floor and the ceiling by which values of one sign keep it."""
    return 0.0 if series.low >= 0 else -np.inf, 0.0 if series.high <= 0 else np.inf
