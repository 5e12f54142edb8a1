"""The compiled ARMA recursions: from values to shocks, from shocks to values, and the coordinates."""

import numpy as np

from groundswell.models.blocks import CENTRED, FEEDBACK, GAP, MEAN, PAST, SHOCK, Layout, lagged
from groundswell.models.feedback import feed_back
from groundswell.support.compiled import Floats, compiled, helper


@compiled
def mean_block(x: Floats, theta: Floats, layout: Layout, work: Floats, slopes: int) -> tuple[int, bool]:
    """Fill the shocks, the conditional mean less its constant, and `slopes` derivatives.

    Returns how many values are missing, and whether any are within reach of a lag.
    """
    p, q, size = layout.ar, layout.ma, len(x)
    gap, centred, shock = lagged(work, GAP, 0), lagged(work, CENTRED, 0), lagged(work, SHOCK, 0)
    level, constant = lagged(work, MEAN, 0), theta[0]
    missing, earlier = 0, 0.0
    for t in range(size):
        absent = x[t] != x[t]
        gap[t] = 1.0 if absent else 0.0
        centred[t] = 0.0 if absent else x[t] - constant
        level[t] = 0.0
        missing += absent
    for t in range(PAST):
        earlier += work[GAP, t]
    has_gaps = missing > 0 or earlier > 0
    in_gaps = max(p, q) * has_gaps
    mean_slope = 1.0
    for lag in range(max(p, q)):
        ar = theta[1 + lag] if lag < p else 0.0
        ma = theta[1 + p + lag] if lag < q else 0.0
        work[FEEDBACK, lag], work[FEEDBACK, PAST + lag] = -ma, ar
        mean_slope -= ar
        past = lagged(work, CENTRED, lag + 1)
        for t in range(size):
            level[t] += (ar + ma) * past[t]
    feed_back(work, MEAN, MEAN + 1, size, q, in_gaps)
    for t in range(size):
        shock[t] = (1 - gap[t]) * (centred[t] - level[t])
    for slope in range(slopes):
        out = lagged(work, MEAN + 1 + slope, 0)
        lag = slope if slope <= p else slope - p
        past_shock, past_level = lagged(work, SHOCK, lag), lagged(work, MEAN, lag)
        if slope == 0:
            for t in range(size):
                out[t] = mean_slope
        else:
            is_ar = 1.0 if slope <= p else 0.0
            for t in range(size):
                out[t] = past_shock[t] + is_ar * past_level[t]
    feed_back(work, MEAN + 1, MEAN + 1 + slopes, size, q, in_gaps)
    return missing, has_gaps


@compiled
def run(ar: Floats, ma: Floats, past: Floats, paths: Floats) -> None:
    """Overwrite the shocks in `paths` with their values. `past` has the last PAST values, then shocks."""
    ring = np.empty((2, PAST))
    for path in range(len(paths)):
        for slot in range(PAST - max(len(ar), len(ma)), PAST):
            ring[0, slot], ring[1, slot] = past[0, slot], past[1, slot]
        for t in range(paths.shape[1]):
            value = shock = paths[path, t]
            for lag in range(len(ar)):
                value += ar[lag] * ring[0, (t - 1 - lag) & (PAST - 1)]
            for lag in range(len(ma)):
                value += ma[lag] * ring[1, (t - 1 - lag) & (PAST - 1)]
            ring[0, t & (PAST - 1)], ring[1, t & (PAST - 1)], paths[path, t] = value, shock, value


@helper
def from_partials(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """Coefficients from partial autocorrelations, by the Durbin-Levinson recursion."""
    # The plus sign of the ma terms turns the recursion's sign round.
    for first, lags, sign in ((1, layout.ar, -1.0), (1 + layout.ar, layout.ma, 1.0)):
        for last in range(first + 1, first + lags):
            partial = sign * point[last]
            for low in range(first, (first + last + 1) // 2):
                high = first + last - 1 - low
                for j in range(first, last):
                    a, b = jacobian[low, j], jacobian[high, j]
                    jacobian[low, j], jacobian[high, j] = a + partial * b, b + partial * a
                a, b = theta[low], theta[high]
                jacobian[low, last], jacobian[high, last] = sign * b, sign * a
                theta[low], theta[high] = a + partial * b, b + partial * a
