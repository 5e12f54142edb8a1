"""Student t shocks of variance 1, with nu degrees of freedom. Bollerslev (1987)."""

import math

import numpy as np

from groundswell.models.blocks import BLOCK, Layout, sum_of_logs
from groundswell.models.shocks.base import ShockLaw, digamma
from groundswell.support.compiled import Floats, compiled, helper
from groundswell.support.lanes import branchless_log

_LEAST_NU, _MOST_NU = 2.05, 500.0
_SECTIONS = 20
_GOLDEN = (math.sqrt(5) - 1) / 2


@helper
def log_constant(nu: float) -> tuple[float, float]:
    """The log of the density at zero, and its derivative."""
    value = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - 0.5 * math.log(math.pi * (nu - 2))
    return value, 0.5 * (digamma((nu + 1) / 2) - digamma(nu / 2) - 1 / (nu - 2))


@compiled
def _log_density(shape: Floats, shocks: Floats, out: Floats) -> None:
    nu = shape[0]
    constant, constant_slope = log_constant(nu)
    for t in range(len(shocks)):
        out[0, t] = branchless_log(1 + shocks[t] * shocks[t] / (nu - 2))
    for t in range(len(shocks)):
        shock, logged = shocks[t], out[0, t]
        pull = (nu + 1) * shock / (nu - 2 + shock * shock)
        out[0, t], out[1, t] = constant - 0.5 * (nu + 1) * logged, -pull
        out[2, t] = constant_slope + 0.5 * (pull * shock / (nu - 2) - logged)


@compiled
def _to_parameters(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """The coordinate is 1 / nu, in which the likelihood keeps its curvature as the law nears the normal."""
    theta[0], jacobian[0, 0] = 1 / point[0], -1 / point[0] ** 2


class Student(ShockLaw):
    name = "t"
    parameter_names = ("nu",)
    bounds = ((1 / _MOST_NU, 1 / _LEAST_NU),)
    start = (1 / 8,)
    log_density, to_parameters = staticmethod(_log_density), staticmethod(_to_parameters)

    def coordinates(self, shape: Floats) -> list[float]:
        return [1 / shape[0]]

    def requirements(self, shape: Floats) -> dict[str, bool]:
        return {"have nu > 2, for the shocks to have a variance": shape[0] > 2}

    def quantile(self, shape: Floats, p: Floats) -> Floats:
        from scipy.special import stdtrit

        return stdtrit(shape[0], p) * math.sqrt(1 - 2 / shape[0])

    def draw(self, shape: Floats, size: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_t(shape[0], size) * np.sqrt(1 - 2 / shape[0])


@compiled
def profile_loglik(shocks: Floats) -> float:
    """The log-likelihood under the Student t law of the best scale and degrees of freedom.

    It is a golden-section search on log c, c = ν scale², since the best ν follows from c. It ranks every
    model that is tried, so it is compiled, and a pass takes one logarithm for each run of products.
    """
    count, terms = len(shocks), np.zeros(BLOCK)
    low, high, kept, best = -30.0, 10.0, 0.0, -np.inf
    for section in range(_SECTIONS):
        probe = low + high - kept if section else low + _GOLDEN * (high - low)
        precision, total = math.exp(-probe), 0.0
        for start in range(0, count, BLOCK):
            block = shocks[start : start + BLOCK]
            for t in range(len(block)):
                terms[t] = 1 + precision * block[t] * block[t]
            total += sum_of_logs(terms[: len(block)])
        # The likelihood equation for ν, with the digamma function expanded to second order.
        freedom = max((1 + math.sqrt(1 + 2 * total / count)) * count / (2 * total), 2.0)
        constant = (
            math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - 0.5 * (math.log(math.pi) + probe)
        )
        loglik = count * constant - (freedom + 1) / 2 * total
        if loglik > best:
            best, kept, probe = loglik, probe, kept
        if section:
            low, high = (probe, high) if probe < kept else (low, probe)
    return best
