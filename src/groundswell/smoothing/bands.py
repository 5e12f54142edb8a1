"""Bands: how many times its error they reach to either side of a curve."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.curves import Curve
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.terms.drift import DriftingCycle, drift_of
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

MAX_BOOTSTRAP_LENGTH = 200_000
_REPLICAS = 200
# A simultaneous band spends this share of its risk on each side of a step's date, and on one more step.
_STEP_RISK = 0.1


class Edges(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


def band_edges(
    curve: Curve, derivative: int, multiple: float, level: float, simultaneous: bool
) -> Callable[[Floats], Edges]:
    """A band of so many errors, as a function of x. It takes in the steps that `level` cannot rule out."""
    risk = (1 - level) * (_STEP_RISK if simultaneous else 1.0)
    rival = curve.rival(risk) if simultaneous and derivative == 0 else None

    def edges(x: Floats) -> Edges:
        if derivative:
            slope, reach = curve.at(x, derivative), multiple * curve.error(x, derivative)
            return Edges(slope, slope - reach, slope + reach)
        own = _level_edges(curve, x, multiple, risk)
        if rival is None:
            return own
        other = _level_edges(rival.curve, x, multiple, risk / rival.chance)
        return Edges(own.estimate, np.minimum(own.low, other.low), np.maximum(own.high, other.high))

    return edges


def _level_edges(curve: Curve, x: Floats, multiple: float, risk: float) -> Edges:
    """They take in a step's other level wherever the chance of that is over `risk`."""
    estimate, reach = curve.at(x), multiple * curve.error(x)
    low, high = estimate - reach, estimate + reach
    for step in curve.breaks:
        spline, misplacement = curve.problem.spline, step.misplacement(x)
        moves = np.where(np.abs(misplacement) > risk, np.sign(misplacement), 0.0)
        other = spline.at(x) + spline.coefficients.get(step.place, 0.0) * moves
        reach = multiple * np.sqrt(np.abs(spline.covariance(x, 0, 0)))
        low, high = np.minimum(low, other - reach), np.maximum(high, other + reach)
    return Edges(estimate, np.maximum(low, curve.floor), high)


def season_edges(curve: Curve, season: Floats, residuals: Floats, level: float) -> Edges:
    """A pointwise band for the sum of the cycles, at each row."""
    problem, variance = curve.problem, np.zeros(len(residuals))
    rows = problem.used_rows
    for place, term in enumerate(curve.terms):
        solved = [problem.claims.coefficient((place, own)).std ** 2 for own in range(len(term.coefficients))]
        variance += term.variance(rows, residuals[rows], np.array(solved))
        # A cycle that is taken to hold still may drift after all.
        drift = None if isinstance(term, DriftingCycle) else drift_of(term, rows, residuals[rows])
        if drift:
            variance += drift.variance(term.turns()) + drift.at(term.turns()) ** 2
    reach = asymptotic_multiple(curve, 0, level, False) * np.sqrt(variance)
    return Edges(season, season - reach, season + reach)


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
