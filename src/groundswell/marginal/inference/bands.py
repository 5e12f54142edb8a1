"""Bands for a density and intervals for its lower tail, from the errors at a few points."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import betaincinv, ndtr, stdtrit

from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import inner_shares
from groundswell.support.compiled import Floats

ErrorsAt = Callable[[Floats, bool], Errors]
"""Takes points, and whether the errors are those of the distribution function."""

_MAX_POINTS = 128
_DRAWS = 2000
_TAIL_POINTS = 48
_TAIL_DEPTH = 1e-3
# Far more than any series has. SciPy 1.14's beta quantiles fail at much larger counts.
_MOST_COUNT = 1e9


def error_points(table: TabulatedLaw, at: Floats) -> Floats:
    """The points themselves if they are few, or else a grid over them that is finest in the bulk."""
    points = np.unique(np.clip(at[~np.isnan(at)], table.knots[0], table.knots[-1]))
    if len(points) <= _MAX_POINTS:
        return points if len(points) else table.knots[:1]
    centre, spread = table.centre_and_spread
    low, high = np.arcsinh((points[[0, -1]] - centre) / spread)
    return centre + spread * np.sinh(np.linspace(low, high, _MAX_POINTS))


def density_band(
    table: TabulatedLaw,
    estimate: Floats,
    at: Floats,
    errors_at: ErrorsAt,
    level: float,
    simultaneous: bool,
) -> tuple[Floats, Floats]:
    """Symmetric in the root of the density, where the noise is even and no band is negative."""
    points = error_points(table, at)
    errors = errors_at(points, False)
    rows, heights = errors.rows, table.pdf(points)
    spreads = np.sqrt(np.sum(rows**2, axis=0))
    tail = _simultaneous_tail(rows, spreads, level) if simultaneous else (1 - level) / 2
    # A standard error far above the estimate itself is a count of none or one, and adds no more than that.
    root_spreads = spreads / (2 * np.sqrt(np.maximum(heights, spreads / 2) + 1e-300))
    margin = -stdtrit(errors.freedom, tail) * np.interp(at, points, root_spreads) * (estimate > 0)
    # However empty a stretch of the line is, the next value may fall in it.
    centre, spread = table.centre_and_spread
    unseen = -np.log(tail) / (errors.visits * (spread + np.abs(at - centre)))
    root = np.sqrt(estimate)
    low = np.minimum(np.maximum(root - margin, 0.0) ** 2, estimate)
    return low, estimate + np.hypot(margin * (2 * root + margin), unseen)


@cache
def _normal_draws() -> Floats:
    return np.random.default_rng(0).standard_normal((_DRAWS, _MAX_POINTS))


def _simultaneous_tail(rows: Floats, spreads: Floats, level: float) -> float:
    """The one-sided pointwise risk at which the limiting Gaussian process stays inside everywhere."""
    factor = np.linalg.qr(rows / np.where(spreads > 0, spreads, 1.0), mode="r")
    largest = np.abs(_normal_draws()[:, : len(factor)] @ factor).max(axis=1)
    pointwise = (1 - level) / 2
    bonferroni = pointwise / len(spreads)
    if (1 - level) * _DRAWS < 10:
        return bonferroni
    return float(np.clip(ndtr(-np.quantile(largest, level)), bonferroni, pointwise))


def quantile_interval(
    table: TabulatedLaw, p: float, errors_at: ErrorsAt, level: float
) -> tuple[float, float]:
    """The quantiles at the ends of an interval for the share of the law that lies under the estimate."""
    low, high = table.ppf(share_interval(p, errors_at(table.ppf(np.array([p])), True), level))
    return float(low), float(high)


def share_interval(p: float, errors: Errors, level: float) -> Floats:
    """As from a count of so many independent values as would pin the share as well."""
    inner = inner_shares(p)
    effective = 1 / max(float(np.sum(errors.rows**2)) / (inner * (1 - inner)), 1 / _MOST_COUNT)
    return counted_interval(p, effective, errors.freedom, level)


def counted_interval(p: float, count: float, freedom: float, level: float) -> Floats:
    """For a share `p` of `count` independent values, where the count is known with so much `freedom`."""
    tail, inner = ndtr(stdtrit(freedom, (1 - level) / 2)), inner_shares(p)
    below, above = count * inner, count * (1 - inner)
    low, high = betaincinv(below + np.array([0.0, 0.5]), above + np.array([0.5, 0.0]), [tail, 1 - tail])
    return np.array([min(low, p), max(high, p)])


def tail_points(table: TabulatedLaw, p: float) -> Floats:
    """Where `lower_mean_interval` needs the errors. The last is the quantile at `p`."""
    return table.ppf(p * np.geomspace(_TAIL_DEPTH, 1, _TAIL_POINTS))


def looked_up(errors_at: ErrorsAt, points: Floats) -> ErrorsAt:
    """The errors of the distribution function at these points, from one pass over the series."""
    errors = errors_at(points, True)

    def nearest(at: Floats, cumulative: bool) -> Errors:
        columns = np.abs(at[:, None] - points).argmin(axis=1)
        return errors._replace(noise=errors.noise[:, columns], bias=errors.bias[:, columns])

    return nearest


def lower_mean_interval(
    table: TabulatedLaw, p: float, errors_at: ErrorsAt, level: float
) -> tuple[float, float]:
    """For the mean of the lowest share `p`. A sample tends to miss the worst, so it reaches further out."""
    points = tail_points(table, p)
    errors = errors_at(points, True)
    spread = np.linalg.norm(np.trapezoid(errors.rows, points)) / p
    margin = -stdtrit(errors.freedom, (1 - level) / 2) * spread
    estimate = float(table.lower_mean(np.array(p)))
    depth = 2 * (points[-1] - estimate) + margin / 2 + 1e-300
    return estimate - float(depth * np.expm1(margin / depth)), estimate - float(
        depth * np.expm1(-margin / depth)
    )
