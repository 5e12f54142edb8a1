"""The law of noise + offset, or of its exponential, where the offset is one number or is pooled over many."""

from dataclasses import dataclass

import numpy as np

from groundswell.marginal.convolution.bandwidths import linear_bins
from groundswell.marginal.convolution.mixtures import Mixture, States, compress
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt, error_points
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# Offsets merge within this share of the noise's quartile range, or of their own range if that is wider.
_NOISE_SHARE = 0.02
_RANGE_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Offset:
    noise: DensityEstimate
    offsets: Floats
    exponentiate: bool = False
    std_error: float = 0.0
    """Of the offset."""
    floor: float = -np.inf
    """A sum below this counts as this."""

    @cached_property
    def _states(self) -> States:
        spread = self.noise.table.centre_and_spread[1]
        resolution = max(_NOISE_SHARE * spread, _RANGE_SHARE * float(np.ptp(self.offsets)))
        return compress(self.offsets, np.ones(len(self.offsets)), resolution)

    @cached_property
    def _sum(self) -> TabulatedLaw:
        """The law before any exponential."""
        noise, states = self.noise.table, self._states
        if len(states.means) == 1:
            return noise.moved(states.means[0])
        values, masses = noise.point_masses
        continuous = Mixture(states, noise.continuous).tabulate()
        return continuous.with_point_masses(
            np.add.outer(values, states.means).ravel(), np.outer(masses, states.weights).ravel()
        )

    @cached_property
    def table(self) -> TabulatedLaw:
        return self._finished(self._sum)

    def _finished(self, sums: TabulatedLaw) -> TabulatedLaw:
        table = sums.at_least(self.floor)
        return table.exponentiated(self.noise.sample.count) if self.exponentiate else table

    def neighbours(self, multiple: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        step = multiple * self.std_error
        return (
            [(self._finished(self._sum.moved(-step)), self._finished(self._sum.moved(step)))] if step else []
        )

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """The noise's errors, averaged over the offsets."""
        points, states = np.log(at) if self.exponentiate else at, self._states
        reached = points[:, None] - states.means
        grid = error_points(self.noise.table, reached.ravel())
        errors = noise_errors(grid, cumulative)
        positions = np.interp(reached, grid, np.arange(len(grid), dtype=np.float64))
        weights = np.array([linear_bins(row, len(grid), states.weights) for row in positions]).T
        factor = 1 / at if self.exponentiate and not cumulative else 1.0
        return errors._replace(noise=errors.noise @ weights * factor, bias=errors.bias @ weights * factor)
