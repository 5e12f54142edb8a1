"""The law of a series at any time: steady noise, put back into that time's shape, scale, level and limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from groundswell.data.cycles import Cycle
from groundswell.data.future import place
from groundswell.marginal.tables import MAX_LOG
from groundswell.smoothing.terms.profiles import Dial, Profile, chance_profile, scale_profile
from groundswell.support.arrays import inner_shares
from groundswell.support.compiled import Floats
from groundswell.workflows.moving.course import Course
from groundswell.workflows.moving.limits import Limits
from groundswell.workflows.moving.shapes import Shape

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class States:
    """All that differs from one time to another. Each member has a row for each time."""

    table: Floats
    """The level, and the figure of each of the law's profiles."""
    splits: int

    def __getitem__(self, rows: Any) -> "States":
        return replace(self, table=self.table[rows])

    @property
    def level(self) -> Floats:
        return self.table[:, :1]

    @property
    def scale(self) -> Floats:
        return np.exp(self.table[:, 1:2])

    @property
    def shape_odds(self) -> Floats:
        return self.table[:, 2 : 2 + self.splits]

    @property
    def shares(self) -> Floats:
        """The chance of each of the limits' outcomes."""
        shares = np.column_stack([expit(self.table[:, 2 + self.splits :]), np.ones(len(self.table))])
        shares[:, 1:] *= np.cumprod(1 - shares[:, :-1], axis=1)
        return shares


@dataclass(frozen=True, eq=False)
class MovingLaw:
    """In the bulk, a value or its log is level + scale × shape(steady noise)."""

    course: Course
    scale: Profile
    limits: Limits
    shape: Shape
    is_logged: bool = False
    chances: tuple[Profile, ...] = ()
    """Of each of the limits' outcomes but the last, given that the value is no earlier one."""

    @property
    def profiles(self) -> tuple[Profile, ...]:
        return self.scale, *self.shape.splits, *self.chances

    @property
    def has_moving_noise(self) -> bool:
        return any(profile.parts for profile in self.profiles)

    @property
    def moves(self) -> bool:
        course = self.course
        has_terms = bool(course.curve.terms) or course.effects is not None
        return has_terms or course.curve.method != "constant" or self.has_moving_noise

    def states(self, times: Any = None, climate: float | None = None) -> States:
        """At parsed times or the series' own. A `climate` holds the trend and the drift at that position."""
        x = place(self.course.timeline, times) if climate is None else np.full(len(times), climate)
        columns = [self.course.level(times, x), *(profile.at(times, x) for profile in self.profiles)]
        return States(np.column_stack(columns), len(self.shape.splits))

    def spread(self) -> dict[str, float]:
        """How the scale moves: its highest over its lowest in each cycle, and its last over its first."""
        factors = {}
        for dial, part in self.scale.parts.items():
            logs = part.values[dial.own_bins]
            name, change = (dial.cycle.name, np.ptp(logs)) if dial.cycle else ("drift", logs[-1] - logs[0])
            factors[name] = float(np.exp(change))
        return factors

    def sums(self, steady: Floats, states: States) -> Floats:
        """On the scale of the trend, for a row of steady noise at each state."""
        return states.level + states.scale * self.shape.seasonal(steady, states.shape_odds)

    def values(self, steady: Floats, states: States) -> Floats:
        sums = self.sums(steady, states)
        return np.exp(sums.clip(-MAX_LOG, MAX_LOG)) if self.is_logged else sums

    def steadied(self, values: Floats, states: States) -> Floats:
        """The inverse of `values`."""
        sums = np.log(np.maximum(values, _TINY)) if self.is_logged else values
        return self.shape.steadied((sums - states.level) / states.scale, states.shape_odds)

    def quantiles(
        self, p: Floats, states: States, steady_ppf: Callable[[Floats], Floats], shares: Floats | None = None
    ) -> Floats:
        """A row for each state, and a column for each level. `shares` overrule those of the states."""
        if not self.chances:
            levels = np.broadcast_to(p, (len(states.table), len(p)))
            return self.limits.hold_in_bulk(self.values(steady_ppf(levels), states))
        shares = states.shares if shares is None else shares
        before = np.cumsum(shares, axis=1) - shares
        outcome = np.sum(p[:, None] > before[:, None, 1:], axis=2)
        start, width = (np.take_along_axis(table, outcome, axis=1) for table in (before, shares))
        within = inner_shares((p - start) / (width + _TINY))
        bulk = self.limits.hold_in_bulk(self.values(steady_ppf(within), states))
        return np.where(self.limits.is_bulk[outcome], bulk, self.limits.outcomes[outcome])


def fit_law(
    values: Floats, course: Course, limits: Limits, cycles: Sequence[Cycle], *, is_logged: bool, drifts: bool
) -> tuple[MovingLaw, Floats]:
    """The law of `values`, and the steady noise that it leaves of the course's residuals."""
    timeline, noise = course.timeline, course.residuals
    seasons, drift = [Dial(timeline, cycle) for cycle in cycles], Dial(timeline, None)
    if limits.is_coarse:
        # Each count moves at random within its unit, so that rounding gives its law back.
        moves = np.random.default_rng(0).uniform(-0.5, 0.5, len(values))
        noise = noise + (np.log1p(moves / np.maximum(values, 1)) if is_logged else moves)
    # Where every value is a point mass, their chances are the whole law.
    scale = scale_profile([*seasons, *[drift] * drifts] if limits.is_bulk.any() else [], noise)
    if scale.parts:
        noise = noise / np.exp(scale.at(None, timeline.positions))
    # Only a cycle that moves the level or the scale is likely to move the shape.
    in_level = {term.name for term in course.curve.terms}
    pairs = zip(seasons, cycles, strict=True)
    shape = Shape.of([dial for dial, cycle in pairs if dial in scale.parts or cycle.name in in_level], noise)
    if shape.splits:
        odds = np.column_stack([split.at(None, timeline.positions) for split in shape.splits])
        noise = shape.steadied(noise[:, None], odds)[:, 0]
    rows, chances = ~np.isnan(values), []
    for is_hit in limits.hits(values).T[:-1]:
        chances.append(chance_profile([*seasons, drift], rows, is_hit))
        rows = rows & ~is_hit
    return MovingLaw(course, scale, limits, shape, is_logged, tuple(chances)), noise
