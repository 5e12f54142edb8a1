"""A fitted trend as a function on [0, 1], with its error: the default spline, a kernel fit or a constant."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.models.search.choice import Choice
from groundswell.models.specification import NamedModel
from groundswell.smoothing.kernel.asymptotics import AsymptoticError
from groundswell.smoothing.outliers import wild_rows
from groundswell.smoothing.selection import BandwidthChoice, equivalent_bandwidth, spline_choice
from groundswell.smoothing.significance import Claims, polynomial_weights
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.fitting import Others, SplineFit, fit_spline
from groundswell.smoothing.terms.base import Term, slow_columns
from groundswell.smoothing.terms.breaks import Break
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.regressors import REGRESSORS, RegressorTerm
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property

_POINTS_PER_BLOCK, _LEAST_POINTS = 4, 256


@dataclass(frozen=True, eq=False)
class TrendProblem:
    """Observed values at ascending positions from 0 to 1, less a first estimate of the other terms."""

    x: Floats
    y: Floats
    terms: tuple[CycleTerm, ...]
    rows: NDArray[np.intp] | slice
    """Where the values lie among the rows of the terms."""
    model: NamedModel | None
    timescale: float | None
    """As a share of the span."""
    walk_odds: float
    floor: float
    """Under which no mean can lie."""
    breaks: tuple[Break, ...] = ()
    regressors: RegressorTerm | None = None

    @cached_property
    def wild(self) -> NDArray[np.intp]:
        return wild_rows(self.y)

    def tame(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.delete(values, self.wild) if len(self.wild) else values

    def means(self, blocks: Blocks, column: Floats) -> Floats:
        return blocks.means(self.tame(column[self.rows]))

    def _columns(self, blocks: Blocks) -> dict[Any, Floats]:
        """Regressors are solved with the spline however little the blocks see of them."""
        table = self.regressors.table if self.regressors else ()
        own = {(REGRESSORS, place): self.means(blocks, column) for place, column in enumerate(table)}
        taken = len(own) + len(self.breaks)
        return {**own, **slow_columns(self.terms, blocks, lambda column: self.tame(column[self.rows]), taken)}

    def _fit(self, first: SplineFit | None) -> SplineFit:
        known = self.regressors.known if self.regressors else np.empty((0, 1))
        others = Others(self._columns, tuple(one.place for one in self.breaks), known)
        return fit_spline(self.tame(self.x), self.tame(self.y), others, self.model, self.timescale, first)

    @cached_property
    def first(self) -> SplineFit:
        """A quick fit, of the pilot alone."""
        return self._fit(None)

    def fitted(self, *, pilot_only: bool = False) -> SplineFit:
        return self.first if pilot_only else self.spline

    @cached_property
    def spline(self) -> SplineFit:
        """The default fit, from which every curve learns its error."""
        return self._fit(self.first)

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.spline, self.walk_odds, self.breaks)

    def total(self, *terms: Term | None) -> Floats | float:
        """Of these terms, at the observed rows."""
        return sum((term.combined(term.columns())[self.rows] for term in terms if term), 0.0)

    def with_effects(self, fit: SplineFit) -> "TrendProblem":
        """With the fit's estimate of the regressors' effects taken from the values."""
        better = self.regressors and self.regressors.corrected(REGRESSORS, fit.coefficients)
        y = self.y + self.total(self.regressors) - self.total(better)
        return replace(self, y=y, regressors=better)

    @cached_property
    def long_run_variance(self) -> float:
        """What each value adds to the variance of a long sum, under the noise's model from step to step."""
        noise = self.spline.noise
        if noise is None:
            return 0.0
        gain = (1 + noise.arma.ma.sum()) / (1 - noise.arma.ar.sum())
        return float((self.spline.unit * gain) ** 2 * np.mean(noise.residuals**2))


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
    def breaks(self) -> tuple[Break, ...]:
        return ()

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


class SplineCurve(Curve):
    method = "auto"

    @property
    def breaks(self) -> tuple[Break, ...]:
        return self.problem.breaks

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
        values = self.problem.spline.at(x, derivative)
        if self.floor == -np.inf:
            return values
        return (
            values * (self.problem.spline.at(x) > self.floor)
            if derivative
            else np.maximum(values, self.floor)
        )

    def error(self, x: Floats, derivative: int = 0) -> Floats:
        spline = self.problem.spline
        variance = np.abs(spline.covariance(x, derivative, derivative))
        for one in () if derivative else self.breaks:
            variance += spline.coefficients.get(one.place, 0.0) ** 2 * np.abs(one.misplacement(x))
        return np.sqrt(variance)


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
