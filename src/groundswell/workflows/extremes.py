"""Return levels: the law of a year's extreme.

A level's *score* is minus the log of how many of a year's values should pass it. Were the values independent
and their law right, the score of a year's extreme would be standard Gumbel. It is taken to be GEV instead,
learnt from the observed extremes: the location takes up clustering, and the scale and shape a misfit tail.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from groundswell.data.future import MOST_STEPS, following
from groundswell.data.timeline import YEAR
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving_law import MovingLaw

MOST_YEARS = 10_000
# The log scale and the shape have Student priors about Gumbel's, with these scales and degrees of freedom.
_PRIOR_SCALES, _PRIOR_FREEDOM = np.array([[0.2], [0.1]]), 4
_PRIOR_DRAWS, _DRAWS, _CLIMATES, _MOST_TIMES, _MOST_SCORE = 20_000, 500, 12, 400, 40.0
_TAIL_SHARES = expit(np.linspace(7, -23, 61))


@dataclass(frozen=True, eq=False)
class Extremes:
    law: MovingLaw
    noise: TabulatedLaw
    values: Floats
    side: int
    """1 for each year's highest value, and -1 for its lowest."""
    climate: float | None
    """The position in the record at which the trend is held, or None for all of it."""

    def _rates(self, at: Floats, states: Floats) -> Floats:
        """Minus the log of the chance that a value does not pass `at`, with a row for each state."""
        law, side, shares = self.law, self.side, self.law.shares(states)
        bulk = (self.noise.sf if side > 0 else self.noise.cdf)(law.noise(at, states))
        passed = [bulk if np.isnan(point) else side * at < side * point for point in law.limits.points]
        return -np.log1p(-np.minimum(sum(map(np.multiply, shares.T[:, :, None], passed)), 1 - 1e-12))

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        """Ever more extreme levels, and a row of their scores for the climate, or for each of the record's."""
        law, side, timeline = self.law, self.side, self.law.course.timeline
        year = YEAR / (timeline.unit or np.nan)
        if not (0.99 < year / timeline.step < MOST_STEPS and timeline.span >= 2 * year):
            raise InputError(f"Return levels need two years of dates, with 1 to {MOST_STEPS:,} a year.")
        times = following(timeline, "year")
        some = times[np.random.default_rng(0).permutation(len(times))[:_MOST_TIMES]]
        climates = (np.arange(_CLIMATES) + 0.5) / _CLIMATES if self.climate is None else [self.climate]
        years = [law.states(some, climate) for climate in climates]
        noise = -side * (self.noise.mirrored if side > 0 else self.noise).ppf(_TAIL_SHARES)
        reached = np.array([np.max(side * law.values(noise[None], states), axis=0) for states in years])
        levels = side * np.unique([reached.min(axis=0), reached.max(axis=0)])
        rates = [len(times) * self._rates(levels[None], states).mean(axis=0) for states in years]
        return levels, -np.log(np.maximum(rates, np.exp(-_MOST_SCORE)))

    @cached_property
    def _annual(self) -> tuple[Floats, Floats, Any]:
        """Each year's extreme, its score among that year's observed values, and how many those are."""
        timeline, rows = self.law.course.timeline, np.flatnonzero(~np.isnan(self.values))
        years = timeline.time.year if timeline.has_dates else timeline.axis * timeline.unit / YEAR // 1
        _, starts, owners, counts = np.unique(np.asarray(years)[rows], True, True, True)
        extremes = self.side * np.maximum.reduceat(self.side * self.values[rows], starts)
        rates = np.bincount(owners, self._rates(extremes[owners, None], self.law.states()[rows])[:, 0])
        return extremes, -np.log(np.maximum(rates, np.exp(-_MOST_SCORE))), counts

    def _posterior(self, rng: np.random.Generator) -> Floats:
        """Equally likely draws of the GEV's location, scale and shape. The location has a flat prior."""
        extremes, scores, _ = self._annual
        # An extreme that lies on a point mass, as a dry day does, tells nothing of the tail.
        scores = scores[(scores < _MOST_SCORE) & ~np.isin(extremes, self.law.limits.points)]
        location = rng.uniform(-3, 2, _PRIOR_DRAWS) + (np.median(scores) if len(scores) else 0.0)
        log_scale, shape = _PRIOR_SCALES * rng.standard_t(_PRIOR_FREEDOM, (2, _PRIOR_DRAWS))
        shape = shape.clip(-0.5, 0.5)
        gumbel = _reduced(scores, draws := np.array([location, np.exp(log_scale), shape])[:, :, None])
        likelihoods = -np.sum((1 + draws[2]) * gumbel + np.exp(-gumbel), axis=1) - len(scores) * log_scale
        return rng.choice(draws, _DRAWS, p=softmax(likelihoods), axis=1)

    def levels(self, years: Floats, level: float) -> Floats:
        """Three rows: the estimates for these return periods, and the ends of their intervals."""
        law, (levels, scores), rng = self.law, self._curves, np.random.default_rng(0)
        chances = -np.expm1(-np.exp(-_reduced(scores[:, None], self._posterior(rng)))).mean(axis=0)
        draws = np.array([np.interp(np.log(years), -np.log(row), levels) for row in chances])
        if self.climate is not None:
            shifts = law.course.error(np.array([self.climate])) * rng.standard_normal((_DRAWS, 1))
            draws = draws * np.exp(shifts) if law.is_logged else draws + shifts
        return law.limits.hold(np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0))

    def observed(self) -> Floats:
        """The extremes of the nearly complete years, moved to any `climate`, with the most extreme first."""
        (extremes, scores, counts), (levels, curves) = self._annual, self._curves
        moved = (
            extremes if self.climate is None else self.law.limits.hold(np.interp(scores, curves[0], levels))
        )
        return -self.side * np.sort(-self.side * moved[counts > 0.75 * np.median(counts)])


def _reduced(scores: Floats, parameters: Floats) -> Floats:
    """The standard Gumbel values that GEV values amount to."""
    location, scale, shape = parameters
    logs = np.log(np.maximum(1 + shape * (scores - location) / scale, 1e-300))
    return np.clip(logs / shape, -_MOST_SCORE, _MOST_SCORE)
