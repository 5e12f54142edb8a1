"""An exponentially weighted average of squares: σ² = decay σ² + (1 - decay) z². RiskMetrics fixes 0.94."""

import math
from typing import Any

import numpy as np

from groundswell.models.blocks import (
    CEILING,
    FEEDBACK,
    GAP,
    MEAN,
    NEARLY_ONE,
    PAST,
    SHOCK,
    Layout,
    lagged,
    variance_row,
)
from groundswell.models.feedback import feed_back
from groundswell.models.volatility.base import Volatility
from groundswell.support.compiled import Floats, compiled, stepwise


@stepwise
def _step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
    decay = theta[0]
    if math.isnan(shock):
        partials[0, 0], partials[0, 1], partials[0, 2] = 1.0, 0.0, 0.0
    else:
        partials[0, 0], partials[0, 1], partials[0, 2] = decay, 2 * (1 - decay) * shock, state[0] - shock**2
        state[0] = decay * state[0] + (1 - decay) * shock**2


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
    own, decay, base = layout.means + 1, theta[layout.means], variance_row(layout)
    gap, shock, variance = lagged(work, GAP, 1), lagged(work, SHOCK, 1), lagged(work, base, 1)
    work[FEEDBACK, 0], work[FEEDBACK, PAST] = decay, 1.0
    for row in range(1 + slopes):
        out, other = lagged(work, base + row, 0), lagged(work, MEAN + row if 0 < row < own else SHOCK, 1)
        factor = 1 - decay if row == 0 else 2 * (decay - 1) if row < own else -1.0 if row == own else 0.0
        for t in range(size):
            out[t] = factor * shock[t] * other[t]
        if row == own:
            for t in range(size):
                out[t] += (1 - gap[t]) * variance[t]
        if row == 0:
            feed_back(work, base, base + 1, size, 1, 1 * has_gaps)
            for t in range(size):
                out[t] = max(out[t], 1 / CEILING)
    feed_back(work, base + 1, base + 1 + min(slopes, own), size, 1, 1 * has_gaps)


class Ewma(Volatility):
    form = "ewma"
    step = staticmethod(_step)
    is_linear = True

    @property
    def variance_block(self) -> Any:
        return _variance_block

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("decay",)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(1 - NEARLY_ONE, NEARLY_ONE)]

    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        return np.array([1 - reaction])

    def rescaled(self, theta: Floats, unit: float) -> Floats:
        return theta

    def persistence(self, theta: Floats) -> float:
        return 1.0

    def requirements(self, theta: Floats) -> dict[str, bool]:
        return {"have decay between 0 and 1": 0 < theta[0] < 1}

    def obstacles(self, theta: Floats, shocks: Floats, has_moving_mean: bool) -> list[str]:
        return ["EWMA volatility has no long-run level"]
