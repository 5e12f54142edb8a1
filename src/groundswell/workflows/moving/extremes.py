"""Return levels: the law of a year's extreme, from two models that are taken as equally likely.

The first leans on the series' law. A level's *score* is minus the log of how many of a year's values should
pass it. Were the values independent and their law right, the score of a year's extreme would be standard
Gumbel. It is taken to be GEV: the location takes up clustering, and the scale and shape a slightly wrong
tail. The second is for a tail that is more wrong than that, and takes the extremes themselves to be GEV.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from groundswell.data.future import MOST_STEPS, following
from groundswell.data.timeline import YEAR
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving import gev
from groundswell.workflows.moving.law import MovingLaw, States

MOST_YEARS = 10_000
_OF_SCORES, _OF_EXTREMES = gev.Prior(shape=0.05, log_scale=0.1), gev.Prior(shape=0.2)
# Fewer years than this cannot fix three parameters without the law.
_LEAST_YEARS = 10
# No smooth law fits extremes of which more than this share are alike.
_MOST_TIED = 0.25
# The record is taken as so many climates, and a year as at most so many of its times.
_CLIMATES, _MOST_TIMES = 12, 400
# Scores are tabulated where the noise leaves these shares beyond it.
_TAIL_SHARES = expit(np.linspace(7, -23, 61))
_MOST_SCORE = 40.0
# A year counts as complete if it has this share of the usual count of values.
_NEARLY_COMPLETE = 0.75


class _Scores(NamedTuple):
    levels: Floats
    """Ever more extreme."""
    by_climate: Floats
    """A row of their scores for each climate."""


class _Years(NamedTuple):
    extremes: Floats
    scores: Floats
    """Each among its own year's observed values."""
    counts: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Extremes:
    law: MovingLaw
    noise: TabulatedLaw
    values: Floats
    side: int
    """1 for each year's highest value, and -1 for its lowest."""
    climate: float | None
    """The position in the record at which the trend is held, or None for all of it."""

    @property
    def _year(self) -> float:
        """In units of the time axis, or NaN where they are unknown."""
        return YEAR / (self.law.course.timeline.unit or np.nan)

    def __post_init__(self) -> None:
        timeline, year = self.law.course.timeline, self._year
        if not (0.99 < year / timeline.step < MOST_STEPS and timeline.span >= 2 * year):
            raise InputError(
                f"Return levels need dates or years that span two years, with 1 to {MOST_STEPS:,} values in "
                "each: give `time`, or take the extreme of each day first."
            )
        if self.law.course.effects is not None:
            raise InputError(
                "A return level counts every year, whatever the regressors do in it: analyse without them."
            )

    def levels(self, years: Floats, level: float) -> Floats:
        """Three rows: the estimates for these return periods, and the ends of their intervals."""
        law, rng = self.law, np.random.default_rng(0)
        draws = np.concatenate([self._from_scores(years, rng), self._from_extremes(years, rng)])
        if self.climate is not None:
            shifts = law.course.error(np.array([self.climate])) * rng.standard_normal((len(draws), 1))
            draws = draws * np.exp(shifts) if law.is_logged else draws + shifts
        return law.limits.hold(np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0))

    def _from_scores(self, years: Floats, rng: np.random.Generator) -> Floats:
        """A row for each draw from the posterior, and a column for each return period."""
        seen, table = self._years, self._scores
        # An extreme that lies on a point mass, as a dry day does, tells nothing of the tail.
        scores = seen.scores[(seen.scores < _MOST_SCORE) & ~np.isin(seen.extremes, self.law.limits.points)]
        laws = gev.posterior(scores if len(scores) else np.zeros(1), _OF_SCORES, rng)
        chances = laws.sf(table.by_climate[:, None]).mean(axis=0)
        return np.array([np.interp(np.log(years), -np.log(row), table.levels) for row in chances])

    def _from_extremes(self, years: Floats, rng: np.random.Generator) -> Floats:
        """The same, with no rows where the extremes are too few, or too often tied for a smooth law."""
        maxima = self.side * self.observed()
        repeats = np.unique(maxima, return_counts=True)[1]
        if len(maxima) < _LEAST_YEARS or repeats.max() > _MOST_TIED * len(maxima):
            return np.empty((0, len(years)))
        return self.side * gev.posterior(maxima, _OF_EXTREMES, rng).isf(1 / years)

    def observed(self) -> Floats:
        """The extremes of the nearly complete years, moved to any `climate`, with the most extreme first."""
        years, extremes = self._years, self._years.extremes
        if self.climate is not None:
            moved = np.interp(years.scores, self._scores.by_climate[0], self._scores.levels)
            extremes = self.law.limits.hold(moved)
        ordered = np.sort(extremes[years.counts > _NEARLY_COMPLETE * np.median(years.counts)])
        return ordered[:: -self.side]

    def _rates(self, levels: Floats, states: States) -> Floats:
        """Minus the log of the chance that a value does not pass each level, with a row for each state."""
        side, steady = self.side, self.law.steadied(levels, states)
        in_bulk = self.noise.sf(steady) if side > 0 else self.noise.cdf(steady)
        chance = np.zeros(steady.shape)
        for outcome, share in zip(self.law.limits.outcomes, states.shares.T, strict=True):
            chance += share[:, None] * (in_bulk if np.isnan(outcome) else side * levels < side * outcome)
        return -np.log1p(-np.minimum(chance, 1 - 1e-12))

    @cached_property
    def _scores(self) -> _Scores:
        law, side, times = self.law, self.side, following(self.law.course.timeline, "year")
        some = times[np.random.default_rng(0).permutation(len(times))[:_MOST_TIMES]]
        climates = even_shares(_CLIMATES) if self.climate is None else [self.climate]
        years = [law.states(some, climate) for climate in climates]
        steady = -self.noise.mirrored.ppf(_TAIL_SHARES) if side > 0 else self.noise.ppf(_TAIL_SHARES)
        reached = np.array([np.max(side * law.values(steady[None], year), axis=0) for year in years])
        levels = side * np.unique([reached.min(axis=0), reached.max(axis=0)])
        rates = [len(times) * self._rates(levels[None], year).mean(axis=0) for year in years]
        return _Scores(levels, _score(np.array(rates)))

    @cached_property
    def _years(self) -> _Years:
        timeline, rows = self.law.course.timeline, np.flatnonzero(~np.isnan(self.values))
        years = timeline.time.year if timeline.has_dates else timeline.axis // self._year
        _, starts, owners, counts = np.unique(
            np.asarray(years)[rows], return_index=True, return_inverse=True, return_counts=True
        )
        extremes = self.side * np.maximum.reduceat(self.side * self.values[rows], starts)
        rates = self._rates(extremes[owners, None], self.law.states()[rows])[:, 0]
        return _Years(extremes, _score(np.add.reduceat(rates, starts)), counts)


def _score(rates: Floats) -> Floats:
    return -np.log(np.maximum(rates, np.exp(-_MOST_SCORE)))
