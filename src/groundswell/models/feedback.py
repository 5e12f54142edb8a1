"""The linear recursion that the mean, a GARCH variance and all their derivatives run on a block."""

import numpy as np

from groundswell.models.blocks import CEILING, FEEDBACK, GAP, PAST
from groundswell.support.compiled import Floats, helper, stepwise
from groundswell.support.lanes import LANES, Lanes, filled, load, store

# In the row of the feedback, its impulse response follows the two sets of coefficients and some zeros.
_RESPONSE = 2 * PAST + LANES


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
