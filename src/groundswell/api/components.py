"""The parts that a trend splits a series into."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.api.curve_views import CurveView
from groundswell.api.results import Band, Result
from groundswell.data.future import following
from groundswell.data.observations import ROUNDING, Observations
from groundswell.data.timeline import Timeline
from groundswell.smoothing.bands import season_edges
from groundswell.smoothing.curves import Curve
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.drift import DriftingCycle
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_probability
from groundswell.support.lazy import cached_property

# Residuals within this many roundings of the data are arithmetic, not noise.
_ROUNDINGS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Components(Result):
    """The part of `Trend` that has an entry for each row."""

    _observations: Observations
    _curve: Curve

    @property
    def _timeline(self) -> Timeline:
        return self._observations.timeline

    @property
    def _view(self) -> CurveView:
        return CurveView(self._observations, self._curve)

    @cached_property
    def _terms(self) -> tuple[CycleTerm, ...]:
        return self._curve.terms

    @cached_property
    def _effects(self) -> Floats:
        problem = self._curve.problem
        return problem.total_effect() if problem.regressors else np.zeros(self._timeline.length)

    def _season_at(self, times: Any) -> Floats:
        nothing = np.broadcast_to(0.0, self._timeline.length if times is None else len(times))
        return sum((term.combined(term.columns(times)) for term in self._terms), nothing)

    @cached_property
    def _trend(self) -> Floats:
        is_complete = self._observations.count == self._timeline.length
        return self._curve.fitted() if is_complete else self._curve.at(self._timeline.positions)

    @cached_property
    def _season(self) -> Floats:
        return self._season_at(None)

    @cached_property
    def _residuals(self) -> Floats:
        left = self._observations.values - self._trend - self._season
        return left - self._effects if self._curve.problem.regressors else left

    @property
    def values(self) -> Any:
        """The trend at each of the caller's rows, those with a missing value too."""
        return self._observations.restore(self._trend, "trend")

    @property
    def seasonal(self) -> Any:
        """The sum of the cycles, which is zero where there are none."""
        return self._observations.restore(self._season, "seasonal")

    def seasonal_band(self, level: float = 0.95) -> Band:
        """A pointwise error band for `seasonal`."""
        edges = season_edges(self._curve, self._season, self._residuals, check_probability("level", level))
        return self._view.at_own_rows(edges, level, False, "asymptotic")

    @property
    def effects(self) -> Any:
        """What the regressors add as they depart from their own means and cycles."""
        return self._observations.restore(self._effects, "effects")

    @property
    def residuals(self) -> Any:
        """The series less its trend, its cycles and the regressors' effects."""
        return self._observations.restore(self._residuals, "residuals")

    @property
    def next_level(self) -> float:
        """The last value of the trend, plus the cycles one step after the last time."""
        return float(self._trend[-1] + self._season_at(following(self._timeline, 1))[0])

    @property
    def periods(self) -> tuple[str, ...]:
        """The names of the cycles in `seasonal`, such as ("day", "week")."""
        return tuple(term.name for term in self._terms)

    @property
    def drifting(self) -> tuple[str, ...]:
        """Those of the `periods` whose size or shape changes over the record."""
        return tuple(term.name for term in self._terms if isinstance(term, DriftingCycle))

    @property
    def has_noise(self) -> bool:
        """False where the trend passes through every value, so that there is no `noise` to model."""
        size = max(abs(self._observations.low), abs(self._observations.high))
        return bool(np.nanmax(self._residuals) - np.nanmin(self._residuals) > _ROUNDINGS * ROUNDING * size)

    def plot_cycles(self, ax: Any = None) -> Any:
        """The first and the last turn of a cycle, in their 95% bands, which shows any drift."""
        from groundswell.presentation.plots.canvas import legible_cycle
        from groundswell.presentation.plots.trend import draw_first_and_last_turn

        if not self._terms:
            raise InputError("The series has no cycle to draw: give one with period=.")
        term = self._terms[legible_cycle([term.turns() for term in self._terms])]
        edges = season_edges(self._curve, self._season, self._residuals, 0.95)
        return draw_first_and_last_turn(ax, term.turns(), edges, term.name)
