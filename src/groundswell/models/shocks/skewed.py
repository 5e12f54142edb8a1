"""Hansen's (1994) skewed t: a Student t stretched by 1 - skew to the left and 1 + skew to the right."""

import math

import numpy as np

from groundswell.models.shocks.base import ShockLaw
from groundswell.models.shocks.student import Student, log_constant
from groundswell.support.compiled import Floats, compiled, helper
from groundswell.support.lanes import branchless_log

_MOST_SKEW = 0.99
_SYMMETRIC = Student()


@helper
def _moments(nu: float, skew: float) -> tuple[float, float, float, float]:
    """The stretched law's mean and standard deviation, and the mean's derivatives in nu and skew."""
    constant, constant_slope = log_constant(nu)
    by_skew = 4 * math.exp(constant) * (nu - 2) / (nu - 1)
    mean = skew * by_skew
    by_nu = mean * (constant_slope + 1 / (nu - 2) - 1 / (nu - 1))
    return mean, math.sqrt(1 + 3 * skew * skew - mean * mean), by_nu, by_skew


@compiled
def _log_density(shape: Floats, shocks: Floats, out: Floats) -> None:
    nu, skew = shape[0], shape[1]
    constant, constant_slope = log_constant(nu)
    mean, spread, mean_by_nu, mean_by_skew = _moments(nu, skew)
    spread_by_nu, spread_by_skew = -mean * mean_by_nu / spread, (3 * skew - mean * mean_by_skew) / spread
    constant += math.log(spread)
    for t in range(len(shocks)):
        stretched = mean + spread * shocks[t]
        out[1, t] = stretched / (1 + math.copysign(1.0, stretched) * skew)
    for t in range(len(shocks)):
        out[0, t] = branchless_log(1 + out[1, t] * out[1, t] / (nu - 2))
    for t in range(len(shocks)):
        shock, logged, plain = shocks[t], out[0, t], out[1, t]
        pull = (nu + 1) * plain / (nu - 2 + plain * plain)
        slope = -pull / (1 + math.copysign(1.0, plain) * skew)
        out[0, t], out[1, t] = constant - 0.5 * (nu + 1) * logged, slope * spread
        by_nu = constant_slope + 0.5 * (pull * plain / (nu - 2) - logged)
        out[2, t] = by_nu + spread_by_nu / spread + slope * (mean_by_nu + spread_by_nu * shock)
        out[3, t] = spread_by_skew / spread + slope * (mean_by_skew + spread_by_skew * shock - abs(plain))


class SkewedStudent(ShockLaw):
    name = "skew-t"
    parameter_names = ("nu", "skew")
    bounds = (*Student.bounds, (-_MOST_SKEW, _MOST_SKEW))
    start = (*Student.start, 0.0)
    log_density, to_parameters = staticmethod(_log_density), staticmethod(Student.to_parameters)

    def coordinates(self, shape: Floats) -> list[float]:
        return [*_SYMMETRIC.coordinates(shape), shape[1]]

    def requirements(self, shape: Floats) -> dict[str, bool]:
        return _SYMMETRIC.requirements(shape) | {"have skew between -1 and 1": abs(shape[1]) < 1}

    def quantile(self, shape: Floats, p: Floats) -> Floats:
        nu, skew = shape.tolist()
        mean, spread, _, _ = _moments(nu, skew)
        beyond_mode = p - (1 - skew) / 2
        stretch = 1 + np.sign(beyond_mode) * skew
        return (stretch * _SYMMETRIC.quantile(shape, 0.5 + beyond_mode / stretch) - mean) / spread
