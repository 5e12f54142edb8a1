"""Climbing the likelihood inside a box: Fisher scoring, finished by quasi-Newton steps."""

from inspect import unwrap
from typing import Any

import numpy as np

from groundswell.models.blocks import Layout, memory_for
from groundswell.models.parts import Parts, call_sweep, call_to_parameters
from groundswell.support.compiled import Floats, compiled, helper

MAX_PASSES = 1000
_MAX_BACKTRACKS = 30
# Scoring is fast from afar, but converges only linearly where the shocks are not Gaussian.
_SCORING_STEPS = 8
_SCORING_GAIN = 0.5
# Keeps the step finite along directions that the data do not identify.
_RIDGE = 1e-11
_LIKELIHOOD_ROUNDING = 1e-14
_BOUND_ROUNDING = 1e-13
# Priors are Student t, so that data which lie far from them overrule them.
PRIOR_FREEDOM = 8.0


@helper
def box_step(curvature: Floats, gradient: Floats, point: Floats, box: Floats, step: Floats) -> float:
    """Write the step to the top of the quadratic model inside the box, and return its gain."""
    size = len(point)
    system, held = np.zeros((size + 1, size + 1)), np.zeros(size)
    for i in range(size):
        step[i] = 0.0
        held[i] = -1.0 if point[i] <= box[0, i] else 1.0 if point[i] >= box[1, i] else 0.0
    slope, at_top = system[size], False
    for _ in range(6 * size):
        release, strongest, gain = -1, 0.0, 0.0
        for i in range(size):
            slope[i] = gradient[i]
            for j in range(size):
                slope[i] -= curvature[i, j] * step[j]
                system[i, j] = 0.0 if held[i] or held[j] else curvature[i, j]
            slope[i] -= _RIDGE * curvature[i, i] * step[i]
            system[i, i] = curvature[i, i] * (1 + _RIDGE) + 1e-100
            system[i, size] = 0.0 if held[i] else slope[i]
            gain += 0.5 * step[i] * (gradient[i] + slope[i])
            pull = -held[i] * slope[i] / np.sqrt(system[i, i])
            if pull > strongest and box[0, i] < box[1, i]:
                release, strongest = i, pull
        if at_top:
            if release < 0:
                break
            held[release], at_top = 0.0, False
            continue
        for i in range(size):
            for row in range(size):
                factor = 0.0 if row == i else system[row, i] / system[i, i]
                for j in range(i, size + 1):
                    system[row, j] -= factor * system[i, j]
        length, blocker = 1.0, -1
        for i in range(size):
            move = slope[i] = system[i, size] / system[i, i]
            room = box[1 if move > 0 else 0, i] - point[i] - step[i]
            if move != 0 and room / move < length:
                length, blocker = max(room / move, 0.0), i
        for i in range(size):
            step[i] += length * slope[i]
        at_top = blocker < 0
        if not at_top:
            held[blocker] = 1.0 if slope[blocker] > 0 else -1.0
            step[blocker] = box[1 if slope[blocker] > 0 else 0, blocker] - point[blocker]
    return gain


@helper
def log_prior(prior: Floats, point: Floats, slope: Floats, curvature: Floats) -> float:
    """Up to a constant. The rows of `prior` are centres and reciprocal spreads, of which 0 is flat."""
    total = 0.0
    for i in range(len(point)):
        away = (point[i] - prior[0, i]) * prior[1, i]
        curvature[i] = prior[1, i] ** 2 * (PRIOR_FREEDOM + 1) / (PRIOR_FREEDOM + away * away)
        slope[i] = curvature[i] * (prior[0, i] - point[i])
        total -= 0.5 * (PRIOR_FREEDOM + 1) * np.log(1 + away * away / PRIOR_FREEDOM)
    return total


@helper
def _update_curvature(curvature: Floats, step: Floats, before: Floats, after: Floats) -> None:
    """The BFGS update, with Powell's damping to keep it positive definite. Overwrites `before`."""
    size = len(step)
    pushed, expected, found = np.zeros(size), 0.0, 0.0
    for i in range(size):
        for j in range(size):
            pushed[i] += curvature[i, j] * step[j]
        expected += step[i] * pushed[i]
        found += step[i] * (before[i] - after[i])
    if not expected > 0:
        return
    trust = 1.0 if found >= 0.2 * expected else 0.8 * expected / (expected - found)
    found = trust * found + (1 - trust) * expected
    for i in range(size):
        before[i] = trust * (before[i] - after[i]) + (1 - trust) * pushed[i]
    for i in range(size):
        for j in range(size):
            curvature[i, j] += before[i] * before[j] / found - pushed[i] * pushed[j] / expected


