"""The law of a series at one time, as a table with its errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groundswell.data.future import place
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving.law import MovingLaw, States


@dataclass(frozen=True, eq=False)
class Moment:
    law: MovingLaw
    noise: DensityEstimate
    time: Any
    """One parsed time."""
    state: States

    @cached_property
    def table(self) -> TabulatedLaw:
        return self._table(self.state)

    def _table(self, state: States) -> TabulatedLaw:
        law, limits = self.law, self.law.limits
        if not limits.is_bulk.any():
            # The noise has no part in such a law, and may be nothing but rounding.
            return TabulatedLaw.of(limits.points[[0, -1]], np.ones(2)).beside(limits.points, state.shares[0])
        table = self.noise.table.mapped(lambda steady: law.sums(steady[None], state)[0])
        if law.is_logged:
            table = table.exponentiated(self.noise.sample.count)
        table = table.at_least(limits.floor).mirrored.at_least(-limits.ceiling).mirrored
        return table.beside(limits.points, state.shares[0, ~limits.is_bulk])

    @cached_property
    def _state_errors(self) -> Floats:
        course = self.law.course
        x = place(course.timeline, self.time)
        of_level = np.hypot(np.hypot(course.error(x), course.effect_error(x)), course.season_error(x[0]))
        return np.concatenate([of_level, *(profile.error(self.time, x) for profile in self.law.profiles)])

    def neighbours(self, multiple: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """For each figure of the state."""

        def moved(step: Floats) -> TabulatedLaw:
            return self._table(replace(self.state, table=self.state.table + step))

        steps = np.diag(multiple * self._state_errors)[self._state_errors > 0]
        return [(moved(-step), moved(step)) for step in steps]

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        limits, steady = self.law.limits, self.law.steadied(at[None], self.state)[0]
        if cumulative:
            is_inside = (limits.floor <= at) & (at < limits.ceiling)
            factor = np.where(is_inside, self.state.shares[0, limits.is_bulk].sum(), 0.0)
        else:
            factor = self.table.pdf(at) / (self.noise.table.pdf(steady) + 1e-300)
        own = noise_errors(steady, cumulative)
        return own._replace(noise=own.noise * factor, bias=own.bias * factor)
