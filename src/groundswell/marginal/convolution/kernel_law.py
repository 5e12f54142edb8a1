"""A kernel density estimate, on an even grid that skips the gaps between values."""

from dataclasses import dataclass

import numpy as np

from groundswell.marginal.convolution.bandwidths import linear_bins
from groundswell.marginal.laws import LinearResponse
from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property

# Steps in a half-width. Binning and interpolation cost 2 / steps² of one kernel's peak.
_STEPS = 200
# The Epanechnikov kernel's corners cost 1 / steps of it, which shows where few kernels overlap.
_CORNER_STEPS = 2000
_CORNER_COUNT = 100_000
_COARSE_STEPS = 5
_USUAL_KNOTS = 2**20
_MAX_WINDOWS = 200_000


def least_half_width(ordered: Floats) -> float:
    """Under this, floating point cannot tell a typical value from the ends of its kernel."""
    return 2 * float(np.spacing(abs(ordered[len(ordered) // 2])))


@dataclass(frozen=True, eq=False)
class KernelLaw:
    ordered: Floats
    half_width: float
    kernel: Kernel

    def __post_init__(self) -> None:
        if not self.half_width > least_half_width(self.ordered):
            raise InputError(
                f"A half-width of {self.half_width:.3g} is lost in the rounding of the values: "
                "remove any wild value, or use the default method and bandwidth."
            )
        if self._windows > _MAX_WINDOWS:
            raise InputError(
                f"A half-width of {self.half_width:.3g} breaks the density into {self._windows:,.0f} pieces, "
                f"over the limit of {_MAX_WINDOWS:,}: use a wider bandwidth."
            )

    @cached_property
    def _windows(self) -> float:
        """How many kernels, laid end to end, cover the support."""
        return 1 + float(np.minimum(np.diff(self.ordered), 2 * self.half_width).sum()) / (2 * self.half_width)

    @property
    def parameters(self) -> float:
        """The effective number, Σ K_b(0) / (n f(x_i)), which is about K_b(0) times the support's length."""
        return 2 * self.kernel.peak * self._windows

    @cached_property
    def table(self) -> TabulatedLaw:
        steps = (
            np.clip(_CORNER_COUNT / len(self.ordered), _STEPS, _CORNER_STEPS)
            if self.kernel.power == 1
            else _STEPS
        )
        return self._tabulate(int(np.clip(_USUAL_KNOTS / (2 * self._windows), _COARSE_STEPS, steps)))

    @cached_property
    def _coarse(self) -> TabulatedLaw:
        return self._tabulate(_COARSE_STEPS)

    @property
    def nodes(self) -> Floats:
        return self._coarse.knots

    @property
    def node_widths(self) -> Floats:
        return np.full(len(self.nodes), self.half_width / _COARSE_STEPS)

    def _weights(self, steps: int) -> Floats:
        weights = self.kernel(np.arange(-steps, steps + 1) / steps)
        return weights / weights.sum()

    def _tabulate(self, steps: int) -> TabulatedLaw:
        """Each run of overlapping kernels gets its own stretch of the grid, however far from the rest."""
        ordered, step, pad = self.ordered, self.half_width / steps, steps + 1
        firsts = np.concatenate([[0], 1 + np.flatnonzero(np.diff(ordered) > (2 * pad + 2) * step)])
        members = np.diff(firsts, append=len(ordered))
        lengths = ((ordered[firsts + members - 1] - ordered[firsts]) / step).astype(np.intp) + 2 * pad + 1
        origins = np.cumsum(lengths) - lengths + pad
        positions = (ordered - np.repeat(ordered[firsts], members)) / step + np.repeat(origins, members)
        heights = np.convolve(linear_bins(positions, lengths.sum()), self._weights(steps), "same")
        knots = np.repeat(ordered[firsts], lengths) + step * (
            np.arange(len(heights)) - np.repeat(origins, lengths)
        )
        return TabulatedLaw.of(knots, heights)

    def bins(self, values: Floats) -> Indices:
        return np.searchsorted(self.nodes[:-1], values - self.half_width / _COARSE_STEPS / 2)

    def respond(self, weights: Floats) -> LinearResponse:
        nodes, step = self.nodes, self.half_width / _COARSE_STEPS
        padded = np.pad(weights.T, ((_COARSE_STEPS, _COARSE_STEPS), (0, 0)))
        smoothed = np.zeros((len(nodes), len(weights)))
        for shift, share in enumerate(self._weights(_COARSE_STEPS)):
            smoothed += share * padded[shift : shift + len(nodes)]
        # Smoothing the estimate once more moves it about as far as smoothing moved the truth.
        bias = self._coarse.heights @ (smoothed - weights.T)
        return LinearResponse(smoothed / step, bias[None])
