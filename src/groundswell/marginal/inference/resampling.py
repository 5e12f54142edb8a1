"""New series like the observed one: from the fitted model, or from blocks of the data.

A resample of the raw values has its own noise on top of theirs, which a log-spline would take for shape.
So values are drawn from the smooth estimate, at the ranks of the observed ones.
"""

from collections.abc import Callable, Iterator

import numpy as np

from groundswell.marginal.convolution.longrun import state_predictors
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.logspline.fitting import LogSpline
from groundswell.models.fitted import FittedModel
from groundswell.models.simulation import BURN_IN
from groundswell.support.compiled import Floats

REPLICATES = 199
_VALUES_AT_ONCE = 2_000_000
_BLOCK_FACTOR = 1.5
_MAX_BLOCK_SHARE = 0.2


def simulated_series(
    fit: FittedModel,
    like: Floats,
    paths: int,
    rng: np.random.Generator,
    quantiles: Callable[[Floats], Floats] | None = None,
) -> Iterator[Floats]:
    """Series with the length and gaps of `like`, from shocks with these quantiles or from the residuals."""
    batch = max(1, _VALUES_AT_ONCE // (len(like) + BURN_IN))
    for done in range(0, paths, batch):
        shape = (min(batch, paths - done), len(like) + BURN_IN)
        shocks = quantiles(rng.random(shape)) if quantiles else fit.draw("residuals", shape, rng)
        for path in fit.simulate(shocks)[:, BURN_IN:]:
            yield np.where(np.isnan(like), np.nan, path)


def resampled_series(estimate: DensityEstimate, rng: np.random.Generator) -> Iterator[tuple[bool, Floats]]:
    """Series from the model as often as the estimate relies on it, each with whether it is one of those."""
    part, sample = estimate.modelled, estimate.sample
    # The model knows nothing of point masses and strays.
    from_model = round(REPLICATES * estimate.reliance) if len(sample.values) == sample.count else 0
    if part and part.dynamics:
        quantiles = part.law.table.ppf if isinstance(part.law, LogSpline) else None
        for path in simulated_series(part.dynamics.fit, estimate.data, from_model, rng, quantiles):
            yield True, path
    if from_model < REPLICATES:
        for series in _block_series(estimate, REPLICATES - from_model, rng):
            yield False, series


def _block_series(estimate: DensityEstimate, paths: int, rng: np.random.Generator) -> Iterator[Floats]:
    data, count, length = estimate.data, estimate.sample.count, _block_length(estimate)
    ranks = np.full(len(data), np.nan)
    ranks[np.argsort(data)[:count]] = np.arange(count)
    for _ in range(paths):
        starts = rng.integers(len(data), size=-(-len(data) // length))
        rows = (starts[:, None] + np.arange(length)).ravel()[: len(data)]
        yield estimate.table.ppf((np.take(ranks, rows, mode="wrap") + rng.random(len(data))) / count)


def _block_length(estimate: DensityEstimate) -> int:
    """Long beside the memory of the states, so that little of it is cut at the joins."""
    count, memory = len(estimate.data), 0.0
    if estimate.fit:
        predictors = state_predictors(estimate.fit.mean, estimate.fit.scale)
        memory = float(np.max(np.sum(predictors[1:] * predictors[:-1], axis=0) / count, initial=0.0))
    length = _BLOCK_FACTOR * count ** (1 / 3) * max(1.0, 2 * memory / (1 - memory**2)) ** (2 / 3)
    return max(1, int(min(length, _MAX_BLOCK_SHARE * count)))
