"""Nelson's (1991) EGARCH: log σ² = omega + Σ alpha (|ε| - √(2/π)) + Σ gamma ε + Σ beta log σ²."""

import math

import numpy as np

from groundswell.models.blocks import CEILING, Layout
from groundswell.models.volatility.base import remembers
from groundswell.models.volatility.lags import (
    SHARE,
    LaggedVolatility,
    add_lag,
    coefficients_at,
    from_shares,
    set_variance,
    to_shares,
)
from groundswell.support.compiled import Floats, compiled, stepwise

_MEAN_SIZE = math.sqrt(2 / math.pi)
_LOG_CEILING = math.log(CEILING)


@stepwise
def _step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
    logged = state[-1] if remembers(state) else math.log(state[0])
    precision, is_missing = math.exp(-0.5 * logged), math.isnan(shock)
    signed = 0.0 if is_missing else shock * precision
    size = 0.0 if is_missing else abs(signed) - _MEAN_SIZE
    for lag in range(layout.states):
        alpha, gamma, beta = coefficients_at(theta, layout, lag)
        pull = 0.0 if is_missing else alpha * math.copysign(1.0, signed) + gamma
        slopes = ((beta - 0.5 * pull * signed) * precision**2, pull * precision, size, signed, logged)
        add_lag(theta, layout, state, partials, lag, alpha * size + gamma * signed + beta * logged, slopes)
    state[0] = min(max(state[0], -_LOG_CEILING), _LOG_CEILING)
    variance = math.exp(state[0])
    set_variance(state, partials, variance, variance)


@compiled
def _to_parameters(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """The first alpha's coordinate is the sum of all: below zero, errors in the variance feed themselves."""
    for i in range(2, 1 + layout.alphas):
        theta[1], jacobian[1, i] = theta[1] - point[i], -1.0
    from_shares(point, theta, jacobian, len(point) - layout.betas, len(point), (0, 0))


class Egarch(LaggedVolatility):
    form = "egarch(P,Q)"
    step, to_parameters = staticmethod(_step), staticmethod(_to_parameters)
    is_asymmetric = has_corners = True

    @property
    def bounds(self) -> list[tuple[float, float]]:
        free = (-math.inf, math.inf)
        return [free, (0.0, math.inf), *[free] * (2 * self.shocks - 1), *[SHARE] * self.variances]

    def coordinates(self, theta: Floats) -> list[float]:
        omega, alpha, gamma, beta = self.split(theta)
        return [omega, alpha.sum(), *alpha[1:], *gamma, *to_shares(beta.tolist())]

    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        beta = reaction + memory if self.variances else 0.0
        return self.first_lags((1 - beta) * math.log(variance), 2 * reaction, beta)

    def rescaled(self, theta: Floats, unit: float) -> Floats:
        return np.concatenate(([theta[0] + 2 * math.log(unit) * (1 - self.persistence(theta))], theta[1:]))

    def first_variance(self, theta: Floats) -> float:
        return math.exp(min(theta[0] / (1 - self.persistence(theta)), _LOG_CEILING))

    def persistence(self, theta: Floats) -> float:
        return float(self.split(theta)[3].sum())
