"""What the compiled parts of a model share: the layout of its parameters, and a workspace.

A series is taken in blocks that fit the cache. Each quantity, and each of its derivatives, is a row
of the workspace over the block. The values before the sample count as missing ones.
"""

import math
from typing import NamedTuple

import numpy as np

from groundswell.support.compiled import Floats, compiled, helper
from groundswell.support.lanes import scratch

BLOCK = 256
# Each row starts with the end of the block before it, as far back as the longest lag.
PAST = 32
# A variance may grow without end across a long gap, and products of two must stay finite.
CEILING = 1e150
NEARLY_ONE = 1 - 1e-6
# A volatility's state ends with the last variance that its step gave, and the sum that it came from.
MEMO = 2

_PRODUCT_LENGTH = 64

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


def room_for(layout: Layout, parameters: int) -> tuple[Floats, Floats]:
    """All that a sweep keeps between its stretches."""
    return workspace(layout, parameters), memory_for(layout, parameters)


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
