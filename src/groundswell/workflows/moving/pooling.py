"""The law of a whole record, as that of its noise put at each of its levels and scales."""

import numpy as np

from groundswell.marginal.distribution import EstimatedLaw
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.irregular import repeated_values
from groundswell.marginal.offsets import Offset
from groundswell.support.arrays import observed_rows
from groundswell.support.compiled import Floats
from groundswell.workflows.moving.law import MovingLaw

_CHECKED = np.array([0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999])
# How many binomial standard errors a share may miss by.
_CHANCE_ERRORS = 3.0


def pooled_law(law: MovingLaw, noise: DensityEstimate, values: Floats) -> EstimatedLaw | None:
    """None where that misfits the `values`, as a seasonal shape can, or would smear a point mass."""
    rows, limits, course = observed_rows(values), law.limits, law.course
    ordered = np.sort(values[rows])
    if law.chances or len(repeated_values(ordered)[0]):
        return None
    states = law.states()[rows]
    x = course.timeline.positions
    # The density's own errors already hold that of a constant level.
    of_trend = 0.0 if course.curve.method == "constant" else course.error(x[rows])
    of_terms = np.hypot(course.season_errors[rows], course.effect_error(x[rows]))
    errors = np.hypot(of_trend, of_terms), law.scale.error(None, x)[rows]
    floor = -np.inf if law.is_logged else limits.floor
    offset = Offset.pooled(
        noise, states.level[:, 0], states.scale[:, 0], errors, exponentiate=law.is_logged, floor=floor
    )
    pooled = EstimatedLaw(noise, offset, limits.is_whole)
    if not law.moves and ordered[0] < 0 < ordered[-1]:
        return pooled
    quantiles, count = offset.table.ppf(_CHECKED), len(ordered)
    misses = np.abs(np.searchsorted(ordered, quantiles, "right") / count - pooled.share("cdf", quantiles))
    fits = np.all(misses <= _CHANCE_ERRORS * np.sqrt(_CHECKED * (1 - _CHECKED) / count) + 1 / count)
    return pooled if fits and limits.floor < quantiles[0] and quantiles[-1] < limits.ceiling else None
