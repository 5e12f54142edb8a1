"""Turning residuals into independent readings of the trend, through a fitted model of the noise.

A shift in the trend moves each shock, and through past shocks it moves the volatility too. The
score for that shift, divided by its variance, is a correction to the trend whose errors are
martingale differences of known size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from groundswell.compiled import Floats
from groundswell.models.arma_garch import FittedArmaGarch
from groundswell.models.orders import Orders
from groundswell.models.simulation import simulate_paths
from groundswell.smoothing.pilot import MEMORIES_IN_SPAN
from groundswell.smoothing.shocks import Score
from groundswell.smoothing.splines import Response

# The score for scale is that of Student's t with about this many degrees of freedom.
_SCALE_SOFTNESS = 8.0
# A moving average that cancels the level altogether comes from overfitting.
_LEAST_MA_SUM = 0.1
_LEAST_GAIN = 1.05


def led(values: Floats, lead: float) -> Floats:
    if lead == 0:
        return values
    ahead = (1 + lead) * values
    ahead[1:] -= lead * values[:-1]
    return ahead


@dataclass(frozen=True, eq=False)
class Whitening:
    """`noise` was fitted to the residuals from `curve`, which has `spent` degrees of freedom."""

    curve: Floats
    noise: FittedArmaGarch
    spent: float

    @cached_property
    def _filter(self) -> tuple[float, float, float]:
        """The response of a shock to a shift of level, and the mean lags of its ar and ma parts."""
        ar, ma = self.noise.coefficients.ar.tolist(), self.noise.coefficients.ma.tolist()
        ar_sum = max(1 - sum(ar), 1 / (1 + len(self.curve) / MEMORIES_IN_SPAN))
        ma_sum = max(1 + sum(ma), _LEAST_MA_SUM)
        ar_lag, ma_lag = (sum(lag * value for lag, value in enumerate(part, 1)) for part in (ar, ma))
        return ar_sum / ma_sum, ar_lag / ar_sum, ma_lag / ma_sum

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom behind the estimate of the long-run variance."""
        _, ar_lag, ma_lag = self._filter
        memory = self.noise.model.ar + self.noise.model.ma + 2 * (ar_lag - ma_lag)
        return len(self.curve) / (1 + 2 * max(memory, 0.0))

    @property
    def freedom_left(self) -> float:
        return max(self.freedom / self.inflation, 1.0)

    @cached_property
    def inflation(self) -> float:
        """Residuals lack the slow noise that went into the curve."""
        return 1 / max(1 - self.spent / self.freedom, K["infl"])

    @cached_property
    def precision(self) -> Floats:
        return 1 / np.square(self.noise.scale)

    @cached_property
    def long_run_variances(self) -> Floats:
        """What each value adds to the variance of a long sum."""
        return self.inflation / self._filter[0] ** 2 / self.precision

    def linear(self) -> tuple[Floats, Floats]:
        """The score of weighted least squares, which follows the mean whatever the law, and its variance."""
        return self.noise.standardized / self.noise.scale, self.precision

    def efficient(self, score: Score) -> tuple[Floats, Floats]:
        shocks = self.noise.standardized
        terms, weights = score(shocks) / self.noise.scale, score.information * self.precision
        if self.noise.model.shocks:
            pull = self._volatility_slope()
            softened = 1 / (1 + np.square(shocks) / _SCALE_SOFTNESS)
            spread = softened.mean() - softened
            slope = 2 * (softened @ (1 - softened)) / len(shocks)
            height = slope / (spread @ spread / len(shocks))
            terms -= height * spread * pull
            weights += height * slope * np.square(pull)
        return terms, weights

    def _volatility_slope(self) -> Floats:
        """How the log of the scale moves when all past shocks rise together."""
        fitted, shocks = self.noise.coefficients, self.noise.residuals
        forcing = np.convolve(shocks, np.concatenate(([0.0], fitted.alpha)))
        if len(fitted.gamma):
            forcing += np.convolve(np.minimum(shocks, 0), np.concatenate(([0.0], fitted.gamma)))
        forcing = forcing[: len(shocks)]
        if len(fitted.beta):
            recursion = np.concatenate(([0.0], fitted.beta, [1.0]))
            forcing = simulate_paths(Orders(ar=len(fitted.beta)), recursion, forcing[None], 0.0)[0]
        return forcing * self.precision

    def response(self, terms: Floats, weights: Floats) -> Response:
        """Readings of the trend, from the terms of a score and their variances."""
        reading, residuals = self._correction(terms, weights), self.noise.data
        values = reading.values + led(self.curve, reading.lead) + self.noise.coefficients.mean
        plain_weight = len(residuals) / (residuals @ residuals * self.inflation)
        return reading._replace(values=values, plain=self.curve + residuals, plain_weight=plain_weight)

    def discord(self, terms: Floats, weights: Floats) -> Response:
        """Readings of the distance from what an efficient score follows to the mean.

        They are the part of the linear score that the efficient one does not predict.
        """
        linear_terms, linear_weights = self.linear()
        gain = max(weights.sum() / linear_weights.sum(), _LEAST_GAIN)
        share = 1 - 1 / gain
        return self._correction((linear_terms - terms / gain) / share, linear_weights / share)

    def _correction(self, terms: Floats, weights: Floats) -> Response:
        gain, ar_lag, ma_lag = self._filter
        values = terms / (gain * weights)
        return Response(values, weights * (gain**2 / self.inflation), max(ar_lag + ma_lag, -0.5), values, 0.0)
K = dict(infl=0.5)
