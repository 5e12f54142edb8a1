"""Rates, changes and accelerations, as weighted sums of the trend over periods."""

from typing import NamedTuple

import numpy as np

from groundswell.data.periods import Period
from groundswell.smoothing.curves import Curve
from groundswell.smoothing.mixtures import StudentMixture
from groundswell.smoothing.significance import polynomial_weights
from groundswell.support.compiled import Floats

_POINTS_IN_A_GAP = 33
# A period's end and the position of that same time may differ by so much.
_ROUNDING = 1e-13


class Answer(NamedTuple):
    value: float
    """The curve's own. That of a kernel smoother is not the posterior's mean."""
    law: StudentMixture

    def interval(self, level: float) -> tuple[float, float]:
        """The posterior's, stretched if need be to hold the value."""
        low, high = self.law.interval(level)
        return min(low, self.value), max(high, self.value)


def answer(curve: Curve, degree: int, period: Period, less: Period | None = None) -> Answer:
    """The trend's mean (0), slope (1) or second derivative (2) over a period, less that over any other."""
    x = _points(curve.problem.x, period, degree)
    weights = polynomial_weights(x, degree)
    if less:
        others = _points(curve.problem.x, less, degree)
        x, places = np.unique(np.append(x, others), return_inverse=True)
        signed = np.append(weights, -polynomial_weights(others, degree))
        weights = np.bincount(places, signed).astype(np.float64)
    values = curve.at(x)
    # The weights cancel, so the level is taken off first and costs no digits.
    return Answer(float(weights @ (values - values[0])), curve.problem.claims.weighted_sum(x, weights))


def _points(x: Floats, period: Period, degree: int) -> Floats:
    """The observed positions in the period, or even ones if those are too few to fix the polynomial."""
    first, stop = np.searchsorted(x, [period.start - _ROUNDING, period.end + _ROUNDING])
    inside = x[first:stop]
    if len(inside) and np.count_nonzero(np.diff(inside)) >= degree:
        return inside
    return np.linspace(period.start, period.end, _POINTS_IN_A_GAP)
