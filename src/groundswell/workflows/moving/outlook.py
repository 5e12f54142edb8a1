"""The coming values of a series: its course, plus simulated noise, plus the errors of both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from groundswell.data.future import check_reach, following, observed_length, place, until_last_value
from groundswell.data.observations import Observations
from groundswell.marginal.tables import MAX_LOG, TabulatedLaw
from groundswell.models.correlation import sample_autocorrelation
from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import next_law, next_moments
from groundswell.models.quantiles import Quantiles
from groundswell.support.arrays import even_shares, without_missing
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving.fitting import SeriesModel
from groundswell.workflows.moving.law import States
from groundswell.workflows.moving.limits import Limits
from groundswell.workflows.transforms import CHANGES

_MOST_PATHS, _FEWEST_PATHS, _SIMULATED_VALUES = 10_000, 1000, 2_000_000
_FIRST_VALUES = 2**14
_GOLDEN = (5**0.5 - 1) / 2


def times_after(series: Observations, horizon: Any) -> Any:
    """From its last observed value."""
    timeline = until_last_value(series).timeline
    return check_reach(timeline, following(timeline, horizon))


@dataclass(frozen=True, eq=False)
class Outlook:
    """Of the model's series, which may be changes. Tables have a row for each step."""

    model: SeriesModel
    long_run: TabulatedLaw
    """Of the steady noise."""
    steps: int
    seed: int = 0

    @cached_property
    def times(self) -> Any:
        return times_after(self.model.series, self.steps)

    def quantiles(self, p: Floats) -> Floats:
        return self.model.law.quantiles(p, self._states, self._steady_ppf, self._shares)

    def series_quantiles(self, series: Observations, p: Floats) -> Floats:
        """Those of the `series` as it was given, with any changes summed from its last value."""
        transform = self.model.transform
        if transform not in CHANGES:
            return self.quantiles(p)
        sums = np.quantile(np.cumsum(self.model.law.values(self._paths, self._states), axis=0), p, axis=1).T
        sums[0], last = replace(self, steps=1).quantiles(p)[0], without_missing(series.values)[-1]
        levels = last + sums if transform == "diff" else last * np.exp(sums.clip(max=MAX_LOG))
        return Limits.of_wandering(series).hold(levels)

    def next_figures(self, p: float) -> dict[str, float]:
        """For a horizon of one step: the median, the quantiles at 1 - p and p, and the lower tail's risk."""
        low, median, high = self.quantiles(np.array([1 - p, 0.5, p]))[0].tolist()
        law = Quantiles(self._first.shares, self.quantiles(self._first.shares)[0])
        return {
            "p": p,
            "low": low,
            "median": median,
            "high": high,
            "volatility": next_moments(self._noise)[1] * float(self.model.noise_units(self._states)[0]),
            "value_at_risk": 0.0 - low,
            "expected_shortfall": law.mapped(np.negative).risk(p)[1],
        }

    @cached_property
    def _states(self) -> States:
        return self.model.law.states(self.times)

    @cached_property
    def _noise(self) -> FittedModel:
        """Up to the last observed value, which is a gap in the noise if it lies on a point mass."""
        model, noise = self.model, self.model.noise.fitted
        gaps = observed_length(model.series.values) - observed_length(model.law.course.residuals)
        return noise.until(observed_length(noise.data) + gaps)

    @cached_property
    def _shares(self) -> Floats:
        """Dry days come in spells: an outcome's last surprise fades at the rate that such surprises do."""
        law, values, shares = self.model.law, self.model.series.values, self._states.shares
        if not law.chances:
            return shares
        surprises = np.where(np.isnan(values[:, None]), np.nan, law.limits.hits(values) - law.states().shares)
        memory = np.mean([sample_autocorrelation(column, 1)[1] for column in surprises.T])
        left = np.outer(memory ** np.arange(1, len(shares) + 1), surprises[observed_length(values) - 1])
        shares = np.maximum(shares + left, 0)
        return shares / shares.sum(axis=1, keepdims=True)

    def _steady_ppf(self, shares: Floats) -> Floats:
        later = map(Quantiles.of_sample, self._paths[1:] if len(shares) > 1 else ())
        return np.array([law.at(p) for p, law in zip(shares, [self._first, *later], strict=True)])

    @cached_property
    def _first(self) -> Quantiles:
        """The law of the steady noise at the first step, which needs no simulation."""
        law = next_law(self._noise)
        if self.model.is_returns:
            return law
        return Quantiles.of_sample(self._with_errors(law.at(even_shares(_FIRST_VALUES))[:, None])[:, 0])

    @cached_property
    def _paths(self) -> Floats:
        """Of the steady noise, with a column for each path."""
        steps, rng = self.steps, np.random.default_rng(self.seed)
        count = min(max(_SIMULATED_VALUES // steps, _FEWEST_PATHS), _MOST_PATHS)
        # Every step has the same even spread of shocks, in an order of its own.
        pool = self._noise.shock_quantiles.at(even_shares(count))
        shocks = rng.permuted(np.repeat(pool[:, None], steps, axis=1), axis=0)
        paths = self._noise.simulate(np.ascontiguousarray(shocks), onward=True)
        return (paths if self.model.is_returns else self._with_errors(paths)).T

    def _with_errors(self, paths: Floats) -> Floats:
        """Paths of the noise, a row for each, widened by the errors of its model and of the course."""
        noise, course, (count, steps) = self._noise, self.model.law.course, paths.shape
        calm = np.zeros((1, steps))
        centres = noise.simulate(calm, onward=True)
        moves = paths - centres
        if steps > 1 and self.model.transform not in CHANGES:
            moves = self._bounded(moves)
        # Where the trend is too low the latest residuals are too high, and the model makes up for a share.
        unit = float(np.mean(noise.scale))
        raised = replace(noise, data=noise.data + unit).simulate(calm, onward=True)
        known = np.clip((raised - centres)[0] / unit, 0, 1)
        x = place(course.timeline, self.times[:steps])
        of_cycles = course.season_error(x[0]) * (1 - known)
        of_effects = np.hypot(course.expected_effects(x)[1], course.effect_error(x))
        errors = np.linalg.norm([course.error(x, known), of_cycles, of_effects], axis=0)
        # These normal values are evenly spread in any stretch of the rows.
        normal = ndtri(np.arange(1, count + 1) * _GOLDEN % 1)
        return centres + self._inflation * moves + np.outer(normal, errors / self._states.scale[:steps, 0])

    @property
    def _inflation(self) -> float:
        """Akaike's final prediction error, for the freedom of the model, the trend and the other terms."""
        curve = self.model.law.course.curve
        spent = len(self._noise.params) + 1 / curve.bandwidth
        # The other terms' own error is added apart, which leaves only the half that shrank the residuals.
        spent += sum(len(term.coefficients) for term in (*curve.terms, curve.problem.regressors) if term) / 2
        return float(np.sqrt(1 + 2 * spent / len(self._noise.shocks)))

    def _bounded(self, moves: Floats) -> Floats:
        """Simulated volatility can run away, so no step is wider than both the first and the long run.

        Each step is left sorted, so the rows are no longer paths.
        """
        moves, lasting = np.sort(moves, axis=0), self.long_run.ppf(even_shares(len(moves)))
        bounds = np.column_stack([moves[:, 0], lasting, np.zeros(len(moves))])
        return moves.clip(bounds.min(axis=1, keepdims=True), bounds.max(axis=1, keepdims=True))
