"""The law of a series at any time: steady noise, put back into that time's shape, scale, level and limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.offsets import shift_errors
from groundswell.marginal.tables import TabulatedLaw
from groundswell.smoothing.curves import FlatCurve
from groundswell.smoothing.terms.profiles import DRIFT, Dial, Profile, chance_profile, scale_profile
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.course import Course
from groundswell.workflows.limits import Limits
from groundswell.workflows.seasons import Shape, slots_at

# Short of overflow in an exponential.
_MOST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class MovingLaw:
    """A time's *state* is a row: the level, the log scale, the shape's log odds, and the points' log odds."""

    course: Course
    is_logged: bool
    limits: Limits
    dials: Sequence[Dial]
    scale: Profile
    shape: Shape
    chances: tuple[Profile, ...]
    """Of each point but the last, given that the value is no earlier one."""

    def states(self, times: Any = None, climate: float | None = None) -> Floats:
        """At parsed times or the series' own. A `climate` holds the trend and the drift at that position."""
        timeline, slots = self.course.timeline, dict(slots_at(self.dials, times))
        x = timeline.positions if times is None else timeline.locate(times)
        if climate is not None:
            x, slots[DRIFT] = np.array([climate]), self.dials[-1].bins_at(np.full(len(x), climate))
        level = self.course.trend(x) + self.course.cycles(times)
        return np.column_stack([level, *(profile.at(slots)[0] for profile in self.profiles)])

    @property
    def profiles(self) -> tuple[Profile, ...]:
        return self.scale, *self.shape.splits, *self.chances

    @property
    def drifts(self) -> bool:
        return self.course.curve.method != FlatCurve.method or any(
            DRIFT in one.parts for one in self.profiles
        )

    @property
    def moves(self) -> bool:
        return self.drifts or bool(self.cycles)

    @property
    def cycles(self) -> list[Dial]:
        """Those that any part of the law follows, shortest first."""
        names = {term.name for term in self.course.curve.terms}.union(*(one.parts for one in self.profiles))
        return [dial for dial in self.dials[:-1] if dial.name in names]

    def spread_factors(self) -> dict[str, float]:
        """How the scale moves: its highest over its lowest in each cycle, and its last over its first."""
        return {
            dial.name: float(np.exp(np.ptp(logs) if dial.cycle else logs[-1] - logs[0]))
            for dial in self.dials
            if dial.name in self.scale.parts and len(logs := self.scale.parts[dial.name][0, dial.slots()])
        }

    def values(self, noise: Floats, states: Floats) -> Floats:
        """The bulk's values, before any limits, for a row of steady noise at each state."""
        sums = states[:, :1] + np.exp(states[:, 1:2]) * self.shape.bent(noise, self._shape_odds(states))
        return np.exp(sums.clip(-_MOST_LOG, _MOST_LOG)) if self.is_logged else sums

    def noise(self, values: Floats, states: Floats) -> Floats:
        """The inverse of `values`."""
        sums = np.log(np.maximum(values, 1e-300)) if self.is_logged else values
        scaled = (sums - states[:, :1]) / np.exp(states[:, 1:2])
        return self.shape.bent(scaled, self._shape_odds(states), back=True)

    def _shape_odds(self, states: Floats) -> Floats:
        return states[:, 2 : 2 + len(self.shape.splits)]

    def shares(self, states: Floats) -> Floats:
        """The chance of each of the limits' points."""
        chances = np.column_stack([expit(states[:, 2 + len(self.shape.splits) :]), np.ones(len(states))])
        chances[:, 1:] *= np.cumprod(1 - chances[:, :-1], axis=1)
        return chances

    def quantiles(
        self, p: Floats, states: Floats, ppf: Callable[[Floats], Floats], shares: Any = None
    ) -> Floats:
        """A row for each state, and a column for each level. `ppf` is that of the steady noise."""
        shares = self.shares(states) if shares is None else shares
        totals = np.cumsum(shares, axis=1)
        point = sum((p > total[:, None] for total in totals.T[:-1]), np.zeros((len(states), len(p)), np.intp))
        before, own = (np.take_along_axis(table, point, 1) for table in (totals - shares, shares))
        bulk = self.values(ppf(np.clip((p - before) / (own + 1e-300), 0, 1)), states)
        return np.where(
            np.isnan(self.limits.points[point]), self.limits.hold(bulk), self.limits.points[point]
        )

    def beyond(self, at: Floats, states: Floats, table: TabulatedLaw, side: int = 1) -> Floats:
        """The chance of a value over `at`, or for a `side` of -1 under it, with a row for each state."""
        points, shares, noise = self.limits.points, self.shares(states), self.noise(at, states)
        bulk = table.sf(noise) if side > 0 else table.cdf(noise, strictly=True)
        low, high = sorted((side * self.limits.floor, side * self.limits.ceiling))
        bulk = np.where(side * at < low, 1.0, bulk * (side * at < high))
        masses = (shares[:, [place]] * (side * at < side * point) for place, point in enumerate(points))
        return sum(masses, (shares @ np.isnan(points))[:, None] * bulk)


