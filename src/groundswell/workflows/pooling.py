"""The law of a whole record, as that of its noise shifted to each of its levels."""

import numpy as np

from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.irregular import repeated_values
from groundswell.marginal.offsets import Offset
from groundswell.support.compiled import Floats
from groundswell.workflows.moving_law import MovingLaw

_CHECKED = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
_CHANCE_ERRORS = 3.0


def pooled_law(law: MovingLaw, noise: DensityEstimate, values: Floats) -> EstimatedLaw | None:
    """None where that misfits the `values`, as a seasonal spread can, or would smear a point mass."""
    rows, limits = ~np.isnan(values), law.limits
    levels, ordered = law.states()[rows, 0], np.sort(values[rows])
    if law.chances or len(repeated_values(ordered)[0]):
        return None
    # The density's own errors already hold that of a constant level.
    error = np.sqrt(np.mean(law.course.error(np.linspace(0, 1, 65)) ** 2)) * (
        law.course.curve.method != "constant"
    )
    offset = Offset(noise, levels, law.is_logged, error, -np.inf if law.is_logged else limits.floor)
    pooled = EstimatedLaw(noise, offset, limits.is_whole)
    if np.ptp(levels) == 0 and not law.scale.parts and ordered[0] < 0 < ordered[-1]:
        return pooled
    points, count = offset.table.ppf(_CHECKED), len(ordered)
    misses = np.abs(np.searchsorted(ordered, points, "right") / count - pooled.share("cdf", points))
    fits = np.all(misses <= _CHANCE_ERRORS * np.sqrt(_CHECKED * (1 - _CHECKED) / count) + 1 / count)
    return pooled if fits and limits.floor < points[0] and points[-1] < limits.ceiling else None