@helper
def _to_box(jacobian: Floats, score: Floats, information: Floats, gradient: Floats, fisher: Floats) -> None:
    size = len(score)
    half = np.zeros(size)
    for i in range(size):
        gradient[i] = 0.0
        for a in range(size):
            gradient[i] += jacobian[a, i] * score[a]
            half[a] = 0.0
            for b in range(size):
                half[a] += information[a, b] * jacobian[b, i]
        for j in range(size):
            fisher[i, j] = 0.0
            for a in range(size):
                fisher[i, j] += jacobian[a, j] * half[a]


@compiled
def climb(
    parts: Parts,
    x: Floats,
    layout: Layout,
    box: Floats,
    prior: Floats,
    tolerance: float,
    has_corners: bool,
    work: Floats,
    point: Floats,
    found: Floats,
) -> tuple[float, float, float, int]:
    """Move `point` uphill until a scoring step would gain under `tolerance`.

    `found` receives the information in the parameters there and, as its last row, the parameters. Returns
    the log-likelihood, its sum with the log prior, the gain left, and the passes made.
    """
    size = len(point)
    vectors, matrices, no_paths = np.zeros((8, size)), np.zeros((4, size, size)), np.zeros((0, 0))
    theta, score, gradient, previous = vectors[0], vectors[1], vectors[2], vectors[3]
    step, trial, prior_slope, prior_curvature = vectors[4], vectors[5], vectors[6], vectors[7]
    jacobian, information, fisher, curvature = matrices[0], matrices[1], matrices[2], matrices[3]
    loglik, height, left, promised = -np.inf, -np.inf, np.inf, 0.0
    passes, backtracks, steps, is_scoring, memory = 0, 0, 0, True, memory_for(layout, size)
    while passes < MAX_PASSES:
        for i in range(size):
            # Rounding must not leave a parameter a hair's breadth from the bound it was sent to.
            hair = _BOUND_ROUNDING * abs(point[i])
            low, high = step[i] - hair <= box[0, i] - point[i], step[i] + hair >= box[1, i] - point[i]
            trial[i] = box[0, i] if low else box[1, i] if high else point[i] + step[i]
        call_to_parameters(parts.to_parameters, parts, trial, layout, theta, jacobian)
        likelihood = call_sweep(
            parts.sweep, parts, x, theta, layout, len(x), work, memory, 0, score, information, no_paths
        )
        reached, passes = likelihood + log_prior(prior, trial, prior_slope, prior_curvature), passes + 1
        if not reached >= height + 1e-4 * promised - _LIKELIHOOD_ROUNDING * (len(x) + abs(height)):
            backtracks += 1
            if steps == 0 or (backtracks > _MAX_BACKTRACKS and is_scoring):
                break
            if backtracks <= _MAX_BACKTRACKS:
                shrink = promised / (2 * promised + height - reached)
                shrink = min(shrink, 0.5) if shrink > 0.2 else 0.2
                promised *= shrink
                for i in range(size):
                    step[i] *= shrink
                continue
            is_scoring = True
        else:
            loglik, height = likelihood, reached
            for i in range(size):
                point[i], previous[i], found[size, i] = trial[i], gradient[i], theta[i]
                for j in range(size):
                    found[i, j] = information[i, j]
            _to_box(jacobian, score, information, gradient, fisher)
            for i in range(size):
                gradient[i] += prior_slope[i]
                fisher[i, i] += prior_curvature[i]
            _update_curvature(curvature, step, previous, gradient)
            left = box_step(fisher, gradient, point, box, step)
            if left < tolerance:
                break
            is_scoring = steps % (5 * _SCORING_STEPS) == 0 or (
                steps < _SCORING_STEPS and left > _SCORING_GAIN
            )
        if is_scoring:
            for i in range(size):
                for j in range(size):
                    curvature[i, j] = fisher[i, j]
        promised = box_step(curvature, gradient, point, box, step)
        # On a corner the score never vanishes, but the updates learn that the corner is sharp.
        if has_corners and 0 <= promised < tolerance:
            return loglik, height, promised, passes
        steps, backtracks = steps + 1, 0
    return loglik, height, left, passes


def interpreted_climb(parts: Parts, *arguments: Any) -> tuple[float, float, float, int]:
    """`climb`, for parts that are Python functions."""
    with np.errstate(all="ignore"):
        return unwrap(climb)(parts, *arguments)
