"""Telling a level that wanders like a price from one that returns to its mean, as `density` needs.

Sizes are mean absolute deviations, so that one bad tick does not decide the matter.
"""

import math

import numpy as np

from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

_LEAST_LENGTH = 12
# Beyond this many, evenly spaced rows measure a size as well as all of them do.
_MOST_TERMS = 20_000
# Times log n, this bounds the turnover of a random walk about its mean. It is passed by chance about 1 time
# in 20 at n = 50, and under 1 time in 100 from n = 1000.
_TURNOVER_ABOUT_MEAN = 6.0


def wanders(x: Floats) -> bool:
    """Whether the level strays too far, for the size of its steps, to have a long-run distribution."""
    x = without_missing(x)
    count = len(x)
    if count < _LEAST_LENGTH:
        return False
    return turnover(x) < min(_TURNOVER_ABOUT_MEAN * math.log(count), count / 2)


def is_level(x: Floats) -> bool:
    """Whether each value stays near the last, as a price does and a return does not."""
    sides = np.sign(without_missing(x) - np.nanmedian(x))
    sides = sides[sides != 0] if sides.min() < 0 < sides.max() else sides
    # White noise crosses its median at every other step, and at a correlation of 0.7 half as often.
    return bool(np.count_nonzero(np.diff(sides)) < np.count_nonzero(sides) / 4)


def turnover(x: Floats) -> float:
    """The variance of a walk with all these steps, over that of the level. It is 2n for white noise."""
    count, stride = len(x), 1 + len(x) // _MOST_TERMS
    lags = [lag for lag in (1, 4, 16, 64, 256) if lag == 1 or 40 * lag <= count]
    step, level = max(_size(x[lag::stride] - x[:-lag:stride]) / lag for lag in lags), _size(x[::stride])
    return count * step / level if level else math.inf


def _size(values: Floats) -> float:
    """A variance, up to a constant."""
    return float(np.abs(values - values.sum() / len(values)).sum() / len(values)) ** 2