def fit_law(
    course: Course,
    is_logged: bool,
    limits: Limits,
    dials: Sequence[Dial],
    values: Floats,
    residuals: Floats,
    *,
    drifts: bool,
) -> tuple[MovingLaw, Floats]:
    """The law, and the steady noise that it leaves. `values` are in the caller's units."""
    noise = residuals
    if (spread := limits.spread(values)) is not values:
        noise = noise + (np.log(np.abs(spread / np.maximum(values, 1))) if is_logged else spread - values)
    scale = scale_profile(dials if drifts else dials[:-1], noise)
    if scale.parts:
        noise = noise / np.exp(scale.at(slots_at(dials))[0])
    # Only a cycle that moves the level or the scale is likely to move the shape.
    shown = {*scale.parts, *(term.name for term in course.curve.terms)}
    shape = Shape.of([dial for dial in dials[:-1] if dial.name in shown], noise)
    if shape.splits:
        slots = slots_at(dials)
        odds = np.column_stack([split.at(slots)[0] for split in shape.splits])
        noise = shape.bent(noise[:, None], odds, back=True)[:, 0]
    among, chances = ~np.isnan(values), []
    for point in limits.points[:-1]:
        is_point = values < limits.points[-1] if np.isnan(point) else values == point
        chances.append(chance_profile(dials, among, is_point))
        among = among & ~is_point
    return MovingLaw(course, is_logged, limits, dials, scale, shape, tuple(chances)), noise


@dataclass(frozen=True, eq=False)
class Moment:
    """The law at one time, as a table with its errors."""

    law: MovingLaw
    noise: DensityEstimate
    time: Any

    @cached_property
    def state(self) -> Floats:
        return self.law.states(self.time)

    @cached_property
    def table(self) -> TabulatedLaw:
        return self._table(self.state)

    def _table(self, state: Floats) -> TabulatedLaw:
        law, limits, shares = self.law, self.law.limits, self.law.shares(state)[0]
        scale, odds = np.exp(state[0, 1]), law._shape_odds(state)
        table = self.noise.table.mapped(
            lambda noise: state[0, 0] + scale * law.shape.bent(noise[None], odds)[0]
        )
        table = table.exponentiated(self.noise.sample.count) if law.is_logged else table
        table = table.at_least(limits.floor).mirrored.at_least(-limits.ceiling).mirrored
        is_point = ~np.isnan(limits.points)
        return table.beside(limits.points[is_point], shares[is_point])

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """Those of the noise, and what moving each part of the state by its own error does."""
        law, state, slots = self.law, self.state, slots_at(self.law.dials, self.time)
        noise, factor = law.noise(at[None], state)[0], law.shares(state)[0] @ np.isnan(law.limits.points)
        factor = factor * ((law.limits.floor <= at) & (at < law.limits.ceiling))
        if not cumulative:
            factor = self.table.pdf(at) / (self.noise.table.pdf(noise) + 1e-300)
        own = noise_errors(noise, cumulative)
        sizes = [law.course.error(law.course.timeline.locate(self.time))[0]]
        sizes += [np.sqrt(profile.at(slots)[1, 0]) for profile in law.profiles]
        rows = [own.noise * factor]
        for step in np.diag(sizes)[np.flatnonzero(sizes)]:
            tables = self._table(state - step), self.table, self._table(state + step)
            rows.append(shift_errors(*(table.cdf(at) if cumulative else table.pdf(at) for table in tables)))
        return own._replace(noise=np.concatenate(rows), bias=own.bias * factor)
