"""What a law of shocks supplies, and the likelihood that follows from its density."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from groundswell.models.blocks import GAP, MEAN, SHOCK, Layout, lagged, sum_of_logs, unchanged, variance_row
from groundswell.models.parts import call_log_density
from groundswell.support.compiled import Floats, compiled, helper


@dataclass(frozen=True)
class ShockLaw(ABC):
    """A law of mean 0 and variance 1. Its parameters are its `shape`."""

    name = ""
    parameter_names: ClassVar[tuple[str, ...]] = ()
    # Both in the search's coordinates.
    bounds: ClassVar[tuple[tuple[float, float], ...]] = ()
    start: ClassVar[tuple[float, ...]] = ()
    to_parameters = staticmethod(unchanged)

    @staticmethod
    @abstractmethod
    def log_density(shape: Floats, shocks: Floats, out: Floats) -> None:
        """Compiled. Fill the rows of `out`: the log density, its slope in the shock, and in each shape."""

    @abstractmethod
    def quantile(self, shape: Floats, p: Floats) -> Floats: ...

    def log_densities(self, shape: Floats, shocks: Floats) -> Floats:
        """The rows of `log_density`."""
        out = np.empty((2 + len(shape), len(shocks)))
        self.log_density(shape, shocks, out)
        return out

    def draw(self, shape: Floats, size: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self.quantile(shape, rng.random(size))

    def coordinates(self, shape: Floats) -> list[float]:
        """The inverse of `to_parameters`."""
        return shape.tolist()

    def requirements(self, shape: Floats) -> dict[str, bool]:
        """Whether a caller's parameters meet each condition, worded to follow "params must"."""
        return {}

    @property
    def likelihood_block(self) -> Any:
        return _likelihood_block

    @property
    def density_address(self) -> int:
        """The first argument of `likelihood_block`."""
        return call_log_density.address(self.log_density)


@compiled
def _likelihood_block(
    log_density: int,
    shape: Floats,
    layout: Layout,
    work: Floats,
    size: int,
    score: Floats,
    information: Floats,
) -> float:
    """Add a block to the score, and its outer product to the information. Returns its log-likelihood."""
    base, first_shape = variance_row(layout), len(score) - len(shape)
    gap, shock, variance = lagged(work, GAP, 0), lagged(work, SHOCK, 0), lagged(work, base, 0)
    rows, density, terms = np.empty((4, size)), np.empty((2 + len(shape), size)), np.empty((len(score), size))
    standardized, precision, by_mean, by_variance = rows[0], rows[1], rows[2], rows[3]
    for t in range(size):
        precision[t] = 1.0 if gap[t] else 1 / math.sqrt(variance[t])
        standardized[t] = shock[t] * precision[t]
    call_log_density(log_density, shape, standardized, density)
    loglik = sum_of_logs(precision)
    for t in range(size):
        loglik += (1 - gap[t]) * density[0, t]
        by_mean[t] = (gap[t] - 1) * density[1, t] * precision[t]
        by_variance[t] = 0.5 * (gap[t] - 1) * (1 + density[1, t] * standardized[t]) * precision[t] ** 2
    for i in range(len(score)):
        term, slope = terms[i], lagged(work, base + 1 + i, 0)
        for t in range(size):
            term[t] = by_variance[t] * slope[t]
        if i < layout.means:
            slope = lagged(work, MEAN + 1 + i, 0)
            for t in range(size):
                term[t] += by_mean[t] * slope[t]
        elif i >= first_shape:
            slope = density[2 + i - first_shape]
            for t in range(size):
                term[t] += (1 - gap[t]) * slope[t]
        total = 0.0
        for t in range(size):
            total += term[t]
        score[i] += total
        for j in range(i + 1):
            total = 0.0
            for t in range(size):
                total += term[t] * terms[j, t]
            information[i, j] = information[j, i] = information[i, j] + total
    return loglik


@helper
def digamma(x: float) -> float:
    """For x > 0, by recurrence and the asymptotic series. SciPy's cannot be called from cached code."""
    total = 0.0
    while x < 12:
        total, x = total - 1 / x, x + 1
    u = 1 / (x * x)
    return (
        total + math.log(x) - 0.5 / x - u * (1 / 12 - u * (1 / 120 - u * (1 / 252 - u * (1 / 240 - u / 132))))
    )
