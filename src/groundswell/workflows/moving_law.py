"""The law of a series at any time: steady noise, put back into that time's shape, scale, level and limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from groundswell.data.cycles import Cycle
from groundswell.data.future import place
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.offsets import shift_errors
from groundswell.marginal.tables import MAX_LOG, TabulatedLaw
from groundswell.smoothing.terms.profiles import Dial, Profile, chance_profile, scale_profile
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.course import Course
from groundswell.workflows.limits import Limits
from groundswell.workflows.seasons import Shape


@dataclass(frozen=True, eq=False)
class MovingLaw:
    """A time's *state* is a row: the level, and the figure of each of the `profiles`."""

    course: Course
    is_logged: bool
    limits: Limits
    scale: Profile
    shape: Shape
    chances: tuple[Profile, ...]
    """Of each of the limits' points but the last, given that the value is no earlier one."""

    @property
    def profiles(self) -> tuple[Profile, ...]:
        return self.scale, *self.shape.splits, *self.chances

    def states(self, times: Any = None, climate: float | None = None) -> Floats:
        """At parsed times or the series' own. A `climate` holds the trend and the drift at that position."""
        x = place(self.course.timeline, times) if climate is None else np.full(len(times), climate)
        return np.column_stack([self.course.level(times, x), *(one.at(times, x)[0] for one in self.profiles)])

    def spread(self) -> dict[str, float]:
        """How the scale moves: its highest over its lowest in each cycle, and its last over its first."""
        logs = {dial.cycle: part[0, dial.cells % len(part.T)] for dial, part in self.scale.parts.items()}
        return {
            cycle.name if cycle else "drift": float(np.exp(np.ptp(own) if cycle else own[-1] - own[0]))
            for cycle, own in logs.items()
        }

    def sums(self, noise: Floats, states: Floats) -> Floats:
        """On the scale of the trend, for a row of steady noise at each state."""
        return states[:, :1] + np.exp(states[:, 1:2]) * self.shape.bent(noise, states[:, 2:])

    def values(self, noise: Floats, states: Floats) -> Floats:
        sums = self.sums(noise, states)
        return np.exp(sums.clip(-MAX_LOG, MAX_LOG)) if self.is_logged else sums

    def noise(self, values: Floats, states: Floats) -> Floats:
        """The inverse of `values`."""
        sums = np.log(np.maximum(values, 1e-300)) if self.is_logged else values
        return self.shape.bent((sums - states[:, :1]) / np.exp(states[:, 1:2]), states[:, 2:], back=True)

    def shares(self, states: Floats) -> Floats:
        """The chance of each of the limits' points."""
        chances = np.column_stack([expit(states[:, 2 + len(self.shape.splits) :]), np.ones(len(states))])
        chances[:, 1:] *= np.cumprod(1 - chances[:, :-1], axis=1)
        return chances

    def quantiles(self, p: Floats, states: Floats, ppf: Callable[..., Floats], shares: Any = None) -> Floats:
        """A row for each state, and a column for each level. `ppf` is that of the steady noise."""
        shares = self.shares(states) if shares is None else shares
        before = np.cumsum(shares, axis=1) - shares
        which = np.sum(p[:, None] > before[:, None, 1:], axis=2)
        within = (p - np.take_along_axis(before, which, 1)) / (np.take_along_axis(shares, which, 1) + 1e-300)
        bulk, points = self.values(ppf(within.clip(1e-12, 1 - 1e-12)), states), self.limits.points[which]
        return np.where(np.isnan(points), self.limits.hold(bulk, bulk=True), points)


def fit_law(
    course: Course,
    is_logged: bool,
    limits: Limits,
    cycles: Sequence[Cycle],
    drifts: bool,
    values: Floats,
    noise: Floats,
) -> tuple[MovingLaw, Floats]:
    """The law of `values`, and the steady noise that it leaves of the residuals `noise`."""
    dials, own = (
        [Dial(course.timeline, cycle) for cycle in (*cycles, None)],
        (None, course.timeline.positions),
    )
    if limits.is_coarse:
        # Each count moves at random within its unit, so that rounding gives its law back.
        moves = np.random.default_rng(0).uniform(-0.5, 0.5, len(values))
        noise = noise + (np.log1p(moves / np.maximum(values, 1)) if is_logged else moves)
    scale = scale_profile(dials if drifts else dials[:-1], noise)
    noise = noise / np.exp(scale.at(*own)[0]) if scale.parts else noise
    # Only a cycle that moves the level or the scale is likely to move the shape.
    names = [term.name for term in course.curve.terms]
    shape = Shape.of(
        [one for one in dials if one.cycle and (one in scale.parts or one.cycle.name in names)], noise
    )
    if shape.splits:
        odds = np.column_stack([split.at(*own)[0] for split in shape.splits])
        noise = shape.bent(noise[:, None], odds, back=True)[:, 0]
    rows, chances = ~np.isnan(values), []
    for point in limits.points[:-1]:
        is_point = values < limits.points[-1] if np.isnan(point) else values == point
        chances.append(chance_profile(dials, rows, is_point))
        rows = rows & ~is_point
    return MovingLaw(course, is_logged, limits, scale, shape, tuple(chances)), noise


@dataclass(frozen=True, eq=False)
class Moment:
    """The law at one time, as a table with its errors."""

    law: MovingLaw
    noise: DensityEstimate
    time: Any
    state: Floats

    @cached_property
    def table(self) -> TabulatedLaw:
        return self._table(self.state)

    def _table(self, state: Floats) -> TabulatedLaw:
        law, limits, is_point = self.law, self.law.limits, ~np.isnan(self.law.limits.points)
        table = self.noise.table.mapped(lambda noise: law.sums(noise[None], state)[0])
        table = table.exponentiated(self.noise.sample.count) if law.is_logged else table
        table = table.at_least(limits.floor).mirrored.at_least(-limits.ceiling).mirrored
        return table.beside(limits.points[is_point], law.shares(state)[0, is_point])

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """Those of the noise, and what moving each part of the state by its own error does."""
        law, limits, x = self.law, self.law.limits, place(self.law.course.timeline, self.time)
        own = noise_errors(noise := law.noise(at[None], self.state)[0], cumulative)
        factor = (
            law.shares(self.state)[0] @ np.isnan(limits.points) * (limits.floor <= at) * (at < limits.ceiling)
        )
        factor = factor if cumulative else self.table.pdf(at) / (self.noise.table.pdf(noise) + 1e-300)
        sizes = np.append(law.course.error(x), np.sqrt([one.at(self.time, x)[1] for one in law.profiles]))
        rows = [own.noise * factor]
        for step in np.diag(sizes)[sizes > 0]:
            tables = self._table(self.state - step), self.table, self._table(self.state + step)
            rows.append(shift_errors(*(table.cdf(at) if cumulative else table.pdf(at) for table in tables)))
        return own._replace(noise=np.concatenate(rows), bias=own.bias * factor)
