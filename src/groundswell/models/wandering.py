"""Telling a level that wanders like a price from one that returns to a mean or a trend.

Sizes are mean absolute deviations, so that one bad tick does not decide the matter.
"""

import math

import numpy as np

from groundswell.compiled import Floats
from groundswell.models.fitted import without_missing

_LEAST_LENGTH = 12
# Beyond this many, evenly spaced rows measure a size as well as all of them do.
_MOST_TERMS = 20_000
# Cycles of the calendar, in steps of common series. A cycle shows only at its own lag.
_CALENDAR_LAGS = (7, 12, 24, 48, 52, 168, 261, 365)
# A random walk crosses its own range about 12 times, and under 1 time in 100 more than 42 times.
_CROSSINGS_PER_LOG_LENGTH = 6.0
# Real prices have up to about half of their daily variance undone later.
_PARTIAL_REVERSION = 0.35
_RARE_NORMAL_QUANTILE = 3.0


def wanders(x: Floats) -> bool:
    """Whether the level strays too far, for the size of its steps, to have a long-run distribution."""
    x = without_missing(x)
    count = len(x)
    if count < _LEAST_LENGTH:
        return False
    stride = 1 + count // _MOST_TERMS
    lags = [lag for lag in (1, 4, 16, 64, 256) if lag == 1 or 40 * lag <= count]
    step = max(_size(x[lag::stride] - x[:-lag:stride]) / lag for lag in lags)
    return count * step < min(_CROSSINGS_PER_LOG_LENGTH * math.log(count), count / 2) * _size(x[::stride])


def reverts_to_a_trend(x: Floats) -> bool:
    """Whether departures from the local line stop growing with the lag, as a random walk's never do."""
    x = without_missing(x)
    count, stride = len(x), 1 + len(x) // _MOST_TERMS
    lags = {round(1.5**power) for power in range(45)}.union(_CALENDAR_LAGS)
    largest = 0.0
    for lag in sorted(lag for lag in lags if 6 * lag <= count):
        growth = _size(x[2 * lag :: stride] - 2 * x[lag:-lag:stride] + x[: -2 * lag : stride]) / lag
        # Wilson and Hilferty's quantile of a chi-square over its degrees of freedom.
        spread = 2 / (9 * (count / lag - 2))
        chance = max(1 - spread - _RARE_NORMAL_QUANTILE * math.sqrt(spread), 0.0) ** 3
        largest = max(largest, growth)
        if growth <= min(chance, _PARTIAL_REVERSION) * largest:
            return True
    return False


def _size(values: Floats) -> float:
    """A variance, up to a constant."""
    return float(np.abs(values - values.sum() / len(values)).sum() / len(values)) ** 2
