"""Return levels: the law of a year's extreme.

A level's *score* is minus the log of how many of a year's values should pass it. Were the values independent
and their law right, the score of a year's extreme would be standard Gumbel. It is taken to be GEV instead,
with a prior about what simulated years of the noise give, and learnt from the observed extremes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from groundswell.data.future import MOST_STEPS
from groundswell.data.timeline import YEAR
from groundswell.marginal.estimates import DensityEstimate
from groundswell.models.simulation import BURN_IN
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving_law import MovingLaw

# The scales of Student priors for the GEV's location, log scale and shape: how far a model's tail may be out.
_PRIOR_SCALES, _PRIOR_FREEDOM = np.array([0.2, 0.12, 0.06]), 4
_PRIOR_DRAWS, _DRAWS, _SIMULATED_VALUES, _CLIMATES, _MOST_TIMES = 10_000, 400, 400_000, 12, 400
_LEVELS = expit(np.linspace(-7, 23, 61))
_MOST_SCORE, MOST_YEARS = 40.0, 10_000


@dataclass(frozen=True, eq=False)
class Extremes:
    law: MovingLaw
    noise: DensityEstimate
    values: Floats
    side: int
    """1 for each year's highest value, and -1 for its lowest."""
    climate: float | None
    """The position in the record at which the trend is held, or None for all of it."""

    @cached_property
    def _year(self) -> Any:
        """The times of one year."""
        timeline = self.law.course.timeline
        if timeline.unit is None:
            raise InputError("A return level is for a year, and the series has no dates or years: pass time.")
        year = YEAR / timeline.unit
        if not 0.99 < year / timeline.step < MOST_STEPS or timeline.span < year:
            raise InputError(
                f"A return level needs over a year of data, with 1 to {MOST_STEPS:,} steps in each."
            )
        return timeline.within("year")

    def _rates(self, at: Floats, states: Floats) -> Floats:
        return -np.log1p(-np.minimum(self.law.beyond(at, states, self.noise.table, self.side), 1 - 1e-12))

    @cached_property
    def _annual(self) -> tuple[Floats, Floats, Any]:
        """Each year's extreme, how many of that year's observed values should pass it, and their count."""
        timeline, rows = self.law.course.timeline, np.flatnonzero(~np.isnan(self.values))
        years = np.unique(
            (timeline.axis[rows] + timeline.step / 2) * timeline.unit // YEAR, return_inverse=True
        )[1]
        extremes = self.side * np.maximum.reduceat(
            self.side * self.values[rows], np.flatnonzero(np.diff(years, prepend=-1))
        )
        rates = np.bincount(years, self._rates(extremes[years, None], self.law.states()[rows])[:, 0])
        return extremes, rates, np.bincount(years)

    @cached_property
    def _posterior(self) -> Floats:
        """Equally likely draws of the GEV's location, scale and shape, each as a column."""
        rng, model, steps = np.random.default_rng(0), self.noise.fit, len(self._year)
        assert model is not None
        years = min(_SIMULATED_VALUES // steps, _PRIOR_DRAWS)
        path = (
            self.side
            * model.simulate(model.draw("residuals", (1, BURN_IN + years * steps), rng))[0, BURN_IN:]
        )
        ranks = np.searchsorted(np.sort(path), path.reshape(years, steps).max(axis=1))
        simulated = -np.log(-steps * np.log((ranks + 0.5) / len(path)))
        spread = simulated.std() * np.sqrt(6) / np.pi
        shift, stretch, shape = _PRIOR_SCALES[:, None] * rng.standard_t(_PRIOR_FREEDOM, (3, _PRIOR_DRAWS))
        draws = np.array(
            [simulated.mean() + spread * (shift - np.euler_gamma), spread * np.exp(stretch), shape]
        )
        extremes, rates, _ = self._annual
        # An extreme that lies on a point mass, as a dry day does, tells nothing of the tail.
        scores = -np.log(rates[(rates > 0) & ~np.isin(extremes, self.law.limits.points)])
        gumbel = _reduced(scores, draws[:, :, None])
        likelihoods = -np.sum(
            (1 + shape[:, None]) * gumbel + np.exp(-gumbel) + np.log(draws[1])[:, None], axis=1
        )
        # No extreme can lie past the end of its law.
        likelihoods[np.abs(gumbel).max(axis=1, initial=0) >= _MOST_SCORE] = -1e300
        return draws[
            :, np.searchsorted(np.cumsum(softmax(likelihoods)), (np.arange(_DRAWS) + 0.5) / _DRAWS), None
        ]

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        """Ever more extreme levels, and a row of their scores for the climate, or for each of the record's."""
        law, table, side = self.law, self.noise.table, self.side
        count = _CLIMATES if law.drifts else 1
        climates = (np.arange(count) + 0.5) / count if self.climate is None else [self.climate]
        times = self._year[np.sort(np.random.default_rng(0).permutation(len(self._year))[:_MOST_TIMES])]
        years = [law.states(times, one) for one in climates]
        noise = side * -(table.mirrored if side > 0 else table).ppf(1 - _LEVELS)
        reached = np.array([np.max(side * law.values(noise[None], states), axis=0) for states in years])
        levels = side * np.unique([reached.min(axis=0), reached.max(axis=0)])
        rates = np.array([self._rates(levels[None], states).mean(axis=0) for states in years]) * len(
            self._year
        )
        return levels, -np.log(np.maximum(rates, np.exp(-_MOST_SCORE)))

    def levels(self, years: Floats, level: float) -> Floats:
        """Three rows: the estimates for these return periods, and the ends of their intervals."""
        law, (levels, scores) = self.law, self._curves
        chances = np.mean([-np.expm1(-np.exp(-_reduced(row, self._posterior))) for row in scores], axis=0)
        draws = np.array([np.interp(np.log(years), -np.log(row + 1e-300), levels) for row in chances])
        if self.climate is not None:
            shifts = law.course.error(np.array([self.climate])) * np.random.default_rng(0).standard_normal(
                (_DRAWS, 1)
            )
            draws = draws * np.exp(shifts) if law.is_logged else draws + shifts
        ends = np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0)
        return law.limits.widest.hold(ends)

    def observed(self) -> Floats:
        """The extremes of the years with most of their values, the most extreme first. They move to the climate."""
        extremes, rates, counts = self._annual
        if self.climate is not None:
            levels, (scores,) = self._curves
            extremes = self.law.limits.widest.hold(np.interp(-np.log(rates + 1e-300), scores, levels))
        return -self.side * np.sort(-self.side * extremes[counts > 0.75 * np.median(counts)])


def _reduced(scores: Floats, parameters: Floats) -> Floats:
    """The standard Gumbel values that GEV values amount to."""
    location, scale, shape = parameters
    with np.errstate(divide="ignore"):
        return np.clip(
            np.log1p(np.maximum(shape * (scores - location) / scale, -1)) / shape, -_MOST_SCORE, _MOST_SCORE
        )
