"""The law of a whole record, as that of its noise shifted to each of its levels."""

import numpy as np

from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.irregular import repeated_values
from groundswell.marginal.offsets import Offset
from groundswell.support.compiled import Floats
from groundswell.workflows.moving.law import MovingLaw

_CHECKED = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
# How many binomial standard errors a share may miss by.
_CHANCE_ERRORS = 3.0


def pooled_law(law: MovingLaw, noise: DensityEstimate, values: Floats) -> EstimatedLaw | None:
    """None where that misfits the `values`, as a seasonal spread can, or would smear a point mass."""
    rows, limits, course = ~np.isnan(values), law.limits, law.course
    ordered = np.sort(values[rows])
    if law.chances or len(repeated_values(ordered)[0]):
        return None
    levels = course.level(None, course.timeline.positions)[rows]
    # The density's own errors already hold that of a constant level.
    error = 0.0 if course.curve.method == "constant" else course.typical_error
    offset = Offset(noise, levels, law.is_logged, error, -np.inf if law.is_logged else limits.floor)
    pooled = EstimatedLaw(noise, offset, limits.is_whole)
    if not law.moves and ordered[0] < 0 < ordered[-1]:
        return pooled
    quantiles, count = offset.table.ppf(_CHECKED), len(ordered)
    misses = np.abs(np.searchsorted(ordered, quantiles, "right") / count - pooled.share("cdf", quantiles))
    fits = np.all(misses <= _CHANCE_ERRORS * np.sqrt(_CHECKED * (1 - _CHECKED) / count) + 1 / count)
    return pooled if fits and limits.floor < quantiles[0] and quantiles[-1] < limits.ceiling else None
