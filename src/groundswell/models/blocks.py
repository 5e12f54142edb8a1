"""What the compiled parts of a model share: the layout of its parameters, and a workspace.

A series is taken in blocks that fit the cache. Each quantity, and each of its derivatives, is a row
of the workspace over the block. The values before the sample count as missing ones.
"""

import math
from typing import NamedTuple

import numpy as np

from groundswell.support.compiled import Floats, compiled, helper, stepwise
from groundswell.support.lanes import LANES, Lanes, filled, load, scratch, store

BLOCK = 256
# Each row starts with the end of the block before it, as far back as the longest lag.
PAST = 32
# A variance may grow without end across a long gap, and products of two must stay finite.
CEILING = 1e150
NEARLY_ONE = 1 - 1e-6
# A volatility's state ends with the last variance that its step gave, and the sum that it came from.
MEMO = 2

_PRODUCT_LENGTH = 64
# In the row of the feedback, its impulse response follows the two sets of coefficients and some zeros.
_RESPONSE = 2 * PAST + LANES

# The rows. MEAN is followed by its derivatives, then come the variance and its derivatives.
GAP, CENTRED, SHOCK, PRECISION, FIRST_WEIGHT, SECOND_WEIGHT, FEEDBACK, MEAN = range(8)


class Layout(NamedTuple):
    """Parameters run: the mean's, with a place for its constant; the volatility's; the law's shape."""

    means: int
    """How many belong to the mean."""
    shapes: int
    moves: int = 1
    """0 if the variance is constant."""
    states: int = 1
    """The length of the volatility's state."""
    ar: int = 0
    ma: int = 0
    alphas: int = 0
    gammas: int = 0
    betas: int = 0


def workspace(layout: Layout, parameters: int, length: int = BLOCK) -> Floats:
    return scratch(MEAN + 2 + layout.means + parameters, PAST + length)


@helper
def memory_for(layout: Layout, parameters: int) -> Floats:
    """For the volatility's state and its derivatives, from one block to the next."""
    return np.zeros((2 + parameters, layout.states + MEMO))


@helper
def variance_row(layout: Layout) -> int:
    return MEAN + 1 + layout.means


@helper
def lagged(work: Floats, row: int, lag: int) -> Floats:
    return work[row, PAST - lag :]


@helper
def dot(work: Floats, left: int, right: int, size: int) -> float:
    a, b = lagged(work, left, 0), lagged(work, right, 0)
    total = 0.0
    for t in range(size):
        total += a[t] * b[t]
    return total


@compiled
def sum_of_logs(values: Floats) -> float:
    """A logarithm costs as much as the rest of a pass, so take one for each run of products."""
    total = 0.0
    for start in range(0, len(values), _PRODUCT_LENGTH):
        run = values[start : start + _PRODUCT_LENGTH]
        product = 1.0
        for t in range(len(run)):
            product *= run[t]
        if 1e-280 < product < 1e280:
            total += math.log(product)
        else:
            for t in range(len(run)):
                total += math.log(run[t])
    return total


@stepwise
def _four_delays(work: Floats, place: int) -> tuple[Lanes, ...]:
    """As a tuple, they stay in registers."""
    first, second = load(work, (FEEDBACK, place)), load(work, (FEEDBACK, place - 1))
    return first, second, load(work, (FEEDBACK, place - 2)), load(work, (FEEDBACK, place - 3))


@stepwise
def _tabulate_response(work: Floats, lags: int) -> None:
    """Of the next few outputs: to an input, and after that to each earlier output."""
    for step in range(-LANES, LANES):
        total = 1.0 if step == 0 else 0.0
        for lag in range(min(lags, step)):
            total += work[FEEDBACK, lag] * work[FEEDBACK, _RESPONSE + step - 1 - lag]
        work[FEEDBACK, _RESPONSE + step] = total
    for lag in range(lags):
        carried = filled(0.0)
        for step in range(min(lags - lag, LANES)):
            carried = carried + work[FEEDBACK, lag + step] * load(work, (FEEDBACK, _RESPONSE - step))
        store(work, (FEEDBACK, _RESPONSE + LANES * (1 + lag)), carried)


@helper
def feed_back(work: Floats, first: int, stop: int, size: int, lags: int, lags_in_gaps: int) -> None:
    """Add to each row its own past, times coefficients that differ after a missing value.

    Away from those, several steps at once are a matrix times their inputs and the last outputs, so that few
    wait for another. `lags_in_gaps` is 0 if the block has no missing value within reach.
    """
    if lags + lags_in_gaps == 0:
        return
    _tabulate_response(work, lags)
    responses = _four_delays(work, _RESPONSE) + _four_delays(work, _RESPONSE - 4)
    for start in range(PAST, PAST + size, LANES):
        missing = 0.0
        for t in range(start - lags_in_gaps, start + LANES - 1 if lags_in_gaps else 0):
            missing += work[GAP, np.uint64(t)]
        if missing or start + LANES > PAST + size:
            _feed_back_singly(
                work, first, stop, start, min(start + LANES, PAST + size), max(lags, lags_in_gaps)
            )
            continue
        for row in range(first, stop):
            out = filled(0.0)
            for step in range(LANES):
                out = out + work[np.uint64(row), np.uint64(start + step)] * responses[step]
            for lag in range(lags):
                carried = load(work, (FEEDBACK, _RESPONSE + LANES * (1 + lag)))
                out = out + work[np.uint64(row), np.uint64(start - 1 - lag)] * carried
            store(work, (row, start), out)


@stepwise
def _feed_back_singly(work: Floats, first: int, stop: int, start: int, end: int, lags: int) -> None:
    for t in range(start, end):
        for lag in range(lags):
            before = np.uint64(t - 1 - lag)
            b = work[FEEDBACK, PAST + lag] if work[GAP, before] else work[FEEDBACK, lag]
            for row in range(first, stop if b else first):
                grown = work[np.uint64(row), np.uint64(t)] + b * work[np.uint64(row), before]
                work[np.uint64(row), np.uint64(t)] = max(min(grown, CEILING), -CEILING)


@helper
def carry_over(work: Floats, start: int) -> None:
    """Begin a block with the end of the last one, or with the values before the sample."""
    for row in range(len(work)):
        before = 1.0 if row == GAP or row == MEAN + 1 else 0.0
        head, tail = work[row], work[row, BLOCK:]
        for t in range(PAST):
            head[t] = tail[t] if start else before


@compiled
def unchanged(point: Floats, layout: Layout, theta: Floats, jacobian: Floats) -> None:
    """The `to_parameters` of a part whose coordinates are its parameters."""
