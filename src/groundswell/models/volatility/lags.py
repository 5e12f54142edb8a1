"""What the processes with P lags of shocks and Q of variances share.

Their parameters run omega, alphas, gammas, betas. `state[j]` for j > 0 is the part of the sum due j steps
later that is known already. Coefficients that share a persistence of at most 1 each have as coordinate
their share of what those before them leave.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from groundswell.models.blocks import NEARLY_ONE, Layout
from groundswell.models.volatility.base import Volatility, remember
from groundswell.support.compiled import Floats, helper, stepwise

MIN_OMEGA = 1e-14
SHARE = (0.0, NEARLY_ONE)


@dataclass(frozen=True)
class LaggedVolatility(Volatility):
    shocks: int
    variances: int

    @property
    def name(self) -> str:
        return self.form.replace("P,Q", f"{self.shocks},{self.variances}")

    @property
    def lags(self) -> tuple[int, int, int]:
        return self.shocks, self.shocks * self.is_asymmetric, self.variances

    @property
    def states(self) -> int:
        return max(1, self.shocks, self.variances)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        stems = zip(("alpha", "gamma", "beta"), self.lags, strict=True)
        return ("omega", *(f"{stem}{lag + 1}" for stem, count in stems for lag in range(count)))

    @property
    def last_lags(self) -> tuple[tuple[str, ...], ...]:
        return (f"alpha{self.shocks}", f"gamma{self.shocks}"), (f"beta{self.variances}",)

    def split(self, theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        alphas, gammas, betas = self.lags
        gamma, beta = 1 + alphas, 1 + alphas + gammas
        return float(theta[0]), theta[1:gamma], theta[gamma:beta], theta[beta : beta + betas]

    def first_lags(self, omega: float, alpha: float, beta: float) -> Floats:
        """Symmetric parameters, with `alpha` spread over its lags and `beta` on the first."""
        alphas, gammas, betas = self.lags
        spread = [alpha / alphas for _ in range(alphas)]
        return np.array([omega, *spread, *[0.0] * gammas, *[beta, *[0.0] * betas][:betas]])

    def requirements(self, theta: Floats) -> dict[str, bool]:
        beta = self.split(theta)[3]
        return {
            "be stationary, with betas of at least 0 that sum under 1": bool(
                (beta >= 0).all() and beta.sum() < 1
            )
        }

    def nested(self) -> Iterator[Volatility]:
        if self.variances:
            yield replace(self, variances=self.variances - 1)
        if self.shocks > 1:
            yield replace(self, shocks=self.shocks - 1)


@stepwise
def coefficients_at(theta: Floats, layout: Layout, lag: int) -> tuple[float, float, float]:
    """Alpha, gamma and beta, each zero past its last lag."""
    alpha = theta[1 + lag] if lag < layout.alphas else 0.0
    gamma = theta[1 + layout.alphas + lag] if lag < layout.gammas else 0.0
    return alpha, gamma, theta[1 + layout.alphas + layout.gammas + lag] if lag < layout.betas else 0.0


@stepwise
def add_lag(
    theta: Floats,
    layout: Layout,
    state: Floats,
    partials: Floats,
    lag: int,
    term: float,
    slopes: tuple[float, float, float, float, float],
) -> None:
    """Add a lag's term to its sum. `slopes` are in the variance, the shock, alpha, gamma and beta."""
    omega = layout.states + 1
    partials[lag, 0], partials[lag, layout.states] = slopes[0], slopes[1]
    if lag == 0:
        term, partials[0, omega] = term + theta[0], 1.0
    if lag + 1 < layout.states:
        term, partials[lag, lag + 1] = term + state[lag + 1], 1.0
    if lag < layout.alphas:
        partials[lag, omega + 1 + lag] = slopes[2]
    if lag < layout.gammas:
        partials[lag, omega + 1 + layout.alphas + lag] = slopes[3]
    if lag < layout.betas:
        partials[lag, omega + 1 + layout.alphas + layout.gammas + lag] = slopes[4]
    state[lag] = term


@stepwise
def set_variance(state: Floats, partials: Floats, variance: float, slope: float) -> None:
    """Replace the finished sum by the variance that it stands for, which has this slope in it."""
    remember(state, variance, state[0])
    for column in range(partials.shape[1]):
        partials[0, column] *= slope


@helper
def from_shares(
    point: Floats, theta: Floats, jacobian: Floats, first: int, stop: int, skipped: tuple[int, int]
) -> None:
    """Turn the coordinates from `first` to `stop`, but for a `skipped` range, into parts of 1."""
    left = 1.0
    for i in range(first, stop):
        if skipped[0] <= i < skipped[1]:
            continue
        theta[i], jacobian[i, i] = left * point[i], left
        for j in range(first, i):
            jacobian[i, j] = 0.0 if skipped[0] <= j < skipped[1] else -theta[i] / (1 - point[j])
        left *= 1 - point[i]


def to_shares(parts: list[float]) -> list[float]:
    left, shares = 1.0, []
    for part in parts:
        shares.append(min(part / left, NEARLY_ONE))
        left *= 1 - shares[-1]
    return shares
