"""How far each value stands from its neighbours, which needs no estimate of the trend."""

import numpy as np
from numpy.typing import NDArray

from groundswell.compiled import Floats

_MOST_WILD = 5
_VALUES_PER_WILD = 50
# A wild value stands this many times further out than any other value, and than a typical one.
_BEYOND_THE_REST, _BEYOND_TYPICAL = 4.0, 25.0
_LEAST_SCREENED = 10
K = dict(win=9, soft=2.0)


def spikes(values: Floats) -> Floats:
    """Each value less the median of itself and its neighbours: zero along a slope or over a step."""
    first, last = 3 * values[1] - 2 * values[2], 3 * values[-2] - 2 * values[-3]
    padded = np.concatenate(([first], values, [last]))
    before, after = padded[:-2], padded[2:]
    return values - np.minimum(np.maximum(values, np.minimum(before, after)), np.maximum(before, after))


def wild_rows(values: Floats) -> NDArray[np.intp]:
    """The few isolated values, if any, that no tail of the noise could account for."""
    if len(values) < _LEAST_SCREENED:
        return np.empty(0, np.intp)
    sizes = np.abs(spikes(values))
    top = sizes.max()
    most = min(1 + len(values) // _VALUES_PER_WILD, _MOST_WILD)
    if top <= _BEYOND_TYPICAL * (sizes.sum() - most * top) / len(values):
        return np.empty(0, np.intp)
    rows = np.argpartition(sizes, -most)[-most:]
    rows = rows[np.argsort(-sizes[rows])]
    for count in range(most, 0, -1):
        # The rest are judged without these, which make spikes of their neighbours.
        rest = np.delete(values, rows[:count])
        ordinary = max(
            _BEYOND_THE_REST * np.abs(spikes(rest)).max(), _BEYOND_TYPICAL / 3 * np.abs(np.diff(rest)).mean()
        )
        if sizes[rows[count - 1]] > ordinary > 0:
            return np.sort(rows[:count])
    return np.empty(0, np.intp)


def calm(values: Floats) -> Floats:
    """Weights of at most one, which are lower where the series is far more jagged than usual."""
    window = min(K["win"], len(values))
    jagged = np.convolve(np.square(spikes(values)), np.hanning(window + 2)[1:-1], "same")
    usual = K["soft"] * jagged.mean()
    return usual / np.maximum(jagged, usual) if usual > 0 else np.ones(len(values))
