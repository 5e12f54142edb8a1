"""Gaussian shocks. Their likelihood is a quasi-likelihood: its estimates hold under other laws too."""

import math
from typing import Any

import numpy as np

from groundswell.models.blocks import (
    FIRST_WEIGHT,
    GAP,
    MEAN,
    PRECISION,
    SECOND_WEIGHT,
    SHOCK,
    Layout,
    dot,
    lagged,
    sum_of_logs,
    variance_row,
)
from groundswell.models.shocks.base import ShockLaw
from groundswell.support.compiled import Floats, compiled, helper

_LOG_TWO_PI = math.log(2 * math.pi)


@helper
def _weighted_dot(work: Floats, weight: int, left: int, right: int, size: int) -> float:
    w, a, b = lagged(work, weight, 0), lagged(work, left, 0), lagged(work, right, 0)
    total = 0.0
    for t in range(size):
        total += w[t] * a[t] * b[t]
    return total


@compiled
def _likelihood_block(
    log_density: int,
    shape: Floats,
    layout: Layout,
    work: Floats,
    size: int,
    score: Floats,
    information: Floats,
) -> float:
    """What the density gives, faster, and with the expected information, which holds under any true law."""
    base = variance_row(layout)
    gap, shock, variance = lagged(work, GAP, 0), lagged(work, SHOCK, 0), lagged(work, base, 0)
    precision, first = lagged(work, PRECISION, 0), lagged(work, FIRST_WEIGHT, 0)
    second = lagged(work, SECOND_WEIGHT, 0)
    for t in range(size):
        precision[t] = (1 - gap[t]) / variance[t]
        first[t] = 1.0 if gap[t] else variance[t]
    deviance = sum_of_logs(first[:size])
    for t in range(size):
        squared = shock[t] * shock[t] * precision[t]
        deviance += squared + (1 - gap[t]) * _LOG_TWO_PI
        first[t] = 0.5 * (squared - 1) * precision[t]
        second[t] = 0.5 * precision[t] * precision[t]
    # A constant variance does not move with the parameters of the mean.
    moving = 0 if layout.moves else layout.means
    for i in range(len(score)):
        if i < layout.means:
            score[i] += _weighted_dot(work, PRECISION, SHOCK, MEAN + 1 + i, size)
        if i >= moving:
            score[i] += dot(work, FIRST_WEIGHT, base + 1 + i, size)
        for j in range(i + 1):
            if i < layout.means:
                information[i, j] += _weighted_dot(work, PRECISION, MEAN + 1 + i, MEAN + 1 + j, size)
            if j >= moving:
                information[i, j] += _weighted_dot(work, SECOND_WEIGHT, base + 1 + i, base + 1 + j, size)
            information[j, i] = information[i, j]
    return -0.5 * deviance


class Normal(ShockLaw):
    name = "normal"
    density_address = 0

    @property
    def likelihood_block(self) -> Any:
        return _likelihood_block

    @staticmethod
    def log_density(shape: Floats, shocks: Floats, out: Floats) -> None:
        out[0], out[1] = -0.5 * (_LOG_TWO_PI + shocks**2), -shocks

    def quantile(self, shape: Floats, p: Floats) -> Floats:
        from scipy.special import ndtri

        return ndtri(p)

    def draw(self, shape: Floats, size: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_normal(size)


NORMAL = Normal()
