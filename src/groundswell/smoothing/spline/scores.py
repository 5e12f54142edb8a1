"""The efficient score for a shift of level, under a fitted model whose shocks have an unknown law.

A shift moves each shock, and through past shocks it moves the volatility. The score of the shocks' law is
fitted by score matching (Cox 1985): of all combinations of a few functions, the one with the largest mean
slope for its variance.
"""

import math
from typing import NamedTuple

import numpy as np

from groundswell.models.named import FittedNamedModel
from groundswell.smoothing.spline import tuning
from groundswell.support.arrays import quantiles_of_sorted
from groundswell.support.compiled import Floats, compiled

_RIDGE, _CHUNK = 1e-6, 256
_BEND_SHARES = np.sort([*tuning.BENDS, 0.5, *(1 - share for share in tuning.BENDS)])


class ShockScore(NamedTuple):
    """ψ(ε) = constant + slope ε + Σ height s((ε - centre) / width), with s(u) = u / √(1 + u²)."""

    constant: float
    slope: float
    bends: Floats
    """Rows of centre, 1 / width and height."""
    information: float
    """The mean slope of ψ, and about its variance."""

    def __call__(self, shocks: Floats) -> Floats:
        out = self.constant + self.slope * shocks
        _add_bends(np.array(shocks), self.bends, out)
        return out


@compiled
def _add_bends(shocks: Floats, bends: Floats, out: Floats) -> None:
    for j in range(len(bends)):
        centre, sharpness, height = bends[j, 0], bends[j, 1], bends[j, 2]
        for t in range(len(shocks)):
            u = (shocks[t] - centre) * sharpness
            out[t] += height * u / math.sqrt(1 + u * u)


GAUSSIAN = ShockScore(0.0, 1.0, np.empty((0, 3)), 1.0)


def thinned(values: Floats) -> Floats:
    return values[:: -(-len(values) // tuning.SAMPLE)]


def is_skewed(shocks: Floats) -> bool:
    """By BIC, on the mean of the signs about the mean, which needs no third moment."""
    centred = shocks - shocks.mean()
    signs = np.tanh(centred / np.abs(centred).mean())
    slope = np.mean(1 - signs**2) / np.abs(centred).mean()
    return bool(signs.sum() ** 2 > np.square(signs - slope * centred).sum() * math.log(len(shocks)))


@compiled
def _add_moments(
    sample: Floats,
    centres: Floats,
    sharpness: Floats,
    centre: float,
    precision: float,
    sums: Floats,
    products: Floats,
) -> None:
    """The sums of the functions, of their terms in Stein's identity and of their slopes.

    `products` are among the first two kinds.
    """
    size = sums.shape[1]
    rows = np.empty((2 * size, _CHUNK))
    for start in range(0, len(sample), _CHUNK):
        x = sample[start : start + _CHUNK]
        for j in range(size):
            middle, sharp, of_values, of_terms, of_slopes = centres[j - 1], sharpness[j - 1], 0.0, 0.0, 0.0
            for t in range(len(x)):
                u = (x[t] - middle) * sharp
                root = 1 / math.sqrt(1 + u * u)
                value, slope = (u * root, sharp * root * root * root) if j else (x[t], 1.0)
                rows[j, t] = value
                term = rows[size + j, t] = slope - value * (x[t] - centre) * precision
                of_values, of_terms, of_slopes = of_values + value, of_terms + term, of_slopes + slope
            sums[0, j], sums[1, j], sums[2, j] = (
                sums[0, j] + of_values,
                sums[1, j] + of_terms,
                sums[2, j] + of_slopes,
            )
        for i in range(2 * size):
            for j in range(i + 1):
                total = products[i, j]
                for t in range(len(x)):
                    total += rows[i, t] * rows[j, t]
                products[i, j] = products[j, i] = total


def fit_score(shocks: Floats, *, symmetric: bool) -> ShockScore:
    """For standardised shocks. Its departure from the Gaussian score gets James-Stein shrinkage."""
    sample = np.sort(np.concatenate((shocks, -shocks)) if symmetric else shocks)
    centres = quantiles_of_sorted(sample, _BEND_SHARES)
    gaps = np.append(centres, np.inf) - np.append(-np.inf, centres)
    sharpness = 1 / np.maximum(np.minimum(gaps[1:], gaps[:-1]), len(shocks) ** -0.5)
    size, centre = 1 + len(centres), sample.sum() / len(sample)
    precision = 1 / (sample @ sample / len(sample) - centre**2 + _RIDGE)
    sums, products = np.zeros((3, size)), np.zeros((2 * size, 2 * size))
    _add_moments(sample, centres, sharpness, centre, precision, sums, products)
    (means, _, slopes), first = sums / len(sample), sums[:2].ravel() / len(sample)
    covariance = products / len(sample) - np.outer(first, first)
    # Once the functions are orthonormal, the best height for each is its mean slope.
    rotation = np.linalg.inv(np.linalg.cholesky(covariance[:size, :size] + _RIDGE * np.eye(size)))
    best = rotation @ slopes
    # Under a Gaussian law these have mean zero, by Stein's identity.
    contrasts = np.zeros((size - 1, 2 * size))
    contrasts[:, 0], contrasts[:, size:] = rotation[1:] @ means * precision, rotation[1:]
    chance = np.vdot(contrasts @ covariance, contrasts) / len(sample)
    kept = 1 - tuning.SHRINKAGE * chance / (best[1:] @ best[1:] + _RIDGE)
    if kept <= 0:
        return GAUSSIAN
    shrunk = np.append(best[0], kept * best[1:])
    information = float(shrunk @ shrunk)
    heights = shrunk @ rotation * (information / (shrunk @ best))
    bends = np.column_stack((centres, sharpness, heights[1:]))
    return ShockScore(-heights @ means, heights[0], bends, information)


def level_score(fit: FittedNamedModel, score: ShockScore) -> tuple[Floats, Floats]:
    """The score for a shift in each of the model's innovations, and its variance."""
    shocks, scale = fit.standardized, fit.scale
    values, variances = score(shocks) / scale, score.information / scale**2
    if fit.has_moving_volatility:
        of_mean, of_scale = fit.level_sensitivities()
        pull = of_scale / (scale * of_mean[-1])
        # Student's score for scale, which one wild shock cannot dominate, at its best multiple.
        softened = 1 / (1 + shocks**2 / tuning.SCALE_FREEDOM)
        spread, slope = softened.mean() - softened, 2 * (softened @ (1 - softened))
        height = slope / (spread @ spread)
        values += height * spread * pull
        variances += height * slope / len(shocks) * pull**2
    return values, variances
