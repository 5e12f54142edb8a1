"""The changes from one value to the next, which block means cannot see.

In slow noise a step is lost among the swings of the blocks, and still stands out from the other changes. A
steep stretch of a curve, which the blocks may take for a step, does not.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.support.compiled import Floats


class Jumps(NamedTuple):
    """Without a step, the change into each value but the first has Student's law."""

    changes: Floats
    scales: Floats
    freedom: float
    weight: float
    """The share of a change's evidence that its block's mean does not hold already."""
    sharpest: int
    """The row that the largest change leads to."""

    def _log_density(self, row: int, sizes: Floats | float = 0.0, variances: Floats | float = 0.0) -> Floats:
        """Given steps of these normal laws, but for a constant: normal in the middle, Student's far out."""
        change, scale = self.changes[row - 1], self.scales[row - 1]
        squares, spread = np.square((change - sizes) / scale), 1 + variances / scale**2
        tail = (self.freedom + 1) * np.log1p(squares / self.freedom)
        return -(np.minimum(squares / spread, tail) + np.log(spread)) / 2

    def evidence(self, row: int, shares: Floats, sizes: Floats, variances: Floats) -> float:
        """The log Bayes factor for a step at this row, whose size has this mixture of normal laws."""
        with_step = np.logaddexp.reduce(np.log(shares) + self._log_density(row, sizes, variances))
        if_abrupt = self.weight * float(with_step - self._log_density(row))
        return float(np.logaddexp(math.log(1 - tuning.ABRUPT), math.log(tuning.ABRUPT) + if_abrupt))

    @property
    def most_evidence(self) -> float:
        """A bound on that, at any row and for any size."""
        return -self.weight * float(self._log_density(self.sharpest))


def jumps_in(blocks: Blocks, y: Floats, steps: Sequence[float]) -> Jumps | None:
    """Apart from those at the `steps`. None where each block has one value, or nothing else changes.

    The law's tails are heavy enough to make the second sharpest change a usual one. So a flood among floods
    is no evidence, and nor is a spike, which comes back as sharply.
    """
    from scipy.special import stdtrit

    if blocks.rows == 1:
        return None
    changes, stretches = np.diff(y), np.diff(blocks.x)
    changes[np.searchsorted(blocks.x, steps) - 1] = 0.0
    # Across a gap, a smooth series changes in proportion to the time.
    stretches *= blocks.rows / blocks.width
    sizes = np.abs(changes)
    sizes /= np.maximum(stretches, 1.0, out=stretches)
    before = int(sizes.argmax())
    sizes[before] = 0.0
    scale = float(sizes.mean()) * math.sqrt(math.pi / 2)
    if not scale:
        return None
    freedoms = np.array(tuning.JUMP_FREEDOMS)
    is_heavy_enough = -stdtrit(freedoms, 0.5 / len(y)) * scale >= sizes.max()
    freedom = freedoms[is_heavy_enough].max(initial=freedoms.min())
    return Jumps(
        changes, np.multiply(stretches, scale, out=stretches), freedom, 1 - 1 / blocks.rows, before + 1
    )
