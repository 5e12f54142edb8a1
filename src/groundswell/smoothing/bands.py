"""Bands: how many times its error they reach to either side of a curve."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from groundswell.smoothing.curves import Curve, TrendProblem
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

MAX_BOOTSTRAP_LENGTH = 200_000
_REPLICAS = 200


def band_edges(
    curve: Curve, x: Floats, derivative: int, multiple: float, risk: float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """The estimate, and the low and high edges of a band of so many errors.

    The band takes in a step's other level wherever the chance of that is over `risk`.
    """
    estimate, reach = curve.at(x, derivative), multiple * curve.error(x, derivative)
    low, high = estimate - reach, estimate + reach
    for one in () if derivative else curve.breaks:
        doubt, spline = one.misplacement(x), curve.problem.spline
        other = estimate + spline.coefficients.get(one.place, 0.0) * np.sign(doubt) * (np.abs(doubt) > risk)
        own = multiple * np.sqrt(np.abs(spline.covariance(x, 0, 0)))
        low, high = np.minimum(low, other - own), np.maximum(high, other + own)
    return estimate, np.maximum(low, -np.inf if derivative else curve.floor), high


def season_reach(curve: Curve, residuals: Floats, level: float) -> Floats:
    """To either side of the cycles, at each row."""
    problem, variance = curve.problem, np.zeros(len(residuals))
    rows = problem.tame(np.arange(len(residuals))[problem.rows])
    for place, term in enumerate(curve.terms):
        solved = [problem.claims.coefficient((place, own)).std ** 2 for own in range(len(term.coefficients))]
        variance += term.variance(rows, residuals[rows], np.array(solved))
    return asymptotic_multiple(curve, 0, level, False) * np.sqrt(variance)


def asymptotic_multiple(curve: Curve, derivative: int, level: float, simultaneous: bool) -> float:
    """Student's quantile, or for the whole span at once, that of the tube formula (Sun and Loader 1994)."""
    from scipy.special import stdtr, stdtrit

    freedom = curve.problem.spline.freedom
    low = float(stdtrit(freedom, 0.5 + level / 2))
    if not simultaneous or not (length := curve.tube_length(derivative)):
        return low
    from scipy.optimize import brentq

    def excess(multiple: float) -> float:
        crossings = length / math.pi * math.exp(-freedom / 2 * math.log1p(multiple**2 / freedom))
        return 2 * stdtr(freedom, -multiple) + crossings - (1 - level)

    return brentq(excess, 0.0, (low + 4) * (1 + length))


def bootstrap_multiple(
    curve: Curve, derivative: int, level: float, simultaneous: bool, rng: np.random.Generator
) -> float:
    """The quantile of the studentised error, over series made anew and fitted anew."""
    grid, ratios = curve.grid(), []
    if not curve.error(grid, derivative).all():
        return 0.0
    for truth, y in replicas(curve.problem, _REPLICAS, rng):
        again = curve.refit(y)
        error = np.maximum(again.error(grid, derivative), np.finfo(float).tiny ** 0.5)
        ratios.append(np.abs(again.at(grid, derivative) - curve.target(truth, grid, derivative)) / error)
    return float(np.quantile(np.max(ratios, axis=1) if simultaneous else ratios, level))


def replicas(
    problem: TrendProblem, count: int, rng: np.random.Generator
) -> Iterator[tuple[Callable[..., Floats], Floats]]:
    """Trends that could be the true one, each with a series that it could have given.

    The trends come from the posterior, since the estimate itself is too smooth to show any bias. Each gets
    the noise that the one before it leaves, shifted round in time, which keeps slow swings, skew and
    volatility.
    """
    x, y = problem.x, problem.y
    if len(y) > MAX_BOOTSTRAP_LENGTH:
        raise InputError(
            f"The bootstrap makes {count} refits, and takes at most {MAX_BOOTSTRAP_LENGTH:,} values; "
            f"the series has {len(y):,}. Use the asymptotic result, or aggregate the series."
        )
    truths = list(problem.spline.draws(count, rng))
    for truth, other in zip(truths, truths[-1:] + truths[:-1], strict=True):
        yield truth, truth(x) + np.roll(y - other(x), rng.integers(len(y)))
