"""The coming values of a series: its course, plus simulated noise, plus the errors of both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from groundswell.data.future import place
from groundswell.data.observations import Observations
from groundswell.marginal.tables import MAX_LOG, TabulatedLaw
from groundswell.models.correlation import sample_autocorrelation
from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import next_law, next_values
from groundswell.models.quantiles import Quantiles
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.limits import Limits
from groundswell.workflows.moving_law import MovingLaw

_MOST_PATHS, _FEWEST_PATHS, _SIMULATED_VALUES = 10_000, 1000, 2_000_000


@dataclass(frozen=True, eq=False)
class Outlook:
    """The next return has the model's own law, so that `fit` gives the same answer."""

    law: MovingLaw
    noise: FittedModel
    long_run: TabulatedLaw
    values: Floats
    is_returns: bool
    times: Any
    seed: int

    @cached_property
    def states(self) -> Floats:
        return self.law.states(self.times)

    def _with_errors(self, paths: Floats) -> Floats:
        noise, course, (count, steps) = self.noise, self.law.course, paths.shape
        calm, unit = np.zeros((1, steps)), float(np.mean(noise.scale))
        moves = paths - (centres := noise.simulate(calm, onward=True))
        if steps > 1 and not self.is_returns:
            # Simulated volatility can run away, so no step is wider than both the first and the long run.
            moves, lasting = np.sort(moves, axis=0), self.long_run.ppf((np.arange(count) + 0.5) / count)
            bounds = np.column_stack([moves[:, 0], lasting, np.zeros(count)])
            moves = moves.clip(bounds.min(axis=1)[:, None], bounds.max(axis=1)[:, None])
        # Where the trend is too low the latest residuals are too high, and the model makes up for a share.
        known = (replace(noise, data=noise.data + unit).simulate(calm, onward=True) - centres) / unit
        errors = course.error(place(course.timeline, self.times[:steps]), known.clip(0, 1))
        # Akaike's final prediction error, for the freedom of the model, the cycles and the trend.
        spent = len(noise.params) + sum(len(term.coefficients) for term in course.curve.terms)
        moves *= np.sqrt(1 + 2 * (spent + 1 / course.curve.bandwidth) / len(noise.shocks))
        normal = ndtri(np.arange(1, count + 1) * (5**0.5 - 1) / 2 % 1)  # Evenly spread, in any stretch.
        return centres + moves + normal[:, None] * errors / np.exp(self.states[:steps, 1])

    @cached_property
    def _first(self) -> Quantiles:
        """The law of the steady noise at the first step, which needs no simulation."""
        if self.is_returns:
            return next_law(self.noise)
        return Quantiles.of_sample(self._with_errors(next_values(self.noise)[:, None])[:, 0])

    @cached_property
    def _paths(self) -> Floats:
        size = min(max(_SIMULATED_VALUES // len(self.times), _FEWEST_PATHS), _MOST_PATHS), len(self.times)
        shocks = self.noise.draw("residuals", size, np.random.default_rng(self.seed))
        return self._with_errors(self.noise.simulate(shocks, onward=True)).T

    def _ppf(self, shares: Floats) -> Floats:
        later = map(Quantiles.of_sample, self._paths[1:] if len(shares) > 1 else ())
        return np.array([law.at(p) for p, law in zip(shares, [self._first, *later], strict=True)])

    def quantiles(self, p: Floats) -> Floats:
        """A row for each step, and a column for each level."""
        law, points, values = self.law, self.law.limits.points, self.values[:, None]
        shares = law.shares(self.states)
        if law.chances:
            # Dry days come in spells: a point mass's last surprise fades at the rate that such surprises do.
            hits = np.where(np.isnan(points), ~np.isin(values, points), values == points)
            surprises = np.where(np.isnan(values), np.nan, hits - law.shares(law.states()[: len(values)]))
            memory = np.mean([sample_autocorrelation(column, 1)[1] for column in surprises.T])
            shares = np.maximum(shares + np.outer(memory ** np.arange(1, len(shares) + 1), surprises[-1]), 0)
        return law.quantiles(p, self.states, self._ppf, shares / shares.sum(axis=1, keepdims=True))

    def levels(self, series: Observations, transform: str, p: Floats) -> Floats:
        """The quantiles of the `series` itself, of which the values are the changes."""
        sums = np.quantile(np.cumsum(self.law.values(self._paths, self.states), axis=0), p, axis=1).T
        sums[0], last = self.quantiles(p)[0], without_missing(series.values)[-1]
        levels = last + sums if transform == "diff" else last * np.exp(sums.clip(max=MAX_LOG))
        return Limits.of(series).hold(levels)

    def next_figures(self, p: float, volatility: float) -> dict[str, float]:
        """For one step: the median, the quantiles at 1 - p and p, and the risk in the lower tail."""
        law = Quantiles(self._first.shares, self.quantiles(self._first.shares)[0])
        low, median, high = self.quantiles(np.array([1 - p, 0.5, p]))[0].tolist()
        size, shortfall = volatility * float(np.exp(self.states[0, 1])), law.mapped(np.negative).risk(p)[1]
        risks = {"volatility": size, "value_at_risk": 0.0 - low, "expected_shortfall": shortfall}
        return {"p": p, "low": low, "median": median, "high": high} | risks
