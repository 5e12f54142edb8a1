"""The sharpest change from one value to the next, which block means cannot see.

In slow noise a step is lost among the swings of the blocks, and still stands out from the other changes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.support.compiled import Floats


class Jump(NamedTuple):
    """The change into the value at `row`. Without a step it has Student's law."""

    row: int
    size: float
    scale: float
    freedom: float
    weight: float
    """The share of its evidence that its block's mean does not hold already."""

    def _log_density(self, errors: Floats | float, variances: Floats | float = 0.0) -> Floats:
        """Of that law plus a normal one, but for a constant: normal in the middle, and Student's far out."""
        squares, spread = np.square(errors / self.scale), 1 + variances / self.scale**2
        tail = (self.freedom + 1) * np.log1p(squares / self.freedom)
        return -(np.minimum(squares / spread, tail) + np.log(spread)) / 2

    def evidence(self, shares: Floats, sizes: Floats, variances: Floats) -> float:
        """The log Bayes factor for a step here, whose size has this mixture of normal laws."""
        with_step = np.logaddexp.reduce(np.log(shares) + self._log_density(self.size - sizes, variances))
        return self.weight * float(with_step - self._log_density(self.size))

    @property
    def most_evidence(self) -> float:
        """For a step that is known to be of the jump's own size."""
        return -self.weight * float(self._log_density(self.size))


def sharpest_jump(blocks: Blocks, y: Floats, steps: Sequence[float]) -> Jump | None:
    """Apart from those at the `steps`. None where each block has one value, or nothing else changes.

    The law's tails are heavy enough to make the next sharpest change a usual one. So a flood among floods is
    no evidence, and nor is a spike, which comes back as sharply.
    """
    from scipy.special import stdtrit

    if blocks.rows == 1:
        return None
    changes, spacings = np.diff(y), np.diff(blocks.x)
    changes[np.searchsorted(blocks.x, steps) - 1] = 0.0
    # Across a gap, a smooth series changes in proportion to the time.
    stretches = np.maximum(spacings * (blocks.rows / blocks.width), 1.0)
    sizes = np.abs(changes) / stretches
    before = int(sizes.argmax())
    sizes[before] = 0.0
    scale = float(sizes.mean() * np.sqrt(np.pi / 2))
    if not (scale and spacings[before]):
        return None
    freedoms = np.array(tuning.JUMP_FREEDOMS)
    is_heavy_enough = -stdtrit(freedoms, 0.5 / len(y)) * scale >= sizes.max()
    freedom = freedoms[is_heavy_enough].max(initial=freedoms.min())
    return Jump(before + 1, changes[before], scale * stretches[before], freedom, 1 - 1 / blocks.rows)
