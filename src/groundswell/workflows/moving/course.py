"""The mean of a series at any time: its trend, cycles and regressors' effects, carried on past the end."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from groundswell.data.timeline import Timeline
from groundswell.models.correlation import sample_autocorrelation
from groundswell.smoothing.bands import season_edges
from groundswell.smoothing.curves import Curve, FlatCurve
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

_ONE_ERROR = 2 * float(ndtr(1)) - 1


class _Zero(FlatCurve):
    terms = ()

    def at(self, x: Floats, derivative: int = 0) -> Floats:
        return np.zeros(len(x))

    error = at


class _Slope(NamedTuple):
    """The trend's slope as an Ornstein-Uhlenbeck process, learnt from the record."""

    last: float
    last_error: float
    mean: float
    variance: float
    memory: float
    """The time in which it changes by its own standard deviation."""


@dataclass(frozen=True, eq=False)
class Course:
    """Past the end, the slope wanders as it did in the record, and so forgets its last value.

    Its methods take positions `x`, which are 0 at the first time and 1 at the last.
    """

    curve: Curve
    timeline: Timeline
    residuals: Floats
    effects: Floats | None
    """Of any regressors, on each row. NaN where one is missing."""

    def at_zero(self, values: Floats) -> "Course":
        """For values whose mean is left to the model of their noise."""
        return replace(self, curve=_Zero(self.curve.problem, self.curve.kernel), residuals=values)

    def level(self, times: Any, x: Floats) -> Floats:
        """The trend at `x`, plus the cycles and effects at parsed times, or None for the series' own."""
        level = self.curve.at(np.minimum(x, 1))
        if x.max() > 1:
            level = level + self._rise(np.maximum(x - 1, 0))
        for term in self.curve.terms:
            level = level + term.combined(term.columns(times))
        if self.effects is None:
            return level
        return level + (self.effects if times is None else self.expected_effects(x)[0])

    @cached_property
    def _slope(self) -> _Slope:
        x = self.curve.grid()
        slopes, errors = self.curve.at(x, 1), self.curve.error(x, 1)
        unseen = float(np.mean(errors**2))
        variance = slopes.var() + unseen
        # What the curve misses of the slope changes within a window.
        bending = np.mean(np.gradient(slopes, x) ** 2) + unseen / self.curve.bandwidth**2
        memory = np.sqrt(variance / bending) if variance and bending else 1.0
        return _Slope(slopes[-1], errors[-1], slopes.mean(), variance, memory)

    def _rise(self, ahead: Floats) -> Floats:
        slope = self._slope
        return slope.mean * ahead - (slope.last - slope.mean) * slope.memory * np.expm1(-ahead / slope.memory)

    def error(self, x: Floats, known: Floats | float = 0.0) -> Floats:
        """The trend's standard error, less the share of it that the latest values make `known`."""
        present = self.curve.error(np.minimum(x, 1)) * (1 - known)
        if x.max() <= 1:
            return present
        slope = self._slope
        elapsed = np.maximum(x - 1, 0) / slope.memory
        forgotten = -np.expm1(-elapsed)
        carried = present + slope.last_error * slope.memory * forgotten
        # The variance of an Ornstein-Uhlenbeck process's integral, given its start.
        wandering = slope.variance * slope.memory**2 * np.abs(2 * (elapsed - forgotten) - forgotten**2)
        return np.sqrt(carried**2 + wandering)

    @cached_property
    def season_errors(self) -> Floats:
        """The cycles' standard error on each row."""
        nothing = np.broadcast_to(0.0, len(self.residuals))
        return (
            season_edges(self.curve, nothing, self.residuals, _ONE_ERROR).high
            if self.curve.terms
            else nothing
        )

    def season_error(self, x: float) -> float:
        """Its root mean square over the longest turn about the position `x`."""
        if not self.curve.terms:
            return 0.0
        turn = 1 / min(term.turns()[-1] for term in self.curve.terms)
        distances = np.abs(self.timeline.positions - min(x, 1.0))
        return float(np.sqrt(np.mean(self.season_errors[distances <= distances.min() + turn] ** 2)))

    def expected_effects(self, x: Floats) -> tuple[Floats, Floats]:
        """Their mean and standard deviation. Where unknown, they fade from the last known as an AR(1)."""
        if self.effects is None:
            return np.zeros(len(x)), np.zeros(len(x))
        rows, kept = self._last_known(x)
        return kept * self.effects[rows], np.nanstd(self.effects) * np.sqrt(1 - kept**2)

    def effect_error(self, x: Floats) -> Floats:
        """What the errors of the coefficients add to that of the expected effects."""
        if self.effects is None:
            return np.zeros(len(x))
        rows, kept = self._last_known(x)
        return kept * self.curve.problem.effect_errors(rows)

    def _last_known(self, x: Floats) -> tuple[Indices, Floats]:
        """The latest rows that have all the regressors, and the share of their effects that is left."""
        assert self.effects is not None
        rows, step = np.flatnonzero(~np.isnan(self.effects)), self.timeline.step / self.timeline.span
        positions = self.timeline.positions[rows]
        latest = np.maximum(np.searchsorted(positions, x + step / 2) - 1, 0)
        memory = max(sample_autocorrelation(self.effects, 1)[1], 0.0)
        return rows[latest], memory ** np.rint(np.abs(x - positions[latest]) / step)
