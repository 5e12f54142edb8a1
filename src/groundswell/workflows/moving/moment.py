"""The law of a series at one time, as a table with its errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groundswell.data.future import place
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.offsets import shift_errors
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
        table = self.noise.table.mapped(lambda steady: law.sums(steady[None], state)[0])
        if law.is_logged:
            table = table.exponentiated(self.noise.sample.count)
        table = table.at_least(limits.floor).mirrored.at_least(-limits.ceiling).mirrored
        return table.beside(limits.points, state.shares[0, ~limits.is_bulk])

    @cached_property
    def _neighbours(self) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """For each figure of the state, the law with it one standard error lower, and higher."""
        course, state = self.law.course, self.state
        x = place(course.timeline, self.time)
        of_level = np.hypot(course.error(x), course.season_error(x[0]))
        errors = np.concatenate([of_level, *(profile.error(self.time, x) for profile in self.law.profiles)])

        def moved(step: Floats) -> TabulatedLaw:
            return self._table(replace(state, table=state.table + step))

        return [(moved(-step), moved(step)) for step in np.diag(errors)[errors > 0]]

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """Those of the noise, and what the error in each figure of the state does."""
        limits, steady = self.law.limits, self.law.steadied(at[None], self.state)[0]
        if cumulative:
            is_inside = (limits.floor <= at) & (at < limits.ceiling)
            factor = np.where(is_inside, self.state.shares[0, limits.is_bulk].sum(), 0.0)
        else:
            factor = self.table.pdf(at) / (self.noise.table.pdf(steady) + 1e-300)
        own = noise_errors(steady, cumulative)
        rows, curve = [own.noise * factor], TabulatedLaw.cdf if cumulative else TabulatedLaw.pdf
        for lower, higher in self._neighbours:
            rows.append(shift_errors(curve(lower, at), curve(self.table, at), curve(higher, at)))
        return own._replace(noise=np.concatenate(rows), bias=own.bias * factor)
