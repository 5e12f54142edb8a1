"""The one likelihood: a compiled pass of the mean, the volatility and the law over a series."""

import numpy as np

from groundswell.models.blocks import BLOCK, MEAN, PAST, Layout, carry_over, lagged, variance_row
from groundswell.models.mean.recursion import from_partials
from groundswell.models.parts import (
    Parts,
    call_likelihood,
    call_mean,
    call_presample,
    call_to_own,
    call_variance,
)
from groundswell.support.compiled import Floats, compiled


@compiled
def sweep(
    parts: Parts,
    x: Floats,
    theta: Floats,
    layout: Layout,
    sample: int,
    work: Floats,
    memory: Floats,
    first: int,
    score: Floats,
    information: Floats,
    paths: Floats,
) -> float:
    """Write the score and the information of `x`, where NaN is missing, and return its log-likelihood.

    If `paths` has rows, fill them instead: the conditional mean less its constant, then the variance,
    each followed by its derivatives in the first `len(score)` parameters. Zero rows are not written.
    The pass starts at `first`, a whole number of blocks in, where `work` and `memory` left off. If `paths`
    has columns, it takes as many values.
    The variance before the sample comes from the first `sample` values.
    """
    slopes, base, shape = len(score), variance_row(layout), theta[len(theta) - layout.shapes :]
    mean_slopes = min(slopes, layout.means)
    before, stop = np.zeros(1 + slopes), first + paths.shape[1] if paths.shape[1] else len(x)
    if layout.moves and not first:
        call_presample(parts.presample, parts.mean, x[:sample], theta, layout, work, before)
    for i in range(0 if first else len(memory)):
        for j in range(memory.shape[1]):
            memory[i, j] = 0.0
    for i in range(len(information)):
        score[i] = 0.0
        for j in range(len(information)):
            information[i, j] = 0.0
    loglik = 0.0
    for start in range(first, stop, BLOCK):
        block = x[start : start + BLOCK]
        carry_over(work, start)
        for i in range(0 if start else 1 + slopes):
            for t in range(PAST):
                work[base + i, t] = before[i]
        has_gaps = call_mean(parts.mean, block, theta, layout, work, mean_slopes)[1]
        call_variance(parts.variance, theta, layout, work, memory, start, len(block), has_gaps, slopes)
        if not len(paths):
            loglik += call_likelihood(
                parts.likelihood, parts.log_density, shape, layout, work, len(block), score, information
            )
        for i in range(len(paths)):
            if mean_slopes < i <= slopes:
                continue
            source = lagged(work, MEAN + i if i <= slopes else base + i - slopes - 1, 0)
            target = paths[i, start - first :]
            for t in range(len(block)):
                target[t] = source[t]
    return loglik


@compiled
def to_parameters(parts: Parts, point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """Write the parameters of a point of the search's box, and their derivatives in its coordinates."""
    for i in range(len(point)):
        theta[i] = point[i]
        for j in range(len(point)):
            jacobian[i, j] = 1.0 if i == j else 0.0
    first, last = layout.means, len(point) - layout.shapes
    from_partials(point, layout, theta, jacobian)
    call_to_own(
        parts.to_volatility, point[first:last], layout, theta[first:last], jacobian[first:last, first:last]
    )
    call_to_own(parts.to_shape, point[last:], layout, theta[last:], jacobian[last:, last:])
