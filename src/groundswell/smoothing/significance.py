"""Whether the trend is flat, or straight, and the line that sums it up.

The linear score is split into independent normal terms along ever faster waves. The test looks at
the first 1, 2, 4, ... of them, and its p-value allows for having looked several times.
"""

import math
from functools import lru_cache

import numpy as np

from groundswell.compiled import Floats
from groundswell.smoothing.curves import Curve, Sample
from groundswell.smoothing.splines import DEGREE, dense, moments_of

_CELLS = 128
_VALUES_PER_TERM = 4
_NULL_DRAWS = 20_000
# A wave with less than this share of its weight left by the slower ones falls in a gap.
_INDEPENDENT = 1e-6


def departure_test(sample: Sample, degree: int) -> tuple[float, float]:
    """The F statistic and the p-value for the hypothesis that the trend is a polynomial of degree 0 or 1."""
    from scipy.special import fdtrc

    estimate = sample.estimate
    if not estimate.whitening:
        departs = estimate.posterior is not None or (degree == 0 and estimate.line[1] != 0)
        return (math.inf, 0.0) if departs else (0.0, 1.0)
    terms = _terms(sample)[degree + 1 :]
    if not len(terms):
        return 0.0, 1.0
    counts = 2 ** np.arange(len(terms).bit_length())
    statistics = np.cumsum(np.square(terms))[counts - 1] / counts
    chances = fdtrc(counts, estimate.freedom, statistics)
    least, null = float(chances.min()), _least_chances(len(counts))
    # Far in the tail the draws run out, and Bonferroni's bound is close.
    simulated = (np.searchsorted(null, least) + 1) / (len(null) + 1)
    return float(statistics[chances.argmin()]), float(min(max(simulated, least), len(counts) * least))


def _terms(sample: Sample) -> Floats:
    estimate, whitening = sample.estimate, sample.estimate.whitening
    assert whitening
    cells = min(_CELLS, max(len(estimate.x) // 2, 1))
    moments = moments_of(estimate.x, whitening.response(*whitening.linear()), cells)
    knots = np.arange(-1, cells + DEGREE - 1) / cells
    count = min(cells // 2 + 2, len(estimate.x) // _VALUES_PER_TERM + 2)
    waves = np.vstack((knots**0, knots, knots**2, np.cos(np.pi * np.outer(np.arange(3, count), knots))))[:count]
    gram = waves @ dense(moments.gram) @ waves.T
    # The moments are of what the least-squares line left.
    products = waves @ moments.products + estimate.line[1] * gram[1]
    kept = independent_columns(gram, _INDEPENDENT * gram.diagonal())
    return np.linalg.solve(np.linalg.cholesky(gram[np.ix_(kept, kept)]), products[kept])


def independent_columns(gram: Floats, least: Floats) -> list[int]:
    """The columns whose sum of squares exceeds `least` once the earlier ones are regressed out."""
    left, kept = gram.copy(), []
    for column in range(len(gram)):
        if left[column, column] > least[column]:
            kept.append(column)
            left -= np.outer(left[column], left[column] / left[column, column])
    return kept


@lru_cache
def _least_chances(looks: int) -> Floats:
    """Sorted draws of the least p-value among the looks, where there is no trend."""
    from scipy.special import chdtrc

    counts = 2 ** np.arange(looks)
    sums = np.random.default_rng(0).chisquare(np.diff(counts, prepend=0), (_NULL_DRAWS, looks)).cumsum(axis=1)
    return np.sort(chdtrc(counts, sums).min(axis=1))


def overall_slope(curve: Curve) -> tuple[float, float]:
    """The slope over the span of the least-squares line through the curve, and its standard error."""
    sample = curve.sample
    centred, fitted = sample.x - sample.x.mean(), curve.fitted()
    weights = centred / (centred @ centred)
    variances = sample.long_run_variances()
    variances[sample.estimate.wild] = 0.0
    return float(weights @ (fitted - fitted[0])), math.sqrt(np.square(weights) @ variances)
