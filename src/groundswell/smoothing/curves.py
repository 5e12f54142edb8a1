"""A fitted trend as a function on [0, 1], with its error: the default spline, a kernel fit or a constant."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.models.search.choice import Choice
from groundswell.models.specification import NamedModel
from groundswell.smoothing.kernel.asymptotics import AsymptoticError
from groundswell.smoothing.mixtures import StudentMixture
from groundswell.smoothing.outliers import wild_rows
from groundswell.smoothing.selection import BandwidthChoice, equivalent_bandwidth, spline_choice
from groundswell.smoothing.significance import Claims, polynomial_weights
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.fitting import Others, SplineFit, fit_spline
from groundswell.smoothing.spline.priors import default_prior
from groundswell.smoothing.terms.base import Term, slow_columns
from groundswell.smoothing.terms.breaks import Breaks, StepSearch, greatest_doubt
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.regressors import REGRESSORS, RegressorTerm
from groundswell.support.arrays import Rows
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
    rows: Rows
    """Where the values lie among the rows of the terms."""
    model: NamedModel | None
    timescale: float | None
    """As a share of the span."""
    walk_odds: float
    floor: float
    """Under which no mean can lie."""
    breaks: Breaks = ()
    is_tied: bool = False
    """Whether one value is common, as zero is in rain. Taking off a cycle hides that."""
    may_step: bool = False
    """Whether the steps are for the data to tell, so that there may be more than `breaks`."""
    regressors: RegressorTerm | None = None

    @cached_property
    def wild(self) -> NDArray[np.intp]:
        return wild_rows(self.y)

    def tame(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.delete(values, self.wild) if len(self.wild) else values

    @cached_property
    def used_rows(self) -> Rows:
        """Where the values that are not wild lie among the rows of the terms."""
        if not len(self.wild):
            return self.rows
        return self.tame(np.arange(len(self.y)) if isinstance(self.rows, slice) else self.rows)

    def _columns(self, blocks: Blocks) -> dict[Any, Floats]:
        """Regressors are solved with the spline however little the blocks see of them."""
        table = self.regressors.table[:, self.used_rows] if self.regressors else ()
        regressors = {(REGRESSORS, place): blocks.means(column) for place, column in enumerate(table)}
        cycles = slow_columns(self.terms, blocks, self.used_rows, len(regressors) + len(self.breaks))
        return {**regressors, **cycles}

    def _fit(self, first: SplineFit | None) -> SplineFit:
        known = self.regressors.known if self.regressors else np.empty((0, 1))
        others = Others(self._columns, tuple(one.place for one in self.breaks), known)
        x, y = self.tame(self.x), self.tame(self.y)
        return fit_spline(x, y, others, self.model, self.timescale, first, is_tied=self.is_tied)

    @cached_property
    def first(self) -> SplineFit:
        """A quick fit, of the pilot alone."""
        return self._fit(None)

    @cached_property
    def spline(self) -> SplineFit:
        """The default fit, from which every curve learns its error."""
        return self._fit(self.first)

    @cached_property
    def claims(self) -> Claims:
        steadier = self.steadier.claims if self.steadier else None
        return Claims(self.spline, self.walk_odds, self.breaks, steadier)

    @cached_property
    def steadier(self) -> "TrendProblem | None":
        """Without its most doubtful step, unless that doubt is negligible."""
        doubt = greatest_doubt(self.breaks)
        if doubt < tuning.RARE:
            return None
        return replace(self, breaks=tuple(step for step in self.breaks if step.doubt < doubt))

    def total(self, *terms: Term | None) -> Floats | float:
        """Of these terms, at the observed rows."""
        return sum((term.combined(term.columns())[self.rows] for term in terms if term), 0.0)

    def with_cycles(self, terms: Sequence[CycleTerm]) -> "TrendProblem":
        """With these cycles taken from the values, in place of its own."""
        dropped = (term for term in self.terms if term not in terms)
        added = (term for term in terms if term not in self.terms)
        return replace(self, terms=tuple(terms), y=self.y + self.total(*dropped) - self.total(*added))

    def with_effects(self, fit: SplineFit) -> "TrendProblem":
        """With the fit's estimate of the regressors' effects taken from the values."""
        assert self.regressors is not None
        better = self.regressors.corrected(REGRESSORS, fit.coefficients)
        return replace(self, y=self.y + self.total(self.regressors) - self.total(better), regressors=better)

    def step_search(self) -> StepSearch:
        def refit(steps: Breaks) -> SplineFit:
            return self.first if steps is self.breaks else replace(self, breaks=steps).first

        blocks = self.first.blocks
        prior = default_prior(blocks.filled, blocks.rows, self.timescale and self.timescale / blocks.width)
        return StepSearch(refit, self.tame(self.y), prior)

    @cached_property
    def effects(self) -> list[StudentMixture]:
        """The posterior of each regressor's coefficient, in the units of its term."""
        firsts = self.regressors.coefficients if self.regressors else ()
        return [self.claims.coefficient((REGRESSORS, place), first) for place, first in enumerate(firsts)]

    def total_effect(self) -> Floats:
        """Of the regressors, at every row."""
        assert self.regressors is not None
        return np.array([law.mean for law in self.effects]) @ self.regressors.table

    def effective_count(self, residuals: Floats) -> float:
        """How many independent values would fix the mean level as well, given the residual at every row."""
        error = self.claims.level_error
        return float(np.var(residuals[self.used_rows]) / error**2) if error else float(len(self.y))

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
