"""How many times its error a band must reach to either side of a curve."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from groundswell.compiled import Floats
from groundswell.errors import InputError
from groundswell.models.simulation import BURN_IN, simulate_paths
from groundswell.smoothing.curves import Curve, Sample
from groundswell.smoothing.splines import evaluate

MAX_BOOTSTRAP_LENGTH = 200_000
_REPLICAS = 200
_BISECTIONS = 50
_MOST_FREEDOM = 1e7


def asymptotic_multiple(curve: Curve, derivative: int, level: float, simultaneous: bool) -> float:
    """Student's quantile, or for the whole span at once, that of the tube formula."""
    from scipy.special import stdtr, stdtrit

    freedom = min(curve.sample.estimate.freedom, _MOST_FREEDOM)
    low = float(stdtrit(freedom, 0.5 + level / 2))
    if not simultaneous:
        return low
    length = curve.tube_length(derivative)

    def escape(multiple: float) -> float:
        crossings = length / math.pi * math.exp(-freedom / 2 * math.log1p(multiple**2 / freedom))
        return 2 * stdtr(freedom, -multiple) + crossings

    high = (low + 4) * (1 + length)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if escape(middle) > 1 - level else (low, middle)
    return high


def bootstrap_multiple(
    curve: Curve, derivative: int, level: float, simultaneous: bool, rng: np.random.Generator
) -> float:
    """The quantile of the studentised error, over series made anew and fitted anew."""
    grid, ratios = curve.grid(), []
    if not curve.error(grid, derivative).all():
        return 0.0
    for truth, y in replicas(curve.sample, _REPLICAS, rng):
        again = curve.refit(y)
        error = np.maximum(again.error(grid, derivative), np.finfo(float).tiny ** 0.5)
        ratios.append(np.abs(again.at(grid, derivative) - curve.target(truth, grid, derivative)) / error)
    return float(np.quantile(np.max(ratios, axis=1) if simultaneous else ratios, level))


def replicas(sample: Sample, count: int, rng: np.random.Generator) -> Iterator[tuple[Callable[..., Floats], Floats]]:
    """Trends that could be the true one, each with a series that it could have given.

    The trends come from the posterior, since the estimate itself is too smooth to show any bias.
    The shocks are resampled, and the volatility stays as it was seen.
    """
    if len(sample.y) > MAX_BOOTSTRAP_LENGTH:
        raise InputError(
            f"The bootstrap refits the trend {count} times, and takes at most {MAX_BOOTSTRAP_LENGTH:,} values; "
            f"the series has {len(sample.y):,}. Use the asymptotic result, or aggregate the series."
        )
    estimate = sample.estimate
    for _ in range(count):
        coefficients = estimate.coefficients.copy()
        for part in filter(None, (estimate.posterior, estimate.offset)):
            coefficients += part.draw(rng) - part.coefficients
        truth = partial(evaluate, estimate.centre + estimate.unit * coefficients)
        yield truth, truth(sample.x) + _noise(sample, rng)


def _noise(sample: Sample, rng: np.random.Generator) -> Floats:
    estimate, length = sample.estimate, len(sample.y)
    if not estimate.whitening:
        return np.zeros(length)
    noise = estimate.whitening.noise
    scale = np.interp(np.arange(-BURN_IN, length), np.arange(len(noise.scale)), noise.scale)
    shocks = scale * rng.choice(noise.shocks - noise.shocks.mean(), len(scale))
    recursion = np.concatenate(([0.0], noise.coefficients.ar, noise.coefficients.ma, [estimate.whitening.inflation]))
    return estimate.unit * simulate_paths(noise.model.without_volatility(), recursion, shocks[None], 0.0)[0, BURN_IN:]
