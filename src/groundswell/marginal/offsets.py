"""The law of noise + offset, or of its exponential, where the offset is one number or is pooled over many."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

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
    states: States
    """The offsets, and what multiplies the noise beside each, with a mean square of 1."""
    errors_of_states: Floats
    """Two rows: the standard errors of each offset, and of the log of each scale."""
    exponentiate: bool
    floor: float
    """A sum below this counts as this."""

    @staticmethod
    def pooled(
        noise: DensityEstimate,
        offsets: Floats,
        scales: Floats,
        errors: Iterable[Floats | float],
        *,
        exponentiate: bool,
        floor: float,
    ) -> "Offset":
        spread = noise.table.centre_and_spread[1]
        resolution = max(_NOISE_SHARE, _RANGE_SHARE * float(np.ptp(offsets)) / spread)
        # In quartile ranges, so that merging does not depend on the units.
        states, nodes = compress(offsets / spread, scales, resolution, _MOST_STATES)
        counts = np.bincount(nodes)
        means, *merged = (
            np.bincount(nodes, np.broadcast_to(one, len(nodes))) / counts for one in (offsets, *errors)
        )
        return Offset(noise, replace(states, means=means), np.array(merged), exponentiate, floor)

    @cached_property
    def _sum(self) -> TabulatedLaw:
        """The law before any exponential."""
        noise, states = self.noise.table, self.states
        if len(states.means) == 1:
            return noise.moved(states.means[0], states.scales[0])
        values, masses = noise.point_masses
        continuous = Mixture(states, noise.continuous).tabulate()
        places = np.outer(values, states.scales) + states.means
        return continuous.with_point_masses(places.ravel(), np.outer(masses, states.weights).ravel())

    @cached_property
    def table(self) -> TabulatedLaw:
        table = self._sum.at_least(self.floor)
        return table.exponentiated(self.noise.sample.count) if self.exponentiate else table

    def neighbours(self, multiple: float) -> list[tuple[TabulatedLaw, TabulatedLaw]]:
        """All offsets err together, and so do all scales."""
        states, (step, log_factor), pairs = self.states, multiple * self.errors_of_states, []
        if step.any():
            pairs.append([replace(states, means=states.means + side * step) for side in (-1, 1)])
        if log_factor.any():
            pairs.append(
                [replace(states, scales=states.scales * np.exp(side * log_factor)) for side in (-1, 1)]
            )
        return [
            (replace(self, states=lower).table, replace(self, states=higher).table) for lower, higher in pairs
        ]

    def errors(self, noise_errors: ErrorsAt, at: Floats, cumulative: bool) -> Errors:
        """The noise's errors, averaged over the offsets."""
        at = np.maximum(at, np.exp(-MAX_LOG)) if self.exponentiate else at
        points, states = np.log(at) if self.exponentiate else at, self.states
        reached = (points[:, None] - states.means) / states.scales
        grid = error_points(self.noise.table, reached.ravel())
        errors = noise_errors(grid, cumulative)
        positions = np.interp(reached, grid, np.arange(len(grid), dtype=np.float64))
        shares = states.weights if cumulative else states.weights / states.scales
        weights = np.array([linear_bins(row, len(grid), shares) for row in positions]).T
        factor = 1 / at if self.exponentiate and not cumulative else 1.0
        return errors._replace(noise=errors.noise @ weights * factor, bias=errors.bias @ weights * factor)
