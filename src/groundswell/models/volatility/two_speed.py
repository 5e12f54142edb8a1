"""The default for returns: a log volatility with a slow and a fast part, under a prior.

    log σ = log sigma + a + b,    a ← phi1 a + kappa1 u + gamma1 v,    b ← phi2 b + kappa2 u + gamma2 v

u is the size of the last shock and v its sign. Both are bounded, so that no crash sets the volatility alone.
It follows the score-driven models of Harvey (2013), with a later bound than the t law's own score has.
"""

import math

import numpy as np

from groundswell.models.blocks import CEILING, Layout
from groundswell.models.volatility.base import Volatility, remember, remembers
from groundswell.support.compiled import Floats, compiled, stepwise

# The squared shocks at which u and v level off.
_SIZE_BOUND, _SIGN_BOUND = 30.0, 14.0
# Under a t law the bounded square has the mean 0.93 (nu - 2) / (nu - 1.69), to within 0.02.
_NORMAL_SIZE, _SIZE_SHAPE = 0.93, 0.31
# The centre and the spread of each coordinate, learnt on daily returns: see docs/risk.md.
_DRIFT, _LOG_SIGMA = (0.02, 0.012), (0.1, 0.5)
_PRIOR = {
    "phi1": (6.0, 0.5),  # Logit: a half-life of about a year.
    "kappa1": (-4.0, 0.25),  # Log.
    "gamma1": (0.004, 0.008),
    "phi2": (2.0, 0.6),  # Logit: about a week.
    "kappa2": (-3.4, 0.4),  # Log.
    "gamma2": (0.022, 0.035),
    "nu": (0.155, 0.05),  # Reciprocal.
    "skew": (-0.04, 0.08),
}
_MOST_LOG = math.log(CEILING) / 2


@stepwise
def _step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
    """The state is the variance and b, from which a follows."""
    sigma, variance, fast = theta[0], state[0], state[1]
    slow = (state[-1] if remembers(state) else 0.5 * math.log(variance / sigma**2)) - fast
    u = v = u_slope = v_slope = u_by_nu = signed = 0.0
    precision = 1 / math.sqrt(variance)
    if not math.isnan(shock):
        signed, usual = shock * precision, _NORMAL_SIZE
        if layout.shapes:
            share = _SIZE_SHAPE / (theta[7] - 2 + _SIZE_SHAPE)
            usual, u_by_nu = usual * (1 - share), -usual * share**2 / _SIZE_SHAPE
        # Straight from the variance, so that the next step need not wait for its root.
        room, damping = 1 / (variance + shock**2 / _SIZE_BOUND), 1 / (variance + shock**2 / _SIGN_BOUND)
        u, v = shock**2 * room - usual, -shock * math.sqrt(damping)
        u_slope = 2 * signed * (variance * room) ** 2
        v_slope = -variance * damping * math.sqrt(variance * damping)
    state[1] = theta[4] * fast + theta[5] * u + theta[6] * v
    moved = theta[1] * slow + theta[2] * u + theta[3] * v + state[1]
    moved = min(max(moved, -_MOST_LOG), _MOST_LOG)
    remember(state, sigma**2 * math.exp(2 * moved), moved)
    # The second row is for b. The first adds those of a, and turns logarithms into the variance.
    pull, twice = theta[5] * u_slope + theta[6] * v_slope, 2 * state[0]
    partials[1, 0], partials[1, 1], partials[1, 2] = (
        -0.5 * pull * signed / variance,
        theta[4],
        pull * precision,
    )
    partials[1, 7], partials[1, 8], partials[1, 9] = fast, u, v
    pull += theta[2] * u_slope + theta[3] * v_slope
    partials[0, 0], partials[0, 1] = (
        state[0] * (theta[1] - pull * signed) / variance,
        twice * (theta[4] - theta[1]),
    )
    partials[0, 2], partials[0, 3] = twice * pull * precision, twice * (1 - theta[1]) / sigma
    partials[0, 4], partials[0, 5], partials[0, 6] = twice * slow, twice * u, twice * v
    partials[0, 7], partials[0, 8], partials[0, 9] = twice * fast, twice * u, twice * v
    if layout.shapes:
        partials[0, 10], partials[1, 10] = twice * (theta[2] + theta[5]) * u_by_nu, theta[5] * u_by_nu


@compiled
def _presample(mean: int, x: Floats, theta: Floats, layout: Layout, work: Floats, out: Floats) -> None:
    out[0] = theta[layout.means] ** 2
    if len(out) > 1 + layout.means:
        out[1 + layout.means] = 2 * theta[layout.means]


@compiled
def _to_parameters(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    for i in (0, 2, 5):
        theta[i] = jacobian[i, i] = math.exp(point[i])
    for i in (1, 4):
        theta[i] = 1 / (1 + math.exp(-point[i]))
        jacobian[i, i] = theta[i] * (1 - theta[i])


class TwoSpeed(Volatility):
    form = "two-speed"
    usual_law = "skew-t"
    step, presample = staticmethod(_step), staticmethod(_presample)
    to_parameters = staticmethod(_to_parameters)
    is_asymmetric = True

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("sigma", "phi1", "kappa1", "gamma1", "phi2", "kappa2", "gamma2")

    @property
    def states(self) -> int:
        return 2

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(-30.0, 30.0), *[(-15.0, 15.0), (-15.0, 0.0), (-1.0, 1.0)] * 2]

    def prior(self, x: Floats, zero: float) -> dict[str, tuple[float, float]]:
        size = math.sqrt(math.pi / 2) * float(np.nanmean(np.abs(x)))
        drift, level = (
            (zero + size * _DRIFT[0], size * _DRIFT[1]),
            (math.log(size) + _LOG_SIGMA[0], _LOG_SIGMA[1]),
        )
        return {"mean": drift, "sigma": level, **_PRIOR}

    def coordinates(self, theta: Floats) -> list[float]:
        sigma, *parts = theta.tolist()
        point = [math.log(sigma)]
        for phi, kappa, gamma in (parts[:3], parts[3:]):
            point += [math.log(phi / (1 - phi)), math.log(kappa), gamma]
        return point

    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        return np.array([math.sqrt(variance), *(memory, reaction / 4, 0.0) * 2])

    def rescaled(self, theta: Floats, unit: float) -> Floats:
        return np.concatenate(([theta[0] * unit], theta[1:]))

    def first_variance(self, theta: Floats) -> float:
        return theta[0] ** 2

    def persistence(self, theta: Floats) -> float:
        return float(max(theta[1], theta[4]))

    def requirements(self, theta: Floats) -> dict[str, bool]:
        return {
            "have sigma, kappa1 and kappa2 above 0": theta[[0, 2, 5]].min() > 0,
            "have phi1 and phi2 between 0 and 1": 0 < theta[1] < 1 and 0 < theta[4] < 1,
        }
