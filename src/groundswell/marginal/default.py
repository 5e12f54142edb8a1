"""The default estimate: a weighted average of log-splines of the values and of the model's density."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from groundswell.marginal import tuning
from groundswell.marginal.convolution.bandwidths import cross_validated
from groundswell.marginal.convolution.estimator import Component, Dynamics, convolution_part, kernel_part
from groundswell.marginal.convolution.kernel_law import least_half_width
from groundswell.marginal.convolution.mixtures import Mixture, compress
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.irregular import SplitSample, take_apart
from groundswell.marginal.logspline.fitting import LogSpline, fit_logspline
from groundswell.marginal.logspline.starts import quartile_grid
from groundswell.marginal.tables import TabulatedLaw
from groundswell.marginal.weights import Histogram, akaike_weights
from groundswell.models.fitted import FittedModel
from groundswell.support.compiled import Floats
from groundswell.support.kernels import Kernel

_STEPS_PER_ERROR = 4
# As a share of their expected size.
_LEAST_SHOCK = 0.01


def default_estimate(
    fit: FittedModel, kernel: Kernel, bandwidth: str | float | None = None
) -> DensityEstimate:
    """A `bandwidth` smooths the shocks with the kernel instead of a log-spline."""
    sample = take_apart(fit.data)
    histogram = Histogram.of(sample.ordered, math.isqrt(len(sample.ordered)))
    parts = list(_logsplines(sample))
    if all(histogram.rejects(part.table) for part in parts):
        parts.append(_kernel_estimate(sample, kernel))
    parts += _model_density(sample, fit, kernel, bandwidth)
    weights = akaike_weights(parts, histogram).tolist()
    if isinstance(bandwidth, float):
        # The caller's smoothing holds where the model is set aside too.
        reliance = weights[-1] if parts[-1].dynamics else 0.0
        part = kernel_part(sample, bandwidth * _typical_shock(fit, sample), kernel)
        parts = [replace(part, curve=part.table.folded(*sample.limits)), parts[-1]]
        weights = [1 - reliance, reliance]
    kept = tuple(part for part, weight in zip(parts, weights, strict=True) if weight)
    repeat = partial(_refitted, fit, kernel, bandwidth)
    return DensityEstimate(sample, kept, tuple(filter(None, weights)), repeat, fit.data, fit)


def _typical_shock(fit: FittedModel, sample: SplitSample) -> float:
    """The size of a shock in the units of the data. A wild value inflates the model's own figure."""
    return min(float(np.median(fit.scale)), float(np.std(sample.values)))


def _refitted(fit: FittedModel, kernel: Kernel, bandwidth: str | float | None, x: Floats) -> DensityEstimate:
    return default_estimate(fit.refit(x), kernel, bandwidth)


def _logsplines(sample: SplitSample) -> Iterator[Component]:
    """The plain fit, then any from a symmetric start, between hard edges, or of the logarithms."""

    def component(spline: LogSpline, values: Floats = sample.values) -> Component:
        return Component(spline, values, spline.table, parameters=spline.parameters)

    ordered, grid = sample.ordered, quartile_grid(sample.ordered)
    yield component(plain := fit_logspline(ordered, *sample.limits))
    if plain.is_skewed:
        yield component(fit_logspline(ordered, *sample.limits, symmetric=True))
    if (edges := _edges(ordered, 2 * grid.scale, *sample.limits)) != sample.limits:
        yield component(fit_logspline(ordered, *edges))
    if ordered[0] > 0 and grid.centre < tuning.NEAR_ZERO * 2 * grid.scale:
        logs = sample.logarithms()
        yield component(fit_logspline(logs.ordered, *logs.limits), logs.values).exponentiated()


def _edges(ordered: Floats, quartile_range: float, floor: float, ceiling: float) -> tuple[float, float]:
    """The limits, moved in to one spacing past each end at which the values stop abruptly."""
    outer, limits = len(ordered) // 10 + 1, [floor, ceiling]
    for side, (end, inner) in enumerate(((ordered[0], ordered[outer]), (ordered[-1], ordered[-1 - outer]))):
        spacing, central_spacing = (end - inner) / outer, 2 * quartile_range / len(ordered)
        if 0 < tuning.EDGE_DENSITY * abs(spacing) < central_spacing and floor < end + spacing < ceiling:
            limits[side] = end + spacing
    return limits[0], limits[1]


def _kernel_estimate(sample: SplitSample, kernel: Kernel) -> Component:
    ordered = sample.ordered
    half_width = max(cross_validated(ordered) / np.sqrt(kernel.variance), 2 * least_half_width(ordered))
    part = kernel_part(sample, half_width, kernel)
    return replace(part, curve=_evened(part.table, len(ordered)).folded(*sample.limits))


def _evened(table: TabulatedLaw, count: int) -> TabulatedLaw:
    """Smooth the quantiles on the arcsine scale, where every share has the error 1 / (2 sqrt(count))."""
    steps = round(tuning.EVENING * _STEPS_PER_ERROR)
    shares = np.sin(np.linspace(0, np.pi / 2, int(_STEPS_PER_ERROR * np.pi * np.sqrt(count)))) ** 2
    centre, spread = table.centre_and_spread
    positions = np.pad(
        np.arcsinh((table.ppf(shares) - centre) / spread), steps, "reflect", reflect_type="odd"
    )
    window = np.hanning(2 * steps + 1)
    knots = centre + spread * np.sinh(np.convolve(positions, window / window.sum(), "valid"))
    knots, rows = np.unique(knots, return_index=True)
    return TabulatedLaw.of(knots, np.gradient(shares[rows]) / np.gradient(knots))


def _model_density(
    sample: SplitSample, fit: FittedModel, kernel: Kernel, bandwidth: str | float | None
) -> Iterator[Component]:
    """The law of the shocks, averaged over the states. It is charged for no parameters."""
    dynamics = Dynamics(fit, sample.rows)
    if (dynamics.is_white and not bandwidth) or sample.is_discrete:
        # It would be the plain log-spline again, or point masses leave it nothing to describe.
        return
    shocks = (sample.values - dynamics.means) / dynamics.scales
    ordered, grid = np.sort(shocks), quartile_grid(sample.ordered)
    # A wild value can ruin a fit so far that its shocks are all alike, and a cycle can leave none.
    if min(quartile_grid(ordered).scale, dynamics.scales.max() / grid.scale) < _LEAST_SHOCK:
        return
    if bandwidth:
        part = convolution_part(sample, dynamics, bandwidth, kernel)
    else:
        law = fit_logspline(ordered)
        resolution = law.grid.scale * len(shocks) ** -0.25
        mixture = Mixture(compress(dynamics.means, dynamics.scales, resolution)[0], law.table)
        part = Component(law, shocks, grid.table(np.log(mixture.pdf(grid.centres) + 1e-300)), dynamics)
    yield replace(part, curve=part.table.between(*sample.limits))
