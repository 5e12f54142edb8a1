"""The kinds of smoothness that a trend may have, as Gaussian priors on a spline's coefficients.

Under each, some difference of the coefficients is a stationary autoregression. Its *cutoff* is
the frequency, in half-cycles over the span, at which the trend is as strong as the noise: about
the degrees of freedom that the fit will have.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.compiled import Floats
from groundswell.smoothing.penalised import REACH
from groundswell.smoothing.splines import BAND


class Shape(NamedTuple):
    differences: int
    poles: tuple[complex, ...]
    """The rates at which the differences forget their past, as multiples of the cutoff."""
    share: float
    """The prior probability."""


CURVES = (
    Shape(2, (), 0.25),
    Shape(2, (0.4,), 0.25),
    Shape(2, (0.4 + 0.4j, 0.4 - 0.4j), 0.25),
    Shape(2, (0.15 + 0.55j, 0.15 - 0.55j), 0.25),
)
CUTOFF_STEP = 0.25
"""In octaves."""
_LEAST_CUTOFF, _MOST_CUTOFF_SHARE = 0.5, 0.7
_CONSTANT_CUTOFF, _SHARE_DRIFTING = 0.03, 0.1
# Beyond this ratio of penalty to data, rounding would reach the fifth digit of the fit.
MAX_STIFFNESS = 1e10


class Priors(NamedTuple):
    """A row for each prior."""

    stencils: Floats
    stiffness: Floats
    """For a unit of precision in each cell."""
    cutoffs: Floats
    shapes: NDArray[np.intp]
    constants: Floats
    """The log of the prior probability, and of all in the density but the stiffness."""
    differences: NDArray[np.intp]
    """Also how many of the first coefficients are under no penalty."""


@lru_cache(maxsize=64)
def curve_priors(cells: int) -> Priors:
    octaves = np.arange(0, np.log2(_MOST_CUTOFF_SHARE * cells / _LEAST_CUTOFF), CUTOFF_STEP)
    cutoffs = _LEAST_CUTOFF * 2**octaves
    return _table(cells, [(kind, shape, cutoff) for kind, shape in enumerate(CURVES) for cutoff in cutoffs])


@lru_cache(maxsize=64)
def offset_priors(cells: int) -> Priors:
    """A constant, or else a random walk."""
    cutoffs = 2 ** np.arange(-1, np.log2(cells / 2), 0.5)
    walks = [(0, Shape(1, (), _SHARE_DRIFTING / len(cutoffs)), cutoff) for cutoff in cutoffs]
    return _table(cells, [(0, Shape(1, (), 1 - _SHARE_DRIFTING), _CONSTANT_CUTOFF), *walks])


def _table(cells: int, candidates: list[tuple[int, Shape, float]]) -> Priors:
    rows = []
    for kind, shape, cutoff in candidates:
        frequency = np.pi * cutoff / cells
        roots = np.array([1.0] * shape.differences + [np.exp(-frequency * pole) for pole in shape.poles])
        stiffness = np.prod(np.abs(np.exp(1j * frequency) - roots)) ** -2
        if stiffness * math.comb(2 * len(roots), len(roots)) <= MAX_STIFFNESS or shape.differences == 1:
            stencils = _stencils(shape, frequency)
            # A flat prior on the slope over the span is denser in the slope over a cell.
            density = stencils[shape.differences :, 0].prod() * cells ** (shape.differences - 1)
            rows.append((stencils, stiffness, cutoff, kind, np.log(shape.share * density), shape.differences))
    return Priors(*map(np.array, zip(*rows, strict=True)))


def _stencils(shape: Shape, frequency: float) -> Floats:
    """Levinson's recursion, run backwards, gives the short predictors of a stationary start."""
    difference = np.poly([1.0] * shape.differences)
    predictor = np.atleast_1d(np.poly([np.exp(-frequency * pole) for pole in shape.poles]).real)
    stencils, scale = np.zeros((BAND, BAND)), 1.0
    for row in range(REACH, shape.differences - 1, -1):
        if row < shape.differences + len(predictor) - 1:
            kept = 1 - predictor[-1] ** 2
            predictor, scale = (predictor - predictor[-1] * predictor[::-1])[:-1] / kept, scale * np.sqrt(kept)
        stencil = scale * np.convolve(difference, predictor)
        stencils[row, : len(stencil)] = stencil
    return stencils
