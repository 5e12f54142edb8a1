"""The likelihood of a long series on two cores.

The recursions forget their start. So a second thread begins a little before its part of the series, from any
state, and its sums count if it has caught up with the first by the time that they meet.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from groundswell.models.blocks import BLOCK, Layout, room_for
from groundswell.models.likelihood import sweep, to_parameters
from groundswell.models.parts import Parts
from groundswell.models.scoring import climb, interpreted_climb
from groundswell.support.compiled import Floats
from groundswell.support.parallel import cores

_LEAST_LENGTH = 2**19
# Enough to forget a start at a persistence of 0.998.
_RUN_UP = 64 * BLOCK
_AGREEMENT = 1e-12
# The first thread also finds the variance before the sample, from the whole series.
_FIRST_SHARE = 0.4


def climber(parts: Parts, length: int) -> Callable[..., tuple[float, float, float, int]]:
    """`climb` with these parts, on two cores if the series is long enough to repay them."""
    if length < _LEAST_LENGTH or cores() < 2:
        return partial(climb, parts)
    shared = Parts(
        lambda _, x, theta, layout, *rest: _sweep(parts, x, theta, layout, *rest[-3:-1]),
        lambda _, *rest: to_parameters(parts, *rest),
    )
    return partial(interpreted_climb, shared)


def _sweep(
    parts: Parts, x: Floats, theta: Floats, layout: Layout, score: Floats, information: Floats
) -> float:
    size, meeting = len(theta), int(_FIRST_SHARE * len(x)) // BLOCK * BLOCK

    def sums(values: Floats, sample: int, room: tuple[Floats, Floats], first: int, length: int) -> Floats:
        """The score, the information and the log-likelihood of one stretch, end to end."""
        out = np.empty((size + 1) * size + 1)
        own = out[:size], out[size:-1].reshape(size, size)
        out[-1] = sweep(parts, values, theta, layout, sample, *room, first, *own, np.empty((0, length)))
        return out

    def second() -> list[Floats]:
        values, room = x[meeting - _RUN_UP :], room_for(layout, size)
        stretches = (0, _RUN_UP), (_RUN_UP, BLOCK), (_RUN_UP + BLOCK, 0)
        return [sums(values, _RUN_UP, room, *stretch) for stretch in stretches]

    with ThreadPoolExecutor(1) as thread:
        later, room = thread.submit(second), room_for(layout, size)
        head, shared = (sums(x, len(x), room, *stretch) for stretch in ((0, meeting), (meeting, BLOCK)))
    _, again, tail = later.result()
    # Strictly less, since a block of missing values gives zeros from any state.
    if not np.abs(again - shared).max() < _AGREEMENT * np.abs(shared).max():
        tail = sums(x, len(x), room, meeting + BLOCK, 0)
    total = head + shared + tail
    score[:], information[:] = total[:size], total[size:-1].reshape(size, size)
    return total[-1]
