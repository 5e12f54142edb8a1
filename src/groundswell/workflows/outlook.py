"""The coming values of a series: its course, plus simulated noise, plus the errors of both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from groundswell.data.observations import Observations
from groundswell.models.correlation import sample_autocorrelation
from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import next_values, tail_risk
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.limits import Limits
from groundswell.workflows.moving_law import MovingLaw

_MOST_PATHS, _FEWEST_PATHS, _SIMULATED_VALUES = 10_000, 1000, 2_000_000
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Outlook:
    law: MovingLaw
    noise: FittedModel
    values: Floats
    """Of the series so far."""
    is_returns: bool
    """The next return has the model's own law, so that `fit` gives the same answer."""
    times: Any
    seed: int = 0

    @cached_property
    def states(self) -> Floats:
        return self.law.states(self.times)

    def _with_errors(self, paths: Floats) -> Floats:
        noise, course, steps = self.noise, self.law.course, paths.shape[1]
        # Where the trend is too low the latest residuals are too high, and the model makes up for a share.
        unit, calm = float(np.mean(noise.scale)), np.zeros((1, steps))
        centres = noise.simulate(calm, onward=True)[0]
        known = (replace(noise, data=noise.data + unit).simulate(calm, onward=True)[0] - centres) / unit
        errors = course.error(course.timeline.locate(self.times[:steps]), known) / np.exp(
            self.states[:steps, 1]
        )
        # Akaike's final prediction error, for the model, the cycles and the trend's freedom.
        spent = len(noise.params) + sum(len(term.coefficients) for term in course.curve.terms)
        widening = np.sqrt(1 + 2 * (spent + 1 / course.curve.bandwidth) / len(noise.shocks))
        draws = ndtri((np.arange(1, len(paths) + 1) * _GOLDEN) % 1)
        return centres + widening * (paths - centres) + np.outer(draws, errors)

    @cached_property
    def _first(self) -> Floats:
        """Equally likely values of the steady noise at the first step, ascending. They need no simulation."""
        outcomes = np.sort(next_values(self.noise))
        if self.is_returns:
            return outcomes
        return np.sort(
            self._with_errors(np.repeat(outcomes, -(-_MOST_PATHS // len(outcomes)))[:, None])[:, 0]
        )

    @cached_property
    def _paths(self) -> Floats:
        steps = len(self.times)
        size = min(max(_SIMULATED_VALUES // steps, _FEWEST_PATHS), _MOST_PATHS), steps
        shocks = np.random.default_rng(self.seed).choice(self.noise.shocks, size)
        return self._with_errors(self.noise.simulate(shocks, onward=True))

    def _ppf(self, shares: Floats) -> Floats:
        later = np.sort(self._paths.T[1:]) if len(shares) > 1 else ()
        pairs = zip(shares, [self._first, *later], strict=True)
        return np.array([np.interp(p * (len(row) - 1), np.arange(len(row)), row) for p, row in pairs])

    def _shares(self) -> Floats:
        """Dry days come in spells: a point mass's last surprise fades at the rate that such surprises do."""
        law, points, values = self.law, self.law.limits.points, self.values[:, None]
        shares = law.shares(self.states)
        if not law.chances or np.isnan(values[-1, 0]):
            return shares
        hits = (values == points) | (np.isnan(points) & ~np.isin(values, points))
        surprises = np.where(np.isnan(values), np.nan, hits - law.shares(law.states()))
        memory = np.mean([sample_autocorrelation(column, 1)[1] for column in surprises.T])
        shares = np.maximum(shares + np.outer(memory ** np.arange(1, len(shares) + 1), surprises[-1]), 0)
        return shares / shares.sum(axis=1, keepdims=True)

    def quantiles(self, p: Floats) -> Floats:
        """A row for each step, and a column for each level."""
        return self.law.quantiles(p, self.states, self._ppf, self._shares())

    def levels(self, series: Observations, transform: str, p: Floats) -> Floats:
        """The quantiles of the `series` itself, of which these values are the changes."""
        paths = np.cumsum(self.law.values(self._paths.T, self.states), axis=0)
        sums = np.vstack([self.quantiles(p)[:1], np.quantile(paths, p, axis=1).T[1:]])
        last = without_missing(series.values)[-1]
        return (
            Limits.of(series).widest.hold(last + sums)
            if transform == "diff"
            else last * np.exp(sums.clip(max=300))
        )

    def next_figures(self, p: float, volatility: float) -> dict[str, float]:
        """For one step: the median, the quantiles at 1 - p and p, and the risk in the lower tail."""
        low, median, high, *_ = outcomes = self.quantiles(
            np.append([1 - p, 0.5, p], np.linspace(0, 1, len(self._first)))
        )[0]
        return {
            "p": p,
            "low": float(low),
            "median": float(median),
            "high": float(high),
            "volatility": volatility * float(np.exp(self.states[0, 1])),
            "value_at_risk": 0.0 - float(low),
            "expected_shortfall": tail_risk(-outcomes[3:], p)[1],
        }
