"""Does the marginal law of a fitted model agree with the data?"""

import numpy as np

from groundswell.marginal.convolution.estimator import Dynamics
from groundswell.marginal.convolution.mixtures import compress
from groundswell.marginal.inference.resampling import REPLICATES, simulated_series
from groundswell.marginal.weights import Histogram
from groundswell.models.fitted import FittedModel

# Under the model the statistic's law has settled by this length, so longer replicates tell no more.
_MAX_REPLICATE_LENGTH = 20_000
_CELLS = 12
_STATE_RESOLUTION = 0.05


def discrepancy(fit: FittedModel) -> float:
    """Pearson's distance between the data and every pairing of a state with a residual.

    Nothing is smoothed, so only a link between states and shocks, which the model denies, can raise it.
    """
    observed = ~np.isnan(fit.data)
    values, shocks = np.sort(fit.data[observed]), np.sort(fit.shocks)
    histogram = Histogram.of(values, _CELLS)
    states, _ = compress(fit.mean[observed], fit.scale[observed], _STATE_RESOLUTION)
    reach = (histogram.edges - states.means[:, None]) / states.scales[:, None]
    expected = np.diff(states.weights @ np.searchsorted(shocks, reach), prepend=0, append=len(values))
    return float(np.sum((histogram.counts - expected) ** 2 / (expected + 1)))


def adequacy(fit: FittedModel, rng: np.random.Generator) -> tuple[float, float]:
    """The statistic, and its p-value among series simulated from the fit and refitted."""
    if Dynamics(fit, slice(None)).is_white:
        # Without states, the model's marginal law is the data's own.
        return 0.0, 1.0
    statistic = discrepancy(fit)
    like = fit.data if len(fit.data) <= _MAX_REPLICATE_LENGTH else np.zeros(_MAX_REPLICATE_LENGTH)
    replicates = [discrepancy(fit.refit(series)) for series in simulated_series(fit, like, REPLICATES, rng)]
    # A replicate that blew up counts in the model's favour.
    return statistic, (1 + REPLICATES - int(np.sum(np.array(replicates) < statistic))) / (1 + REPLICATES)
