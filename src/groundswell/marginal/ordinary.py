"""The default estimate that uses no model: log-splines, weighed by their evidence, and a kernel in reserve."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from groundswell.compiled import Floats
from groundswell.kernels import Kernel
from groundswell.marginal.bandwidths import cross_validated, sheather_jones
from groundswell.marginal.estimates import Part
from groundswell.marginal.irregular import Sample
from groundswell.marginal.logspline import LogSpline, fit_logspline
from groundswell.marginal.published import kernel_part
from groundswell.marginal.shapes import P

# Positive data within this many quartile ranges of zero are also fitted on a log scale.
_NEAR_ZERO = 5.0
# The share of one value that each tail of a log-scale fit gives up.
_LOG_TAIL = 0.01
# A hard edge is tried where the outermost values lie at least this share as densely as the middle ones.
_EDGE_DENSITY = 0.35
_EDGE_VALUES = 20
_LEAST_FOR_EDGES = 50
# Fits with a bounded support leave this much to the plain one, so that no new value is impossible.
_PLAIN_SHARE = 0.01
_NEGLIGIBLE_WEIGHT = 0.02
# Over this range of misfit, in standard deviations, the kernel estimate takes over.
MISFIT_RANGE = (4.0, 8.0)


def negligible_tail(sample: Sample) -> float:
    return _LOG_TAIL / sample.count


def ordinary_parts(sample: Sample, kernel: Kernel) -> tuple[list[Part], list[float]]:
    parts, splines, evidences = _splines(sample)
    weights = np.exp(np.array(evidences) - max(evidences))
    weights[weights < _NEGLIGIBLE_WEIGHT] = 0.0
    weights *= (1 - _PLAIN_SHARE) / weights.sum()
    weights[0] += _PLAIN_SHARE
    # Where the shape is rough, the two kinds of estimate err differently and their average beats both.
    roughness = weights @ [spline.roughness for spline in splines]
    misfit = splines[int(np.argmax(weights))].misfit
    share = max(
        P["kde"] * np.sqrt(roughness) * (roughness > 0.1), float(np.interp(misfit, MISFIT_RANGE, (0.0, 1.0)))
    )
    if not share:
        return parts, weights.tolist()
    part = kernel_part(sample, reserve_half_width(sample.ordered, kernel, misfit), kernel)
    if part.table.knots[0] < sample.floor:
        part = replace(part, tabulate=partial(part.table.reflected, sample.floor))
    return [*parts, part], [*(weights * (1 - share)).tolist(), share]


def reserve_half_width(ordered: Floats, kernel: Kernel, misfit: float) -> float:
    """Sheather and Jones's, unless the data have detail far finer than its pilot can see."""
    width = sheather_jones(ordered)
    if misfit > MISFIT_RANGE[0] and (finer := cross_validated(ordered)) < width / 2:
        width = finer
    return width / float(np.sqrt(kernel.variance))


def _splines(sample: Sample) -> tuple[list[Part], list[LogSpline], list[float]]:
    """The plain fit, then any with hard edges or on a log scale, and the evidence for each."""
    ordered = sample.ordered
    quarter = len(ordered) // 4
    spread = ordered[-1 - quarter] - ordered[quarter]
    splines = [fit_logspline(ordered, sample.floor)]
    evidences = [splines[0].evidence]
    floor, ceiling, cost = _edges(ordered, spread, sample.floor)
    if cost:
        splines.append(fit_logspline(ordered, floor, ceiling))
        evidences.append(splines[-1].evidence - cost)
    parts = [Part(spline, sample.values, partial(attrgetter("table"), spline)) for spline in splines]
    if 0 < ordered[0] and ordered[len(ordered) // 2] < _NEAR_ZERO * spread:
        logs = np.log(ordered)
        splines.append(spline := fit_logspline(logs, least_degrees=P["least"]))
        evidences.append(spline.evidence - logs.sum())
        tabulate = partial(spline.table.exponentiated, negligible_tail(sample))
        parts.append(Part(spline, np.log(sample.values), tabulate, of_logs=True))
    return parts, splines, evidences


def _edges(ordered: Floats, spread: float, floor: float) -> tuple[float, float, float]:
    """Limits one spacing past each end at which the data stop abruptly, and the evidence that they cost."""
    count, outer = len(ordered), min(_EDGE_VALUES, len(ordered) // 10)
    limits, cost = [floor, np.inf], 0.0
    if count < _LEAST_FOR_EDGES:
        return floor, np.inf, cost
    for side, (end, inner) in enumerate(((ordered[0], ordered[outer]), (ordered[-1], ordered[-1 - outer]))):
        spacing = (end - inner) / outer
        if 0 < _EDGE_DENSITY * abs(spacing) * count < 2 * spread and end + 5 * spacing > floor:
            limits[side] = end + spacing
            cost += np.log1p(spread / abs(spacing))
    return limits[0], limits[1], cost
