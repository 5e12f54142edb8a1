"""Trends whose stiffness varies along the series, to follow a peak, a corner or a step.

The log of the variance of the spline's shocks is a random walk, which takes its steps at the pace of the
curve's own wiggles. Fisher scoring finds its mode, and Laplace's approximation gives the evidence.
"""

import math
from dataclasses import replace

import numpy as np

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.gaussians import Gaussians, Regression
from groundswell.smoothing.spline.kalman import BEND, NOISE_START, SPLINE_SHOCK, SPLINE_START
from groundswell.support.compiled import Floats

# The trend's spectrum falls as this power of the frequency.
_POWER = 4
# Fisher's information on the log variance in one degree of freedom of such a spline: (1 - 1/power) / 2.
_INFORMATION = 3 / 8


def shock_scores(gaussians: Gaussians) -> tuple[Floats, Floats, Regression]:
    """For each block's shock to the spline: its squared estimate in prior variances, and its freedom."""
    score, information, fit = gaussians.scores(BEND)
    variances = gaussians.flexibility * gaussians.models[SPLINE_SHOCK]
    return variances * score**2 / fit.variance, variances * information, fit


def _with_flexibility(even: Gaussians, flexibility: Floats) -> Gaussians:
    """The bends before the first shock are as stiff as that, or a stiff curve could start with a kink."""
    models = even.models.copy()
    models[SPLINE_START:NOISE_START] *= flexibility[0]
    return replace(even, models=models, flexibility=flexibility)


def vary_stiffness(even: Gaussians, cutoffs: Floats) -> tuple[Gaussians, Floats]:
    """The models at their modes, and the evidence for each, from an even stiffness with these cutoffs."""
    from scipy.linalg.lapack import dptsv

    count = len(even.design)
    logs, ties = np.zeros((2, count, len(cutoffs)))
    # At a cutoff of one cycle a block, the curve passes through every block's mean.
    highest = _POWER * np.log(2 * np.pi / cutoffs)
    best, (fewest, most) = -np.inf, tuning.STIFFNESS_STEPS
    for steps in range(most + 1):
        current = _with_flexibility(even, np.exp(logs))
        squares, freedoms, fit = shock_scores(current)
        curvature = _INFORMATION * freedoms + 1e-3 / count
        pace = cutoffs / np.pi * np.exp((logs[1:] + logs[:-1]) / (2 * _POWER))
        ties[:-1] = 1 / (tuning.STIFFNESS_VARIANCE * np.clip(pace, 1 / count, 1.0))
        diagonal, target = (
            curvature + ties + np.roll(ties, 1, axis=0),
            curvature * logs + (squares - freedoms) / 2,
        )
        # The last tie of each walk is zero, so that all of them make one tridiagonal system.
        pivots, _, mode, _ = dptsv(diagonal.T.ravel(), -ties.T.ravel()[:-1], target.T.ravel())
        prior = (np.log(ties[:-1]) - ties[:-1] * np.diff(logs, axis=0) ** 2).sum(axis=0)
        evidence = fit.evidence + 0.5 * (prior - np.log(pivots).reshape(-1, count).sum(axis=1))
        if steps >= fewest and evidence.max() < best + 1:
            break
        # A step at most doubles or halves the local cutoff.
        step = np.clip(mode.reshape(-1, count).T - logs, -_POWER * math.log(2), _POWER * math.log(2))
        logs, best = np.minimum(logs + step, highest), evidence.max()
    # The walk's own level is as free as the cutoff is on its grid.
    return current, evidence + math.log(math.sqrt(2 * math.pi) / (_POWER * math.log(tuning.CUTOFF_RATIO)))
