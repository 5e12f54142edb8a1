"""The law of m + σ ε: a table of shocks, averaged over states (m, σ)."""

from dataclasses import dataclass

import numpy as np

from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import Indices, median
from groundswell.support.compiled import Floats, compiled, stepwise
from groundswell.support.lazy import cached_property

# In quartile ranges. The guide's cells double in width with each doubling of the distance from here.
_EVEN_SPREADS = 6
_MANTISSA_BITS, _BITS_OF_ONE = 52, 0x3FF << 52
_MOST_GUIDE_CELLS = 2**19
_MAX_POSITION = 2.0**40
_MAX_LEVELS = 2**16
_MAX_NODES = 60_000
# A table is refined until each cell's area is right to this share, or the cell holds next to nothing.
_AREA_TOLERANCE = 1e-4
_NEGLIGIBLE_AREA = 2e-9
_MAX_REFINEMENTS = 60
_MAX_KNOTS = 20_000
_FIRST_KNOTS = 201


@dataclass(frozen=True, eq=False)
class States:
    """Weighted nodes that stand for the conditional means and scales of a whole series."""

    means: Floats
    scales: Floats
    weights: Floats


def compress(
    means: Floats, scales: Floats, resolution: float, most: int = _MAX_NODES
) -> tuple[States, Indices]:
    """Merge states that differ by under `resolution`, in units of the shock, into their centroid.

    The resolution is coarsened if that leaves more than `most` nodes. Also gives the node of each time.
    """
    log_range = float(np.log(scales.max() / scales.min()))
    resolution = max(resolution, log_range / _MAX_LEVELS)
    while len(counts := np.bincount(nodes := _nodes(means, scales, resolution, log_range > 0))) > most:
        resolution *= max(2.0, len(counts) / most) ** 0.75
    centroids = np.bincount(nodes, means) / counts, np.bincount(nodes, scales) / counts
    return States(*centroids, counts / len(nodes)), nodes


