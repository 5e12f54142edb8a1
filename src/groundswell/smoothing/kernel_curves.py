"""A kernel smoother as a trend: its bandwidth under a model of the noise, and its error."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.bands import replicas
from groundswell.smoothing.curves import Curve
from groundswell.smoothing.kernel.asymptotics import AsymptoticError, Asymptotics, bandwidth_interval
from groundswell.smoothing.kernel.criteria import select_bandwidth, select_on_curve
from groundswell.smoothing.kernel.local import Design, Smoother, edge_weight
from groundswell.smoothing.kernel.residuals import ResidualCurve
from groundswell.smoothing.kernel.search import Selection
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.selection import BandwidthChoice
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.support.arrays import moving_average
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

_MOST_LAGS, _NEGLIGIBLE_CORRELATION = 2000, 1e-4
_QUADRATURE_POINTS = 2000
_INTERVAL_REPLICAS = 100


@dataclass(frozen=True, eq=False)
class KernelProblem:
    """A trend's problem on the smoother's own axis, where the first of `rows` even times is at 1 / rows."""

    trend: TrendProblem
    smoother: Smoother
    rows: int
    is_grid: bool

    def positions(self, x: Floats) -> Floats:
        return (1 + (self.rows - 1) * x) / self.rows

    @cached_property
    def design(self) -> Design:
        return Design(None if self.is_grid else self.positions(self.trend.x), len(self.trend.x))

    @cached_property
    def correlation(self) -> Floats | None:
        """The noise's autocorrelations, or None where it has none."""
        model = self.trend.model
        noise = self.trend.spline.noise if model is None or model.has_moving_mean else None
        if not (noise and noise.has_moving_mean):
            return None
        correlation = noise.autocorrelation(min(self.design.n - 1, _MOST_LAGS))
        return correlation[: np.flatnonzero(np.abs(correlation) > _NEGLIGIBLE_CORRELATION)[-1] + 1]

    @property
    def marginal_variance(self) -> float:
        spline = self.trend.spline
        return spline.unit**2 * float(spline.noise.data.var()) if spline.noise else 0.0


@dataclass(frozen=True, eq=False)
class Chooser:
    """A rule for the bandwidth: a published criterion, or "auto"."""

    criterion: str
    variance: float | None
    search: tuple[float, float] | None

    def select(self, problem: KernelProblem) -> Selection:
        if self.criterion == "auto":
            return self._least_risk(problem)
        variance = self.variance
        if self.criterion == "mallows" and variance is None and problem.correlation is not None:
            variance = problem.marginal_variance
        return select_bandwidth(
            problem.design,
            problem.trend.y,
            problem.smoother,
            self.criterion,
            variance,
            problem.correlation,
            self.search,
        )

    def _least_risk(self, problem: KernelProblem) -> Selection:
        """The least mean squared error, were the default fit the true trend.

        On a curve free of noise, Mallows' sum of squares is the squared bias, and this variance
        turns its penalty into the variance of the fit.
        """
        grid, middle = Design(None, _QUADRATURE_POINTS), 0.5
        row = problem.smoother.weights_at(grid, 0.1, middle)
        variance = float(problem.trend.long_run_variance * (row @ row) / (2 * row.max()))
        curve = problem.trend.spline.at(problem.trend.x)
        return select_bandwidth(
            problem.design, curve, problem.smoother, "mallows", variance, None, self.search
        )

    def interval(
        self, problem: KernelProblem, bandwidth: float, level: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """For the bandwidth with the least error on these data: by the theorem where it holds."""
        design, smoother = problem.design, problem.smoother
        if self.criterion != "auto" and smoother.degree <= 1 and problem.correlation is None:
            return bandwidth_interval(design, problem.trend.y, smoother, bandwidth, level, self.variance)
        ratios = []
        for truth, y in replicas(problem.trend, _INTERVAL_REPLICAS, rng):
            errors = ResidualCurve(design, y, smoother, truth(problem.trend.x))
            best = select_on_curve(errors, "error", search=self.search).bandwidth
            ratios.append(best / self.select(replace(problem, trend=replace(problem.trend, y=y))).bandwidth)
        low, high = bandwidth * np.quantile(ratios, [0.5 - level / 2, 0.5 + level / 2])
        return float(low), float(high)


@dataclass(frozen=True, eq=False)
class KernelCurve(Curve):
    smoothing: KernelProblem
    width: float
    chooser: Chooser | None
    search: Selection | None
    y: Floats
    """What is smoothed. The error always comes from `problem`."""
    _errors: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return self.smoothing.smoother.method

    @property
    def bandwidth(self) -> float:
        return self.width

    @property
    def outliers(self) -> NDArray[np.intp]:
        return np.empty(0, np.intp)

    @property
    def floor(self) -> float:
        return -np.inf

    @property
    def terms(self) -> tuple[CycleTerm, ...]:
        return self.problem.terms

    @property
    def choice(self) -> BandwidthChoice | None:
        if not (self.chooser and self.search):
            return None
        criterion = "estimated risk" if self.chooser.criterion == "auto" else self.chooser.criterion
        return BandwidthChoice(
            criterion, self.search, partial(self.chooser.interval, self.smoothing, self.width)
        )

    def in_words(self, width: str) -> str:
        chosen = f", chosen by {self.choice.criterion}" if self.choice else ""
        return f"{self.method}, {self.kernel.name} window of ± {width}{chosen}"

    def asymptotic_error(self) -> AsymptoticError:
        """With the curvature and the noise of the default fit, which allows for correlation."""
        degree = self.smoothing.smoother.degree
        if degree > 1:
            return super().asymptotic_error()
        grid = super().grid()
        u = np.ones(len(grid)) if degree else edge_weight(grid)
        theory = Asymptotics.from_curvature(self.kernel, self.problem.spline.at(grid, 2), u)
        return AsymptoticError(theory, len(self.y), self.problem.long_run_variance)

    def at(self, x: Floats, derivative: int = 0) -> Floats:
        own = self.smoothing
        values = own.smoother.fit(own.design, self.y, self.width, None, own.positions(x), derivative)
        return values * (1 - 1 / own.rows) if derivative else values

    def fitted(self) -> Floats:
        return self.smoothing.smoother.fit(self.smoothing.design, self.y, self.width)

    def refit(self, y: Floats) -> Curve:
        return replace(self, y=y)

    def grid(self) -> Floats:
        points = min(math.ceil(4 / self.width), 4 * self.smoothing.rows)
        return np.linspace(0, 1, max(points, len(super().grid())))

    def error(self, x: Floats, derivative: int = 0) -> Floats:
        if derivative not in self._errors:
            self._errors[derivative] = self._tabulated_error(derivative)
        return np.interp(x, *self._errors[derivative])

    def _tabulated_error(self, derivative: int) -> tuple[Floats, Floats]:
        """The posterior's mean squared distance from this curve.

        It would dip wherever the curve crosses the posterior mean, so it is held up to its mean over a
        window.
        """
        grid, spline = self.grid(), self.problem.spline
        squares = np.square(self.at(grid, derivative) - spline.at(grid, derivative))
        reach = math.ceil(self.width * len(grid))
        window = self.kernel(np.arange(-reach, reach + 1) / reach)
        averages = moving_average(squares, np.ones(len(grid)), window)
        variance = np.abs(spline.covariance(grid, derivative, derivative))
        return grid, np.sqrt(variance + np.maximum(squares, averages))
