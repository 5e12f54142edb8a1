"""A fitted trend as a function on [0, 1], with its error: the default spline, a kernel fit or a constant."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.models.search.choice import Choice
from groundswell.smoothing.kernel.asymptotics import AsymptoticError
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.selection import BandwidthChoice, equivalent_bandwidth, spline_choice
from groundswell.smoothing.significance import polynomial_weights
from groundswell.smoothing.terms.breaks import Breaks, greatest_doubt
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property

_POINTS_PER_BLOCK, _LEAST_POINTS = 4, 256


@dataclass(frozen=True, eq=False)
class Curve(ABC):
    problem: TrendProblem
    kernel: Kernel

    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    @abstractmethod
    def bandwidth(self) -> float:
        """The half-width, as a share of the span, of the kernel or of one as supple."""

    @abstractmethod
    def at(self, x: Floats, derivative: int = 0) -> Floats: ...

    @abstractmethod
    def error(self, x: Floats, derivative: int = 0) -> Floats:
        """The root mean squared distance from the true trend, or from its slope, bias included."""

    @abstractmethod
    def in_words(self, width: str) -> str:
        """The method, given its half-width in words."""

    @property
    def outliers(self) -> NDArray[np.intp]:
        """The values that were set aside."""
        return self.problem.wild

    @property
    def floor(self) -> float:
        return self.problem.floor

    @property
    def breaks(self) -> Breaks:
        return ()

    def rival(self, least_chance: float) -> "Rival | None":
        """The curve with one more step, if that is as likely as this."""
        return None

    @property
    def terms(self) -> tuple[CycleTerm, ...]:
        """The cycles, as solved jointly with the curve."""
        solved = self.problem.spline.coefficients
        return tuple(term.corrected(place, solved) for place, term in enumerate(self.problem.terms))

    @property
    def choice(self) -> BandwidthChoice | None:
        return None

    def noise_of(self, residuals: Floats) -> Choice | None:
        """The curve's own model of the noise, if it has one, fitted to its residuals."""
        return None

    def asymptotic_error(self) -> AsymptoticError:
        raise InputError(
            f"The asymptotic error is known for 'local-linear' and 'priestley-chao', and the method is "
            f"{self.method!r}: call trend with one of those."
        )

    def tube_length(self, derivative: int = 0) -> float:
        """The angle through which the posterior's standardised error turns over the span."""
        covariance, grid = self.problem.spline.covariance, self.grid()
        own, slope = (covariance(grid, order, order) for order in (derivative, derivative + 1))
        if not own.all():
            return 0.0
        cross = covariance(grid, derivative, derivative + 1)
        return float(np.sqrt(np.maximum(slope / own - np.square(cross / own), 0.0)).mean())

    def refit(self, y: Floats) -> "Curve":
        """The same estimator on other values."""
        return replace(self, problem=replace(self.problem, y=y))

    def fitted(self) -> Floats:
        return self.at(self.problem.x)

    def overall_slope(self) -> float:
        """Over the span, of the least-squares line through the curve."""
        fitted = self.fitted()
        return float(polynomial_weights(self.problem.x, 1) @ (fitted - fitted[0]))

    def target(self, truth: Callable[..., Floats], x: Floats, derivative: int) -> Floats:
        """What this kind of curve estimates, given the true trend."""
        return truth(x, derivative)

    def grid(self) -> Floats:
        """Enough points to follow the curve."""
        return np.linspace(0, 1, max(_POINTS_PER_BLOCK * self.problem.spline.blocks.count, _LEAST_POINTS))


class Rival(NamedTuple):
    curve: Curve
    chance: float


class SplineCurve(Curve):
    method = "auto"

    @property
    def breaks(self) -> Breaks:
        return self.problem.breaks

    def rival(self, least_chance: float) -> Rival | None:
        problem, least = self.problem, math.log(least_chance)
        found = problem.step_search().one_more(problem.breaks, least) if problem.may_step else None
        if found is None or found.log_odds < least:
            return None
        chance = 1 / (1 + math.exp(-found.log_odds))
        return Rival(replace(self, problem=replace(problem, breaks=(*problem.breaks, found.step))), chance)

    @cached_property
    def bandwidth(self) -> float:
        return float(equivalent_bandwidth(2 + self.problem.spline.freedoms.sum(), self.kernel))

    @property
    def choice(self) -> BandwidthChoice | None:
        return spline_choice(self.problem.spline, self.bandwidth, self.kernel)

    def noise_of(self, residuals: Floats) -> Choice | None:
        spline = self.problem.spline
        if not (spline.noise and spline.ranking):
            return None
        best, first = spline.noise.refit(residuals), spline.ranking[0]
        # The rivals keep the margins by which they lost on the first residuals.
        shift = best.loglik - first.loglik
        return Choice(
            best,
            tuple(one._replace(loglik=one.loglik + shift, bic=one.bic - 2 * shift) for one in spline.ranking),
        )

    def in_words(self, width: str) -> str:
        return f"adaptive spline, like a window of ± {width}"

    def at(self, x: Floats, derivative: int = 0) -> Floats:
        values = _posterior_mean(self.problem, x, derivative)
        if self.floor == -np.inf:
            return values
        if derivative:
            return values * (_posterior_mean(self.problem, x, 0) > self.floor)
        return np.maximum(values, self.floor)

    def error(self, x: Floats, derivative: int = 0) -> Floats:
        return np.sqrt(_posterior_variance(self.problem, x, derivative))


def _posterior_mean(problem: TrendProblem, x: Floats, derivative: int) -> Floats:
    """With a doubtful step and without it, each by its probability."""
    own = problem.spline.at(x, derivative)
    if problem.steadier is None:
        return own
    doubt = greatest_doubt(problem.breaks)
    return (1 - doubt) * own + doubt * _posterior_mean(problem.steadier, x, derivative)


def _posterior_variance(problem: TrendProblem, x: Floats, derivative: int) -> Floats:
    spline = problem.spline
    variance = np.abs(spline.covariance(x, derivative, derivative))
    if derivative == 0:
        for step in problem.breaks:
            variance += spline.coefficients.get(step.place, 0.0) ** 2 * np.abs(step.misplacement(x))
    if problem.steadier is None:
        return variance
    doubt = greatest_doubt(problem.breaks)
    distance = _posterior_mean(problem.steadier, x, derivative) - spline.at(x, derivative)
    others = _posterior_variance(problem.steadier, x, derivative)
    return (1 - doubt) * variance + doubt * others + doubt * (1 - doubt) * distance**2


class FlatCurve(Curve):
    """The mean of the values."""

    method, bandwidth = "constant", 1.0

    def in_words(self, width: str) -> str:
        return "a constant level"

    def at(self, x: Floats, derivative: int = 0) -> Floats:
        return np.full(len(x), 0.0 if derivative else self.problem.spline.centre)

    def error(self, x: Floats, derivative: int = 0) -> Floats:
        return np.full(len(x), 0.0 if derivative else self.problem.claims.level_error)

    def tube_length(self, derivative: int = 0) -> float:
        return 0.0

    def target(self, truth: Callable[..., Floats], x: Floats, derivative: int) -> Floats:
        return np.full(len(x), truth(self.problem.x, 0).mean())
