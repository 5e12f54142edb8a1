"""A series seen in blocks of equal duration, on each of which the trend is one cubic."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.support.arrays import moving_average
from groundswell.support.compiled import Floats, compiled
from groundswell.support.lazy import cached_property

POWERS = np.array([[6, 6, 1, 0], [0, 6, 3, 0], [0, 0, 3, 0], [0, 0, 0, 1]]) / 6
"""From a B-spline coefficient and its three differences to those of 1, u, u² and u³ in its block."""
# Of two blocks' variances. Past it, the filter would lose the calm ones to rounding.
_WIDEST_RATIO = 1e4


@dataclass(frozen=True, eq=False)
class Blocks:
    """`count` blocks cover [0, 1] from `origin`. Values lie at the ascending `x`; some may be empty."""

    x: Floats
    origin: float
    width: float
    count: int

    @classmethod
    def of(cls, x: Floats, wanted: int, widest: float = 1.0) -> "Blocks":
        """As long as a `wanted`-th of the times usually take, so that no gap coarsens the rest."""
        is_new = x[1:] > x[:-1]
        times = x if is_new.all() else x[np.append(True, is_new)]
        rows = math.ceil(len(times) / wanted)
        spans = np.sort(times[rows::rows] - times[:-rows:rows])
        step = float(spans[(len(spans) - 1) // 2]) / rows
        width = step * max(min(rows, int(widest / step)), math.ceil(1 / (tuning.MOST_BLOCKS * step)))
        # Edges fall between the times of a grid.
        first = float(x[0]) - step / 2
        origin = first - width * max(math.ceil(first / width), 0)
        return cls(x, origin, width, int((1 - origin) / width) + 1)

    @cached_property
    def _edges(self) -> NDArray[np.intp]:
        return np.searchsorted(self.x, self.origin + self.width * np.arange(self.count + 1))

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return np.diff(self._edges)

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @property
    def rows(self) -> int:
        """How many values a filled block usually has."""
        return round(len(self.x) / self.filled)

    def means(self, values: Floats) -> Floats:
        """Zero where a block is empty."""
        means, is_filled = np.zeros(self.count), self.sizes > 0
        means[is_filled] = np.add.reduceat(values, self._edges[:-1][is_filled]) / self.sizes[is_filled]
        return means

    @cached_property
    def mean_powers(self) -> Floats:
        """The mean of 1, u, u² and u³ in each block, where u runs from 0 to 1 across it."""
        u = (self.x - self.origin) / self.width
        u -= self.spread(np.arange(float(self.count)))
        return np.column_stack((self.sizes > 0, self.means(u), self.means(u * u), self.means(u * u * u)))

    def smoothed(self, means: Floats, reach: int) -> Floats:
        """Block means under a Hann window that takes in so many blocks to either side."""
        return moving_average(means, self.sizes.astype(np.float64), np.hanning(2 * reach + 3)[1:-1])

    def spread(self, values: Floats) -> Floats:
        """From one number for each block to one for each value."""
        return np.repeat(values, self.sizes)

    def design(self, variances: Floats | None = None) -> Floats:
        """For the filter, given the relative variance of each block's shocks."""
        is_filled, relative = self.sizes > 0, np.ones(self.count)
        if variances is not None:
            own = np.maximum(variances[is_filled], variances[is_filled].max() / _WIDEST_RATIO)
            relative[is_filled] = own * np.mean(1 / own)
        white = relative * is_filled * (len(self.x) / self.filled) / np.maximum(self.sizes, 1)
        return np.column_stack((self.mean_powers @ POWERS, relative, white))

    @cached_property
    def line(self) -> Floats:
        """The two columns of a straight line, centred on the data, as the cubic of each block."""
        pieces = np.zeros((2, self.count, len(POWERS)))
        pieces[0, :, 0], pieces[1, :, 1] = 1.0, self.width
        pieces[1, :, 0] = self.origin + self.width * np.arange(self.count) - self.x.mean()
        return pieces

    def means_of(self, pieces: Floats) -> Floats:
        """The block means of a curve at the series' own times."""
        return (pieces * self.mean_powers).sum(axis=-1)

    def step(self, place: float) -> Floats:
        """The block means of a unit step."""
        return self.means((self.x >= place).astype(np.float64))

    def moments(self, x: Floats, weights: Floats) -> Floats:
        """What multiplies each block's cubic in a weighted sum of a curve at these ascending points."""
        own = replace(self, x=x)
        u = (x - self.origin) / self.width - own.spread(np.arange(float(self.count)))
        terms = accumulate([u] * 3, np.multiply, initial=weights)
        return np.column_stack([own.means(term) * own.sizes for term in terms])

    def evaluate(self, pieces: Floats, x: Floats) -> Floats:
        """A polynomial for each block, lowest power first, at any points of [0, 1]."""
        out = np.empty(len(x))
        _horner(np.ascontiguousarray(pieces), self.origin, self.width, x, out)
        return out

    def differentiation(self, order: int) -> Floats:
        """The matrix that turns a block's coefficients into those of a derivative in x."""
        return np.linalg.matrix_power(np.diag(np.arange(1.0, len(POWERS)), 1) / self.width, order)


@compiled
def _horner(pieces: Floats, origin: float, width: float, x: Floats, out: Floats) -> None:
    for t in range(len(x)):
        place = (x[t] - origin) / width
        block, total = max(min(int(place), len(pieces) - 1), 0), 0.0
        for power in range(pieces.shape[1] - 1, -1, -1):
            total = total * (place - block) + pieces[np.uint64(block), np.uint64(power)]
        out[t] = total
