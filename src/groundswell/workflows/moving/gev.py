"""The generalised extreme value law, and its posterior given some maxima."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from groundswell.support.compiled import Floats

# Both the priors and the proposals are Student laws, whose tails let clear data overrule them.
_FREEDOM = 4
# Below the first the likelihood is irregular. The second is far heavier than floods and storms have.
_SHAPES = (-0.5, 0.7)
_ROUNDS, _PROPOSALS, _DRAWS = 4, 3000, 500
# Gumbel's quartiles, and the Gumbel value past which no chance differs from 0 or 1.
_QUARTILES, _FARTHEST = -np.log(-np.log([0.25, 0.75])), 40.0


class Gev(NamedTuple):
    """Each member has a row for each draw. A positive shape is a heavy tail."""

    location: Floats
    scale: Floats
    shape: Floats

    def _reduced(self, values: Floats) -> Floats:
        """The standard Gumbel values that these amount to."""
        logs = np.log(np.maximum(1 + self.shape * (values - self.location) / self.scale, 1e-300))
        return np.clip(logs / self.shape, -_FARTHEST, _FARTHEST)

    def sf(self, values: Floats) -> Floats:
        return -np.expm1(-np.exp(-self._reduced(values)))

    def isf(self, chances: Floats) -> Floats:
        return self.location + self.scale * np.expm1(-self.shape * np.log(-np.log1p(-chances))) / self.shape

    def log_density(self, values: Floats) -> Floats:
        gumbel = self._reduced(values)
        return -(1 + self.shape) * gumbel - np.exp(-gumbel) - np.log(self.scale)


class Prior(NamedTuple):
    """The scales of Student laws about 0. The location's prior is flat."""

    shape: float
    log_scale: float = math.inf


def posterior(maxima: Floats, prior: Prior, rng: np.random.Generator) -> Gev:
    """Equally likely draws, by importance sampling from a proposal that each round fits to the last."""
    low, high = np.quantile(maxima, [0.25, 0.75])
    unit = 1.0 if prior.log_scale < math.inf else (high - low) / np.ptp(_QUARTILES)
    origin = low - unit * _QUARTILES[0]
    centre, covariance = np.zeros(3), np.diag([4.0, 1.0, 1.0]) / len(maxima)
    for _ in range(_ROUNDS):
        steps = rng.standard_t(_FREEDOM, (_PROPOSALS, 3))
        draws = centre + steps @ np.linalg.cholesky(covariance).T
        location, log_scale, shape = draws.T
        laws = Gev(location[:, None], np.exp(log_scale.clip(-_FARTHEST, _FARTHEST))[:, None], shape[:, None])
        logs = laws.log_density((maxima - origin) / unit).sum(axis=1) - _log_student(steps).sum(axis=1)
        logs += _log_student(log_scale / prior.log_scale) + _log_student(shape / prior.shape)
        weights = softmax(np.where((_SHAPES[0] < shape) & (shape < _SHAPES[1]), logs, -np.inf))
        centre = weights @ draws
        # A share of the old spread is kept, in case one draw took all the weight.
        covariance = covariance / 10 + (draws - centre).T * weights @ (draws - centre)
    kept = rng.choice(_PROPOSALS, _DRAWS, p=weights)
    return Gev(origin + unit * laws.location[kept], unit * laws.scale[kept], laws.shape[kept])


def _log_student(x: Floats) -> Floats:
    return -(_FREEDOM + 1) / 2 * np.log1p(x**2 / _FREEDOM)
