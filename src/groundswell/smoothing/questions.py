"""Rates, changes and accelerations, as weighted sums of the trend over periods."""

from typing import Any

import numpy as np

from groundswell.data.timeline import Timeline
from groundswell.smoothing.curves import Curve
from groundswell.smoothing.significance import StudentMixture, polynomial_weights
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

_POINTS_IN_A_GAP = 33


def _points(timeline: Timeline, x: Floats, period: Any, degree: int) -> Floats:
    """The observed positions in a time or a (start, end) period, or even ones if there are too few."""
    ends = period if np.ndim(period) else (period, period)
    if len(ends) != 2:
        raise InputError(f"{str(period)[:60]} must be one time, or a (start, end) pair.")
    start, end = (
        float(side) if time is None else timeline.bounds(time)[side] for side, time in enumerate(ends)
    )
    if start > end or (degree and start == end):
        raise InputError(f"The period from {ends[0]} to {ends[1]} must end after it starts.")
    inside = x[np.searchsorted(x, start - 1e-13) : np.searchsorted(x, end + 1e-13)]
    is_enough = len(inside) and np.count_nonzero(np.diff(inside)) >= degree
    return inside if is_enough else np.linspace(start, end, _POINTS_IN_A_GAP)


def answer(
    curve: Curve, timeline: Timeline, degree: int, period: Any, *less: Any
) -> tuple[float, StudentMixture]:
    """The mean (0), slope (1) or second derivative (2) over a period, less that over any other.

    Gives the curve's own value, and the posterior.
    """
    points = [_points(timeline, curve.problem.x, own, degree) for own in (period, *less)]
    x, places = np.unique(np.concatenate(points), return_inverse=True)
    signed = [sign * polynomial_weights(own, degree) for sign, own in zip((1, -1), points, strict=False)]
    weights, values = np.bincount(places, np.concatenate(signed)).astype(np.float64), curve.at(x)
    return float(weights @ (values - values[0])), curve.problem.claims.weighted_sum(x, weights)
