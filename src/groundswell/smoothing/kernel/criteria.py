"""Bandwidth selection by Mallows' CL, the GCV family or leave-one-out cross-validation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from groundswell.smoothing.kernel.local import MARGIN, Design, Smoother
from groundswell.smoothing.kernel.residuals import ResidualCurve, trace_inflation
from groundswell.smoothing.kernel.search import Selection, minimise
from groundswell.support.arrays import writable
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_choice
from groundswell.support.lazy import cached_property

PENALTIES: dict[str, Callable[[float], float]] = {
    "gcv": lambda t: 1 / (1 - t) ** 2,
    "shibata": lambda t: 1 + 2 * t,
    "aic": lambda t: math.exp(2 * t),
    "fpe": lambda t: (1 + t) / (1 - t),
    "rice": lambda t: 1 / (1 - 2 * t),
}
CRITERIA = ("mallows", *PENALTIES, "cv")

PRIESTLEY_CHAO_RANGE = (0.0025, MARGIN)
# The most that t = tr(UL)/tr(U) may be. RSS vanishes as t nears one, faster than most penalties grow.
_FAMILY_TRACE, _OTHER_TRACE = 0.1, 0.5
# However short the series, GCV may use this many degrees of freedom beyond one global polynomial.
_SHORT_SERIES_FREEDOM = 3
# Steps of refinement: a little over a half and a third of the scan's. A cubic's score turns faster.
_STEP, _CUBIC_STEP = 1.19, 1.123
# Whitening uses at most this many lags, and drops last coefficients smaller than this.
_WHITENING_LAGS, _NEGLIGIBLE_COEFFICIENT = 50, 1e-3


@dataclass(frozen=True, eq=False)
class _Criterion:
    """One criterion on one residual curve, in the form that the search takes."""

    curve: ResidualCurve
    name: str
    variance: float = 0.0
    correlation: Floats | None = None

    @cached_property
    def most_trace(self) -> float:
        if self.name not in PENALTIES:
            return _OTHER_TRACE
        freedom = self.curve.smoother.degree + 1 + _SHORT_SERIES_FREEDOM if self.name == "gcv" else 0
        return min(max(_FAMILY_TRACE, freedom / self.curve.design.n), _OTHER_TRACE)

    @property
    def step(self) -> float:
        return _CUBIC_STEP if self.curve.smoother.degree > 1 else _STEP

    @property
    def flatness(self) -> float:
        # A quarter of the price of one degree of freedom.
        return 0.5 / self.curve.design.n

    def inflation(self, h: float) -> float:
        if self.correlation is None:
            return 1.0
        return trace_inflation(self.curve.design.n, h, self.curve.smoother, self.correlation)

    def combine(self, rss: float, t: float) -> float:
        if self.name == "mallows":
            return rss + 2 * self.variance * t * self.curve.total_weight / self.curve.design.n
        if self.name == "error":
            return rss
        # Past the limit a score is never chosen, but it must stay finite.
        return rss * PENALTIES.get(self.name, PENALTIES["gcv"])(min(t, 0.999 * _OTHER_TRACE))

    def evaluate(self, h: float, level: int) -> tuple[float, float]:
        rss, trace, left_out = self.curve.sums(h, level)
        t = trace * self.inflation(h)
        score = left_out if self.name == "cv" else self.combine(rss, t)
        return score, (max(t, trace) if self.name in PENALTIES else trace) / self.most_trace

    def level(self, h: float, refined: bool) -> int:
        return self.curve.level(h, refined)

    def lower_bound(self, h: float, wider: float) -> float:
        if self.name == "error":
            return 0.0
        # tr L grows as 1/h, on top of the degrees of freedom that the ends add.
        n, known = self.curve.design.n, self.curve.sums(wider, self.level(wider, False)).trace
        ends = min((self.curve.smoother.degree + 1) / (2 * n), known)
        if self.most_trace > ends:
            h = max(h, wider * (known - ends) / (self.most_trace - ends))
        trace, inflation = ends + (known - ends) * wider / h, self.inflation(h)
        return self.combine(self.curve.least_rss(h, trace, inflation), trace * inflation)


def select_bandwidth(
    design: Design,
    y: Floats,
    smoother: Smoother,
    criterion: str,
    variance: float | None = None,
    correlation: Floats | None = None,
    search: tuple[float, float] | None = None,
) -> Selection:
    """The bandwidth that minimises `criterion`, one of `CRITERIA`, with the curve that was searched.

    `variance` is the noise's marginal variance for "mallows", estimated from differences if absent.
    `correlation` holds the noise's autocorrelations from lag 0, counted in rows; later lags are zero.
    `search` is a (low, high) range, of which only the part that smooths enough is used.
    """
    check_choice("bandwidth", criterion, CRITERIA)
    if correlation is not None:
        correlation = writable(correlation) if np.any(correlation[1:]) else None
    if criterion == "cv" and correlation is not None:
        (design, y), correlation = _whiten(design, y, correlation), None
    return select_on_curve(ResidualCurve(design, y, smoother), criterion, variance, correlation, search)


def select_on_curve(
    curve: ResidualCurve,
    criterion: str,
    variance: float | None = None,
    correlation: Floats | None = None,
    search: tuple[float, float] | None = None,
) -> Selection:
    """Select on a curve that several criteria share. The criterion "error" is the bare sum of squares."""
    if criterion == "mallows" and variance is None:
        variance = noise_variance(curve.design, curve.y, correlation)
    objective = _Criterion(curve, criterion, variance or 0.0, correlation)
    low, high = search or _default_range(curve.design.n, curve.smoother)
    if criterion == "cv" and curve.design.x is None:
        # Any narrower, and an end's window would not determine the polynomial without its own point.
        low = min(max(low, (curve.smoother.degree + 1.01) / curve.design.n), high)
    return minimise(objective, float(low), float(high), chosen_by_caller=search is not None)


def scores_on_curve(
    curve: ResidualCurve, criterion: str, bandwidths: list[float], variance: float, correlation: Floats | None
) -> Floats:
    """The criterion at the given bandwidths, however little they smooth."""
    objective = _Criterion(curve, criterion, variance, correlation)
    return np.array([objective.evaluate(h, curve.level(h, refined=True))[0] for h in bandwidths])


def _default_range(n: int, smoother: Smoother) -> tuple[float, float]:
    if smoother.degree:
        # The limit on the trace ends the search sooner, unless the times are tied or clustered.
        return 0.01 / n, 1.0
    low, high = PRIESTLEY_CHAO_RANGE
    return low, min(max(high, smoother.kernel.peak / (_OTHER_TRACE * n)), 0.5)


def noise_variance(design: Design, y: Floats, correlation: Floats | None = None) -> float:
    """The marginal variance of the noise, from each value's distance to the line through its neighbours."""
    rho1, rho2 = (0.0, 0.0) if correlation is None else np.append(correlation[1:3], [0.0, 0.0])[:2]
    steps = y[1:] - y[:-1]
    if design.x is None:
        bends = steps[1:] - steps[:-1]
        return float(bends @ bends / len(bends) / (6 - 8 * rho1 + 2 * rho2))
    gaps = np.diff(design.points)
    spans = gaps[1:] + gaps[:-1]
    left = np.divide(gaps[1:], spans, out=np.full(len(spans), 0.5), where=spans > 0)
    bends = (1 - left) * steps[1:] - left * steps[:-1]
    return float(bends @ bends / (2 * len(bends) * (1 - rho1) - 2 * (1 - rho2) * (left @ (1 - left))))


def _whiten(design: Design, y: Floats, correlation: Floats) -> tuple[Design, Floats]:
    """The series through the noise's autoregressive filter, scaled to keep its level, less its first rows."""
    from scipy.linalg import solve_toeplitz

    lags = max(min(_WHITENING_LAGS, design.n // 10), 1)
    rho = np.pad(correlation, (0, lags))[: lags + 1]
    coefficients = solve_toeplitz(rho[:-1], rho[1:])
    order = np.max(np.flatnonzero(np.abs(coefficients) > _NEGLIGIBLE_COEFFICIENT), initial=-1) + 1
    taps = np.append(1.0, -coefficients[:order])
    whitened = y[0] + np.convolve(y - y[0], taps / taps.sum(), "valid")
    return Design(design.points[order:], design.n - int(order)), whitened
