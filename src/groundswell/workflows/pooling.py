"""The law of a whole record, as that of its noise at each of its levels and scales."""

import numpy as np

from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.irregular import repeated_values
from groundswell.marginal.offsets import Offset
from groundswell.smoothing.curves import FlatCurve
from groundswell.support.compiled import Floats
from groundswell.workflows.moving_law import MovingLaw

_CHECKED = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
_CHANCE_ERRORS = 3.0


def pooled_law(law: MovingLaw, states: Floats, noise: DensityEstimate, values: Floats) -> EstimatedLaw | None:
    """None where the series has a point mass or a changing shape, or where the pool misfits its values."""
    rows, course, limits = ~np.isnan(values), law.course, law.limits
    values = np.sort(values[rows])
    if law.shape.splits or law.chances or len(repeated_values(values)[0]):
        return None
    # The density's own errors already hold that of a constant level.
    errors = 0.0 if course.curve.method == FlatCurve.method else course.error(course.timeline.positions[rows])
    floor = -np.inf if law.is_logged else limits.floor
    offset = Offset(noise, states[rows, 0], law.is_logged, errors, floor, np.exp(states[rows, 1]))
    pooled = EstimatedLaw(noise, offset, limits.is_whole)
    if not law.moves and values[0] < 0 < values[-1]:
        return pooled
    points = offset.table.ppf(_CHECKED)
    slack = _CHANCE_ERRORS * np.sqrt(_CHECKED * (1 - _CHECKED) / len(values)) + 1 / len(values)
    fits = np.all(
        np.abs(np.searchsorted(values, points, "right") / len(values) - pooled.share("cdf", points)) <= slack
    )
    return pooled if fits and limits.floor < points[0] and points[-1] < limits.ceiling else None
