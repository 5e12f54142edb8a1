"""The score for the centre of a law that is known only through a sample.

It is fitted by score matching: among combinations of a few functions, the one with the largest
mean slope for its variance. Each function past the linear one, which is the Gaussian score, is
kept only as far as the sample supports it.
"""

import math
from typing import NamedTuple

import numpy as np

from groundswell.compiled import Floats, compiled

K = dict(q=np.array([0.5, 0.2, 0.8, 0.03, 0.97]), w=1.0, doubt=2.0, test=3.0, least=0.1, per=40)
_MAX_SAMPLE = 8192


class Score(NamedTuple):
    """ψ(ε) = constant + slope ε + Σ height s((ε - centre) / width), with s(u) = u / √(1 + u²)."""

    constant: float
    slope: float
    bends: Floats
    """Rows of centre, 1 / width and height."""
    information: float
    """Both the variance of ψ and its mean slope."""

    def __call__(self, shocks: Floats) -> Floats:
        out = self.constant + self.slope * shocks
        if len(self.bends):
            _add_bends(shocks, self.bends, out)
        return out


@compiled
def _add_bends(shocks: Floats, bends: Floats, out: Floats) -> None:
    for j in range(len(bends)):
        centre, sharpness, height = bends[j, 0], bends[j, 1], bends[j, 2]
        for t in range(len(shocks)):
            u = (shocks[t] - centre) * sharpness
            out[t] += height * u / math.sqrt(1 + u * u)


GAUSSIAN = Score(0.0, 1.0, np.empty((0, 3)), 1.0)


def thinned(values: Floats) -> Floats:
    return values[:: -(-len(values) // _MAX_SAMPLE)]


def fit_score(shocks: Floats) -> Score:
    """For shocks of mean 0 and variance 1."""
    sample = thinned(shocks)
    count = len(sample)
    if count < K["per"]:
        return GAUSSIAN
    centres = np.sort(sample)[(K["q"] * count).astype(np.intp)]
    distances = np.abs(centres[:, None] - centres)
    distances.sort(axis=1)
    sharpness = 1 / np.maximum(K["w"] * distances[:, 1], K["least"])
    u = (sample - centres[:, None]) * sharpness[:, None]
    roots = 1 / np.sqrt(1 + u * u)
    values = np.vstack((sample, u * roots))
    slopes = np.vstack((np.ones(count), sharpness[:, None] * roots * roots * roots))
    means = values.mean(axis=1)
    values -= means[:, None]
    covariance = values @ values.T / count + 1e-6 * np.eye(len(values))
    mean_slopes = slopes.mean(axis=1)
    best = np.linalg.solve(covariance, mean_slopes)
    linear = np.zeros(len(values)); linear[0] = 1 / covariance[0, 0]
    # Gain over the Gaussian score, and what chance alone would give
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    beta = whitening @ mean_slopes
    gain = beta[1:] @ beta[1:]
    terms = whitening[1:] @ (slopes - values * (linear[0] * values[0]))
    chance = terms.var(axis=1) / count
    if K.get("each"):
        keep = np.maximum(1 - K["doubt"] * chance / beta[1:] ** 2, 0)
    else:
        keep = np.maximum(1 - K["doubt"] * chance.sum() / gain, 0) * np.ones(len(chance))
    if np.sum(beta[1:] ** 2 / chance) < K["test"] * len(chance) or not keep.any():
        return GAUSSIAN
    shrunk = beta * np.concatenate(([1.0], keep))
    information = shrunk @ shrunk
    heights = shrunk @ whitening * (information / (shrunk @ beta))
    return Score(-heights @ means, heights[0], np.column_stack((centres, sharpness, heights[1:])), information)
