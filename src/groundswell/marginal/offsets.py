"""The law of noise + offset, or of its exponential, where the offset is one number or is pooled over many."""

from dataclasses import dataclass, field, replace

import numpy as np

from groundswell.marginal.convolution.bandwidths import linear_bins
from groundswell.marginal.convolution.mixtures import Mixture, States, compress
from groundswell.marginal.estimates import DensityEstimate
from groundswell.marginal.inference.bands import ErrorsAt, error_points
from groundswell.marginal.inference.uncertainty import Errors
from groundswell.marginal.tables import MAX_LOG, TabulatedLaw
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# Offsets merge within this share of the noise's quartile range, or of their own range if that is wider.
_NOISE_SHARE = 0.02
_RANGE_SHARE = 1e-4
_MOST_STATES = 12_000


@dataclass(frozen=True, eq=False)
class Offset:
    noise: DensityEstimate
    offsets: Floats
    exponentiate: bool = False
    std_error: Floats | float = 0.0
    """Of each offset."""
    floor: float = -np.inf
    """A sum below this counts as this."""
    scales: Floats | float = 1.0
    """What multiplies the noise beside each offset, with a mean square of 1."""
    scale_error: Floats | float = 0.0
    """Of the log of each scale."""
    _neighbours: dict[float, list[tuple[TabulatedLaw, TabulatedLaw]]] = field(
        default_factory=dict, init=False
    )

    @cached_property
    def _states(self) -> States:
        spread = self.noise.table.centre_and_spread[1]
        resolution = max(_NOISE_SHARE, _RANGE_SHARE * float(np.ptp(self.offsets)) / spread)
        scales = np.full(len(self.offsets), self.scales)
        # In quartile ranges, so that merging does not depend on the units.
        states = compress(self.offsets / spread, scales, resolution, _MOST_STATES)
        return replace(states, means=np.bincount(states.nodes, self.offsets) / np.bincount(states.nodes))

    @cached_property
    def _sum(self) -> TabulatedLaw:
        """The law before any exponential."""
        noise, states = self.noise.table, self._states
        if len(states.means) == 1:
            return noise.moved(states.means[0])
        values, masses = noise.point_masses
        continuous = Mixture(states, noise.continuous).tabulate()
        places = np.outer(values, states.scales) + states.means
        return continuous.with_point_masses(places.ravel(), np.outer(masses, states.weights).ravel())

    @cached_property
    def table(self) -> TabulatedLaw:
        table = self._sum.at_least(self.floor)
        return table.exponentiated(self.noise.sample.count) if self.exponentiate else table

    def neighbours(self, multiple: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """All offsets err together, and so do all scales. A summary's many intervals share them."""
        if multiple not in self._neighbours:
            pairs, step, factor = [], multiple * self.std_error, np.exp(multiple * self.scale_error)
            if np.any(step):
                pairs.append([replace(self, offsets=self.offsets + side * step) for side in (-1, 1)])
            if np.any(self.scale_error):
                pairs.append([replace(self, scales=self.scales * factor**side) for side in (-1, 1)])
            self._neighbours[multiple] = [(lower.table, higher.table) for lower, higher in pairs]
        return self._neighbours[multiple]

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """The noise's errors, averaged over the offsets."""
        at = np.maximum(at, np.exp(-MAX_LOG)) if self.exponentiate else at
        points, states = np.log(at) if self.exponentiate else at, self._states
        reached = (points[:, None] - states.means) / states.scales
        grid = error_points(self.noise.table, reached.ravel())
        errors = noise_errors(grid, cumulative)
        positions = np.interp(reached, grid, np.arange(len(grid), dtype=np.float64))
        shares = states.weights if cumulative else states.weights / states.scales
        weights = np.array([linear_bins(row, len(grid), shares) for row in positions]).T
        factor = 1 / at if self.exponentiate and not cumulative else 1.0
        return errors._replace(noise=errors.noise @ weights * factor, bias=errors.bias @ weights * factor)
