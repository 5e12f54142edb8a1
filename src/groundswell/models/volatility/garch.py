"""GARCH and GJR: σ² = omega + Σ (alpha + gamma [z < 0]) z² + Σ beta σ².

With no lags the variance is constant. Bollerslev (1986); Glosten, Jagannathan and Runkle (1993).
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from groundswell.models.blocks import (
    FEEDBACK,
    GAP,
    MEAN,
    PAST,
    SHOCK,
    Layout,
    lagged,
    variance_row,
)
from groundswell.models.feedback import feed_back
from groundswell.models.volatility.base import Volatility
from groundswell.models.volatility.lags import (
    MIN_OMEGA,
    SHARE,
    LaggedVolatility,
    add_lag,
    coefficients_at,
    from_shares,
    to_shares,
)
from groundswell.support.compiled import Floats, compiled, stepwise


@stepwise
def _step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
    variance, is_missing = state[0], math.isnan(shock)
    square, falls = (variance, 0.5) if is_missing else (shock * shock, 1.0 if shock < 0 else 0.0)
    for lag in range(layout.states):
        alpha, gamma, beta = coefficients_at(theta, layout, lag)
        weight = alpha + gamma * falls
        by_variance, by_shock = (beta + weight, 0.0) if is_missing else (beta, 2 * weight * shock)
        slopes = (by_variance, by_shock, square, falls * square, variance)
        add_lag(theta, layout, state, partials, lag, weight * square + beta * variance, slopes)


@compiled
def _to_parameters(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """The persistence is shared out. In GJR, rises take alpha / 2 of it and falls (alpha + gamma) / 2."""
    from_shares(point, theta, jacobian, 1, len(point), (0, 0))
    for rise in range(1, 1 + layout.gammas):
        fall = rise + layout.alphas
        theta[rise], theta[fall] = 2 * theta[rise], 2 * (theta[fall] - theta[rise])
        for j in range(len(point)):
            jacobian[fall, j] = 2 * (jacobian[fall, j] - jacobian[rise, j])
            jacobian[rise, j] *= 2


@compiled
def _variance_block(
    theta: Floats,
    layout: Layout,
    work: Floats,
    memory: Floats,
    start: int,
    size: int,
    has_gaps: bool,
    slopes: int,
) -> None:
    """What the step gives, faster: each row is an input that vectorises, then the same linear feedback."""
    omega, alphas, gammas, betas = layout.means, layout.alphas, layout.gammas, layout.betas
    base, first_beta = variance_row(layout), omega + 1 + alphas + gammas
    for row in range(1 + min(slopes, omega + 1)):
        out = lagged(work, base + row, 0)
        constant = theta[omega] if row == 0 else 1.0 if row == omega + 1 else 0.0
        for t in range(size):
            out[t] = constant
    for lag in range(max(alphas, betas)):
        alpha = theta[omega + 1 + lag] if lag < alphas else 0.0
        gamma = theta[omega + 1 + alphas + lag] if lag < gammas else 0.0
        beta = theta[first_beta + lag] if lag < betas else 0.0
        work[FEEDBACK, lag], work[FEEDBACK, PAST + lag] = beta, beta + alpha + gamma / 2
        shock = lagged(work, SHOCK, lag + 1)
        for row in range(1 + min(slopes, omega) if lag < alphas else 0):
            out = lagged(work, base + row, 0)
            other = lagged(work, MEAN + row if row else SHOCK, lag + 1)
            factor = -2.0 if row else 1.0
            rise, fall = factor * alpha, factor * (alpha + gamma)
            for t in range(size):
                out[t] += (fall if shock[t] < 0 else rise) * shock[t] * other[t]
    in_gaps = max(alphas, betas) * has_gaps
    feed_back(work, base, base + 1, size, betas, in_gaps)
    for slope in range(omega + 1, slopes):
        out = lagged(work, base + 1 + slope, 0)
        if slope >= first_beta + betas:
            for t in range(size):
                out[t] = 0.0
            continue
        if slope >= first_beta:
            variance = lagged(work, base, slope - first_beta + 1)
            for t in range(size):
                out[t] = variance[t]
            continue
        is_alpha = slope <= omega + alphas
        lag = slope - omega if is_alpha else slope - omega - alphas
        on_rise, on_gap = (1.0, 1.0) if is_alpha else (0.0, 0.5)
        gap, shock, variance = lagged(work, GAP, lag), lagged(work, SHOCK, lag), lagged(work, base, lag)
        for t in range(size):
            out[t] = (1.0 if shock[t] < 0 else on_rise) * shock[t] * shock[t] + on_gap * gap[t] * variance[t]
    feed_back(work, base + 1, base + 1 + min(slopes, first_beta + betas), size, betas, in_gaps)


class Garch(LaggedVolatility):
    form = "garch(P,Q)"
    step, to_parameters = staticmethod(_step), staticmethod(_to_parameters)
    is_linear = True

    @property
    def variance_block(self) -> Any:
        return _variance_block

    @property
    def name(self) -> str:
        if self.variances or self.is_asymmetric:
            return super().name
        return f"arch({self.shocks})" if self.shocks else ""

    @property
    def moves(self) -> bool:
        return self.shocks > 0

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(MIN_OMEGA, math.inf), *[SHARE] * sum(self.lags)]

    def coordinates(self, theta: Floats) -> list[float]:
        omega, alpha, gamma, beta = self.split(theta)
        news = [*alpha / 2, *(alpha + gamma) / 2] if self.is_asymmetric else alpha.tolist()
        return [omega, *to_shares(news + beta.tolist())]

    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        return self.first_lags(variance * (1 - reaction - memory), reaction, memory)

    def rescaled(self, theta: Floats, unit: float) -> Floats:
        return np.concatenate(([theta[0] * unit**2], theta[1:]))

    def first_variance(self, theta: Floats) -> float:
        return float(theta[0])

    def persistence(self, theta: Floats) -> float:
        _, alpha, gamma, beta = self.split(theta)
        return float(alpha.sum() + gamma.sum() / 2 + beta.sum())

    def requirements(self, theta: Floats) -> dict[str, bool]:
        omega, alpha, gamma, beta = self.split(theta)
        least = min(0, *alpha, *beta, *(alpha[: len(gamma)] + gamma), 0)
        signs = "have omega > 0, and alpha, beta and alpha + gamma at least 0"
        return {signs: omega > 0 and least >= 0} | super().requirements(theta)

    def obstacles(self, theta: Floats, shocks: Floats, has_moving_mean: bool) -> list[str]:
        _, alpha, gamma, beta = self.split(theta)
        # Exact for one lag of each kind; longer models are judged by their summed coefficients.
        growth = (alpha.sum() + gamma.sum() * (shocks < 0)) * shocks**2 + beta.sum()
        findings = {
            "the volatility looks explosive": np.mean(np.log(growth + 1e-300)) >= 0,
            "the noise seems to lack the sixth moment that ARMA-GARCH needs": (
                has_moving_mean and np.mean(growth**3) >= 1
            ),
            "ARCH needs at least two lags": not has_moving_mean and self.shocks == 1 and not self.variances,
            "the theory does not treat GJR volatility": self.is_asymmetric,
        }
        return [finding for finding, holds in findings.items() if holds]


class Gjr(Garch):
    form = "gjr(P,Q)"
    is_asymmetric = True

    def nested(self) -> Iterator[Volatility]:
        yield Garch(self.shocks, self.variances)
        yield from super().nested()


CONSTANT = Garch(0, 0)
