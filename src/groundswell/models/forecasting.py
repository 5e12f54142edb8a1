"""The coming steps of a fitted model, with shocks from the smoothed law of its own residuals."""

import math

import numpy as np

from groundswell.data.future import observed_length
from groundswell.models.fitted import FittedModel
from groundswell.models.quantiles import Quantiles
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats

MAX_HORIZON = 2000
_MOST_PATHS, _FEWEST_PATHS = 100_000, 10_000
_SIMULATED_VALUES = 5_000_000
_POOLED_SHOCKS = 2**17


def at_last_value(fitted: FittedModel) -> FittedModel:
    """Without any missing values at the end, which are empty rows and not time that has passed."""
    return fitted.until(observed_length(fitted.data))


def next_moments(fitted: FittedModel) -> tuple[float, float]:
    """The mean and the volatility of the next value."""
    if expected := fitted.expected(1):
        return float(expected[0][0]), float(expected[1][0])
    mean, unit_shock = fitted.simulate(np.array([[0.0], [1.0]]), onward=True)[:, 0].tolist()
    return mean, unit_shock - mean


def next_law(fitted: FittedModel) -> Quantiles:
    """The law of the first step, with no simulation."""
    mean, volatility = next_moments(fitted)
    return fitted.shock_quantiles.mapped(lambda shocks: mean + volatility * shocks)


def path_count(horizon: int) -> int:
    return min(max(_SIMULATED_VALUES // horizon, _FEWEST_PATHS), _MOST_PATHS)


def future_paths(fitted: FittedModel, horizon: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Shocks and the paths that they drive, each of shape (paths, horizon)."""
    pool = fitted.shock_quantiles.at(even_shares(_POOLED_SHOCKS))
    shocks = rng.choice(pool, (path_count(horizon), horizon))
    return shocks, fitted.simulate(shocks, onward=True)


def relative_error(fitted: FittedModel, p: float, sign: float, steps: int = 1) -> float:
    """The standard error in the logarithm of the p-quantile of sign × the coming shocks' sum.

    One part is from the parameters, and moves today's volatility against the record's. The other is from
    the tail: that of an order statistic, and past the last of those that of Weissman's (1978) extrapolation.
    """
    onward = fitted.extended(np.full(steps, np.nan))
    weights = np.zeros(len(onward.data))
    weights[: fitted.sample], weights[-steps:] = -1 / fitted.sample, 1 / steps
    weights /= onward.scale
    apart = np.sum([of_scale @ weights[rows] for rows, _, of_scale in onward.sensitivities()], axis=0)
    losses, count = fitted.shock_quantiles.mapped(lambda shocks: sign * shocks), len(fitted.shocks)
    far, near = losses.at(np.array([1 - (1 - p) / 2, max(1 - 2 * (1 - p), 0.5)])).tolist()
    elasticity = (far - near) / max(abs(far) + abs(near), 1e-9) / math.log(2)
    beyond = count * (1 - p)
    tail = 1 / beyond if beyond > 10 else (1 + math.log(10 / beyond) ** 2) / 10
    # Parameters that the data do not identify have huge errors, which say nothing of the volatility.
    return math.sqrt(np.clip(apart @ fitted.covariance("robust") @ apart, 0, 1) + elasticity**2 * tail)