def _nodes(means: Floats, scales: Floats, resolution: float, has_volatility: bool) -> Indices:
    """Number the occupied cells of a lattice in the mean and the log scale."""
    keys = np.zeros(len(means), np.intp)
    unit: Floats | float = scales[0]
    if has_volatility:
        # A change of scale moves a shock in proportion to its size, and shocks up to 2 matter most.
        step, smallest = min(resolution / 2, 1.0), scales.min()
        keys = (np.log(scales / smallest) / step).astype(np.intp)
        unit = (smallest * np.exp(step * np.arange(keys.max() + 1)))[keys]
    if means.max() > means.min():
        positions = np.rint((means - means[len(means) // 2]) / (resolution * unit))
        positions = np.clip(positions, -_MAX_POSITION, _MAX_POSITION, out=positions).astype(np.intp)
        positions -= positions.min()
        keys = keys * (positions.max() + 1) + positions
    if keys.max() < 4 * len(keys):
        return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
    return np.unique(keys, return_inverse=True)[1]


@stepwise
def _guide_key(distance: float, shift: int) -> int:
    """A rising integer, like a signed logarithm in the tails: the leading bits of a float."""
    size = (np.float64(1.0 + abs(distance)).view(np.int64) - _BITS_OF_ONE) >> shift
    return -size if distance < 0 else size  # type: ignore[return-value]


@compiled
def _add_states(
    at: Floats,
    means: Floats,
    precisions: Floats,
    weights: Floats,
    pieces: Floats,
    centre: float,
    per_unit: float,
    shift: int,
    out: Floats,
) -> None:
    """Write the pdf, and the cdf if `out` has room. `pieces` are knots, with the cdf, pdf and slope there."""
    cells = len(pieces) - 1
    first, last, beyond = pieces[0, 0], pieces[cells, 0], pieces[cells, 1]
    # The guide has the lowest cell for each key, which spares most of a binary search.
    origin = _guide_key((first - centre) * per_unit, shift) - 1
    slots = _guide_key((last - centre) * per_unit, shift) - origin + 2
    guide, lowest = np.zeros(slots + 1, np.int32), 0
    for slot in range(slots + 1):
        while (
            lowest < cells - 1
            and _guide_key((pieces[lowest + 1, 0] - centre) * per_unit, shift) < origin + slot
        ):
            lowest += 1
        guide[slot] = lowest
    shocks, places = np.empty(len(means)), np.empty(len(means), np.uint64)
    # States are in order, so one point at a time walks through the table instead of jumping about in it.
    for point in range(len(at)):
        value, density, share = at[point], 0.0, 0.0
        # This loop has no branch, so it vectorises. Outside the table the place is 0.
        for node in range(len(means)):
            z = shocks[node] = (value - means[node]) * precisions[node]
            share += weights[node] * beyond * (z >= last)
            places[node] = (_guide_key((z - centre) * per_unit, shift) - origin) * ((first <= z) & (z < last))
        for node in range(len(means)):
            place, z = places[node], shocks[node]
            if not place:
                continue
            low, high = guide[place], guide[place + np.uint64(1)]
            while high - low > 1:
                middle = (low + high + 1) >> 1
                low, high = (middle, high) if pieces[np.uint64(middle), 0] <= z else (low, middle - 1)
            cell = np.uint64(high - (pieces[np.uint64(high), 0] > z))
            z -= pieces[cell, 0]
            height, rise = pieces[cell, 2], z * pieces[cell, 3]
            density += weights[node] * precisions[node] * (height + rise)
            if len(out) > 1:
                share += weights[node] * (pieces[cell, 1] + z * (height + 0.5 * rise))
        out[-1, point], out[0, point] = share, max(density, 0.0)


@dataclass(frozen=True, eq=False)
class Mixture:
    states: States
    shocks: TabulatedLaw

    def pdf(self, at: Floats) -> Floats:
        return self._pdf_and_cdf(at, rows=1)[0]

    def cdf(self, at: Floats) -> Floats:
        return self._pdf_and_cdf(at)[1]

    @cached_property
    def _table(self) -> tuple[Floats, float, float, int]:
        """The pieces, and the scale of a guide that is about as fine as the middle cell."""
        shocks, knots = self.shocks, self.shocks.knots
        centre, spread = shocks.centre_and_spread
        unit, middle = _EVEN_SPREADS * spread or 1.0, min(int(np.searchsorted(knots, centre)), len(knots) - 1)
        octaves = 2 + np.log2(1 + np.abs(knots[[0, -1]] - centre) / unit).sum()
        each = min(2 * unit / max(knots[middle] - knots[middle - 1], 1e-300), _MOST_GUIDE_CELLS / octaves)
        pieces = np.column_stack((knots, shocks.cumulative, shocks.heights, np.append(shocks.slopes, 0.0)))
        return pieces, float(centre), float(1 / unit), _MANTISSA_BITS - int(np.log2(max(each, 1)))

    def _pdf_and_cdf(self, at: Floats, rows: int = 2) -> Floats:
        points, states = np.asarray(at, dtype=np.float64).flatten(), self.states
        out = np.empty((rows, len(points)))
        _add_states(points, states.means, 1 / states.scales, states.weights, *self._table, out)
        return np.where(np.isnan(points), np.nan, out).reshape(rows, *np.shape(at))

    def tabulate(self) -> TabulatedLaw:
        """A table whose cells are halved until each holds the probability that it should."""
        knots = self._first_knots()
        heights, below = values = self._pdf_and_cdf(knots)
        for _ in range(_MAX_REFINEMENTS):
            masses, areas = np.diff(below), np.diff(knots) * (heights[1:] + heights[:-1]) / 2
            middles = (knots[1:] + knots[:-1]) / 2
            wrong = np.abs(areas - masses) > _AREA_TOLERANCE * masses + _NEGLIGIBLE_AREA
            cells = np.flatnonzero(wrong & (middles > knots[:-1]) & (middles < knots[1:]))
            if not len(cells) or len(knots) > _MAX_KNOTS:
                break
            knots = np.insert(knots, cells + 1, middles[cells])
            heights, below = values = np.insert(values, cells + 1, self._pdf_and_cdf(middles[cells]), axis=1)
        return TabulatedLaw.of(knots, heights)

    def _first_knots(self) -> Floats:
        """Points over the whole support, even in the bulk and geometric in the tails."""
        states = self.states
        middle, quartile_range = self.shocks.centre_and_spread
        centre = median(states.means + states.scales * middle)
        spread = median(states.scales) * quartile_range + np.std(states.means)
        first = (states.means + states.scales * self.shocks.knots[0]).min()
        last = (states.means + states.scales * self.shocks.knots[-1]).max()
        reach = np.arcsinh((np.array([first, last]) - centre) / spread)
        return centre + spread * np.sinh(np.linspace(reach[0], reach[1], _FIRST_KNOTS))
