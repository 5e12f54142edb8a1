"""APARCH: σ^delta = omega + Σ alpha (|z| - gamma z)^delta + Σ beta σ^delta.

Ding, Granger and Engle (1993). The persistence, and a missing shock, take the mean of
(|ε| - gamma ε)^delta under Gaussian shocks.
"""

import math

import numpy as np

from groundswell.models.blocks import BLOCK, MEAN, PAST, SHOCK, Layout, carry_over, variance_row
from groundswell.models.parts import call_mean
from groundswell.models.shocks.base import digamma
from groundswell.models.volatility.base import remembers
from groundswell.models.volatility.lags import (
    MIN_OMEGA,
    SHARE,
    LaggedVolatility,
    add_lag,
    coefficients_at,
    from_shares,
    set_variance,
    to_shares,
)
from groundswell.support.compiled import Floats, compiled, helper, stepwise

_GAMMA = (-0.9999, 0.9999)
# Under 1, the likelihood has a cusp wherever a residual is zero, and the cusps sharpen as delta falls.
_DELTA = (0.5, 4.0)
# Halfway between models of the standard deviation and of the variance.
_FIRST_DELTA = 1.5


@helper
def _mean_news(gamma: float, delta: float) -> tuple[float, float, float]:
    """E (|ε| - gamma ε)^delta, and the derivatives of its log in gamma and delta."""
    rise, fall = (1 - gamma) ** delta, (1 + gamma) ** delta
    mean = (rise + fall) * 2 ** (delta / 2 - 1) * math.gamma((delta + 1) / 2) / math.sqrt(math.pi)
    by_gamma = delta * (fall / (1 + gamma) - rise / (1 - gamma)) / (rise + fall)
    by_delta = (rise * math.log(1 - gamma) + fall * math.log(1 + gamma)) / (rise + fall)
    return mean, by_gamma, by_delta + 0.5 * (math.log(2) + digamma((delta + 1) / 2))


@stepwise
def _step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
    last = 1 + 2 * layout.alphas + layout.betas
    delta, variance, delta_column = theta[last], state[0], layout.states + 1 + last
    power = state[-1] if remembers(state) else variance ** (delta / 2)
    log_scale = math.log(power) / delta
    for lag in range(layout.states):
        alpha, gamma, beta = coefficients_at(theta, layout, lag)
        # The news and the derivatives of its log, and the part of the term that comes from the variance.
        news, by_shock, by_gamma, by_delta, carried = 0.0, 0.0, 0.0, 0.0, beta * power
        if math.isnan(shock):
            news, by_gamma, by_delta = _mean_news(gamma, delta)
            news *= power
            carried += alpha * news
        elif shock != 0 and lag < layout.alphas:
            size = abs(shock) - gamma * shock
            by_shock, by_gamma, by_delta = delta / shock, -delta * shock / size, math.log(size)
            news = math.exp(delta * by_delta)
        added = alpha * news
        slopes = (0.5 * delta * carried / variance, added * by_shock, news, added * by_gamma, power)
        add_lag(theta, layout, state, partials, lag, added + beta * power, slopes)
        partials[lag, delta_column] = added * by_delta + carried * log_scale
    power, logged = state[0], math.log(state[0])
    partials[0, delta_column] -= power * logged / delta
    variance = math.exp(2 / delta * logged)
    set_variance(state, partials, variance, 2 * variance / (delta * power))


@compiled
def _presample(mean: int, x: Floats, theta: Floats, layout: Layout, work: Floats, out: Floats) -> None:
    """Before the sample, σ^delta is the mean of |z|^delta."""
    place = len(theta) - layout.shapes - 1
    delta, slopes, observed, total, by_delta = theta[place], min(len(out) - 1, layout.means), 0, 0.0, 0.0
    for start in range(0, len(x), BLOCK):
        block = x[start : start + BLOCK]
        carry_over(work[: variance_row(layout)], start)
        observed += len(block) - call_mean(mean, block, theta, layout, work, slopes)[0]
        for t in range(PAST, PAST + len(block)):
            if work[SHOCK, t] != 0:
                logged = math.log(abs(work[SHOCK, t]))
                power = math.exp(delta * logged)
                total, by_delta = total + power, by_delta + power * logged
                for i in range(1, 1 + slopes):
                    out[i] -= power / work[SHOCK, t] * work[MEAN + i, t]
    log_scale = math.log(total / observed) / delta
    out[0] = variance = math.exp(2 * log_scale)
    for i in range(1, 1 + slopes):
        out[i] *= 2 * variance / total
    if 1 + place < len(out):
        out[1 + place] = 2 * variance * (by_delta / total - log_scale) / delta


@compiled
def _to_parameters(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """The persistence is shared out, and each alpha takes its part through the mean of its news."""
    lags, last = layout.alphas, len(point) - 1
    from_shares(point, theta, jacobian, 1, last, (1 + lags, 1 + 2 * lags))
    for i in range(1, 1 + lags):
        mean, by_gamma, by_delta = _mean_news(point[i + lags], point[last])
        theta[i] /= mean
        for j in range(1, 1 + lags):
            jacobian[i, j] /= mean
        jacobian[i, i + lags], jacobian[i, last] = -theta[i] * by_gamma, -theta[i] * by_delta


class Aparch(LaggedVolatility):
    form = "aparch(P,Q)"
    step, to_parameters = staticmethod(_step), staticmethod(_to_parameters)
    presample = staticmethod(_presample)
    is_asymmetric = has_corners = True

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return (*super().parameter_names, "delta")

    @property
    def bounds(self) -> list[tuple[float, float]]:
        lags = [*[SHARE] * self.shocks, *[_GAMMA] * self.shocks, *[SHARE] * self.variances]
        return [(MIN_OMEGA, math.inf), *lags, _DELTA]

    def coordinates(self, theta: Floats) -> list[float]:
        omega, _, gamma, _ = self.split(theta)
        shares = to_shares(self._parts(theta))
        return [omega, *shares[: self.shocks], *gamma, *shares[self.shocks :], theta[-1]]

    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        alpha = reaction / _mean_news(0.0, _FIRST_DELTA)[0]
        omega = variance ** (_FIRST_DELTA / 2) * (1 - reaction - memory)
        return np.append(self.first_lags(omega, alpha, memory), _FIRST_DELTA)

    def rescaled(self, theta: Floats, unit: float) -> Floats:
        return np.concatenate(([theta[0] * unit ** theta[-1]], theta[1:]))

    def first_variance(self, theta: Floats) -> float:
        return float(theta[0] ** (2 / theta[-1]))

    def persistence(self, theta: Floats) -> float:
        return float(sum(self._parts(theta)))

    def requirements(self, theta: Floats) -> dict[str, bool]:
        omega, alpha, gamma, _ = self.split(theta)
        return super().requirements(theta) | {
            "have omega > 0, delta > 0 and alpha at least 0": min(omega, theta[-1]) > 0 and alpha.min() >= 0,
            "have gamma between -1 and 1": np.abs(gamma).max() < 1,
        }

    def _parts(self, theta: Floats) -> list[float]:
        """Of the persistence."""
        _, alpha, gamma, beta = self.split(theta)
        return [*(alpha * [_mean_news(value, theta[-1])[0] for value in gamma]), *beta]
