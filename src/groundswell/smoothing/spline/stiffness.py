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
from groundswell.support.compiled import Floats, compiled
from groundswell.support.lanes import branchless_log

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


@compiled
def _score_walks(
    logs: Floats,
    roots: Floats,
    paces: Floats,
    squares: Floats,
    freedoms: Floats,
    step: Floats,
    evidence: Floats,
) -> None:
    """Write the step to each walk's mode, and add its prior and its posterior's volume to the evidence.

    The system is tridiagonal, and the walks are eliminated side by side.
    """
    count, walks = logs.shape
    ties, inverses = np.zeros((count + 1, walks)), np.zeros((count + 1, walks))
    for block in range(count):
        for k in range(walks if block + 1 < count else 0):
            pace = min(max(paces[k] * roots[block, k] * roots[block + 1, k], 1 / count), 1.0)
            tie = ties[block + 1, k] = 1 / (tuning.STIFFNESS_VARIANCE * pace)
            evidence[k] += (branchless_log(tie) - tie * (logs[block + 1, k] - logs[block, k]) ** 2) / 2
        for k in range(walks):
            curvature, carried = (
                _INFORMATION * freedoms[block, k] + 1e-3 / count,
                ties[block, k] * inverses[block, k],
            )
            pivot = curvature + ties[block + 1, k] + ties[block, k] * (1 - carried)
            inverses[block + 1, k] = 1 / pivot
            evidence[k] -= branchless_log(pivot) / 2
            step[block, k] = curvature * logs[block, k] + (squares[block, k] - freedoms[block, k]) / 2
            step[block, k] += carried * step[block - 1, k] if block else 0.0
    modes = np.zeros(walks)
    for block in range(count - 1, -1, -1):
        for k in range(walks):
            modes[k] = (step[block, k] + ties[block + 1, k] * modes[k]) * inverses[block + 1, k]
            step[block, k] = modes[k] - logs[block, k]


def vary_stiffness(even: Gaussians, cutoffs: Floats) -> tuple[Gaussians, Floats]:
    """The models at their modes, and the evidence for each, from an even stiffness with these cutoffs."""
    logs = np.zeros((len(even.design), len(cutoffs)))
    # At a cutoff of one cycle a block, the curve passes through every block's mean.
    highest = _POWER * np.log(2 * np.pi / cutoffs)
    best, (fewest, most) = -np.inf, tuning.STIFFNESS_STEPS
    for steps in range(most + 1):
        current = _with_flexibility(even, np.exp(logs))
        squares, freedoms, fit = shock_scores(current)
        evidence, step = fit.evidence.copy(), np.empty_like(logs)
        _score_walks(logs, np.exp(logs / (2 * _POWER)), cutoffs / np.pi, squares, freedoms, step, evidence)
        if steps >= fewest and evidence.max() < best + 1:
            break
        # A step at most doubles or halves the local cutoff.
        step = np.minimum(np.maximum(step, -_POWER * math.log(2)), _POWER * math.log(2))
        logs, best = np.minimum(logs + step, highest), evidence.max()
    # The walk's own level is as free as the cutoff is on its grid.
    return current, evidence + math.log(math.sqrt(2 * math.pi) / (_POWER * math.log(tuning.CUTOFF_RATIO)))
