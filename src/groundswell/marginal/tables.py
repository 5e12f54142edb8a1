"""A distribution as a piecewise-linear density, whose quantiles and tail means have closed forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# The exponential stretches a cell; under this width its density stays linear to about 1e-5.
_LOG_CELL = 0.01
_MAX_LOG_CELLS = 20_000
# Far past any value that a series may hold, and short of overflow in a slope.
MAX_LOG = 160.0
# As a share of the probability of one value.
_UNSEEN_TAIL = 0.01
# A jump in the density becomes a ramp over this share of a cell.
_JUMP = 1e-9
# Where point masses take all the probability, a density keeps this much, to have a centre and a spread.
_TRACE = 1e-15


@dataclass(frozen=True, eq=False)
class TabulatedLaw:
    """The density is `heights` at `knots`, linear between them and zero outside."""

    knots: Floats
    heights: Floats
    masses: Floats
    """The probability of each cell. A point mass is a cell of no width."""

    @staticmethod
    def of(knots: Floats, heights: Floats) -> "TabulatedLaw":
        """The distribution whose density is proportional to `heights`."""
        areas = (knots[1:] - knots[:-1]) * (heights[1:] + heights[:-1])
        total = areas.sum()
        return TabulatedLaw(knots, heights * (2 / total), areas / total)

    @cached_property
    def widths(self) -> Floats:
        return self.knots[1:] - self.knots[:-1]

    @cached_property
    def slopes(self) -> Floats:
        return (self.heights[1:] - self.heights[:-1]) / np.where(self.widths > 0, self.widths, np.inf)

    @cached_property
    def cumulative(self) -> Floats:
        """The probability up to each knot."""
        return np.concatenate([[0.0], np.cumsum(self.masses)])

    @cached_property
    def mirrored(self) -> "TabulatedLaw":
        """The law of -X. An upper tail is read here, where 1 - cdf would lose its digits."""
        return TabulatedLaw(-self.knots[::-1], self.heights[::-1].copy(), self.masses[::-1].copy())

    @property
    def point_masses(self) -> tuple[Floats, Floats]:
        """The values that carry probability of their own, and how much."""
        cells = np.flatnonzero((self.widths == 0) & (self.masses > 0))
        return self.knots[cells], self.masses[cells]

    @property
    def continuous(self) -> "TabulatedLaw":
        """The law of the values that are not point masses."""
        return TabulatedLaw.of(self.knots, self.heights)

    @cached_property
    def centre_and_spread(self) -> tuple[float, float]:
        """The median and the quartile range of the continuous part."""
        low, middle, high = self.continuous.ppf(np.array([0.25, 0.5, 0.75]))
        return float(middle), float(high - low)

    def pdf(self, at: Floats) -> Floats:
        return np.interp(at, self.knots, self.heights, left=0.0, right=0.0)

    def cdf(self, at: Floats, *, strictly: bool = False) -> Floats:
        """P(X <= at), or P(X < at) if `strictly`."""
        following = np.searchsorted(self.knots, at, "left" if strictly else "right")
        cell = np.clip(following - 1, 0, len(self.masses) - 1)
        step = np.clip(at - self.knots[cell], 0.0, self.widths[cell])
        below = self.cumulative[cell] + step * (self.heights[cell] + step * self.slopes[cell] / 2)
        return np.where((following == len(self.knots)) & ~np.isnan(at), 1.0, np.minimum(below, 1.0))

    def sf(self, at: Floats) -> Floats:
        return self.mirrored.cdf(-at, strictly=True)

    def ppf(self, p: Floats) -> Floats:
        cell, step = self._locate(p)
        return self.knots[cell] + step

    def lower_mean(self, p: Floats) -> Floats:
        """The mean of the lowest share `p` of the distribution."""
        cell, step = self._locate(p)
        origin = self.centre_and_spread[0]
        moments = self.masses * (self.knots[:-1] - origin) + self._moment(
            slice(None, len(self.masses)), self.widths
        )
        whole_cells = np.concatenate([[0.0], np.cumsum(moments)])[cell]
        last_cell = (p - self.cumulative[cell]) * (self.knots[cell] - origin) + self._moment(cell, step)
        return origin + (whole_cells + last_cell) / p

    def _moment(self, cell: np.ndarray | slice, step: Floats) -> Floats:
        """The first moment, about a cell's left end, of its first `step`."""
        return step**2 * (self.heights[cell] / 2 + step * self.slopes[cell] / 3)

    def _locate(self, p: Floats) -> tuple[np.ndarray, Floats]:
        """The cell of each quantile, and how far into the cell it lies."""
        cell = np.clip(np.searchsorted(self.cumulative, p) - 1, 0, len(self.masses) - 1)
        rest, height = p - self.cumulative[cell], self.heights[cell]
        both_ends = height + np.sqrt(np.maximum(height**2 + 2 * rest * self.slopes[cell], 0.0))
        return cell, np.minimum(2 * rest / np.where(both_ends > 0, both_ends, np.inf), self.widths[cell])

    def moved(self, shift: float, factor: float) -> "TabulatedLaw":
        return TabulatedLaw(factor * self.knots + shift, self.heights / factor, self.masses)

    def mapped(self, rising: Callable[[Floats], Floats]) -> "TabulatedLaw":
        """The law of a smooth, rising function of X."""
        step = _JUMP**0.5 * (self.centre_and_spread[1] + np.abs(self.knots))
        slopes = (rising(self.knots + step) - rising(self.knots - step)) / (2 * step)
        return TabulatedLaw(np.maximum.accumulate(rising(self.knots)), self.heights / slopes, self.masses)

    def beside(self, values: Floats, masses: Floats) -> "TabulatedLaw":
        """This law, scaled down to make room for further point masses."""
        if not len(values):
            return self
        (own, shares), rest = self.point_masses, 1 - masses.sum()
        return self.continuous.with_point_masses(np.append(values, own), np.append(masses, rest * shares))

    def at_least(self, floor: float) -> "TabulatedLaw":
        """The law of max(X, floor)."""
        below = float(self.cdf(np.array(floor)))
        if below == 0:
            return self
        first = min(int(np.searchsorted(self.knots, floor, "right")), len(self.masses))
        height, next_knot = float(self.pdf(np.array(floor))), max(self.knots[first], floor)
        return TabulatedLaw(
            np.concatenate([[floor, floor, next_knot], self.knots[first + 1 :]]),
            np.concatenate([[height, height], self.heights[first:]]),
            np.concatenate([[below, max(self.cumulative[first] - below, 0.0)], self.masses[first:]]),
        )

    def between(self, low: float, high: float) -> "TabulatedLaw":
        """This continuous law, given that it lies in a range."""
        if low <= self.knots[0] and self.knots[-1] <= high:
            return self
        low, high = max(low, self.knots[0]), min(high, self.knots[-1])
        knots = np.concatenate([[low], self.knots[(self.knots > low) & (self.knots < high)], [high]])
        return TabulatedLaw.of(knots, self.pdf(knots))

    def folded(self, low: float, high: float) -> "TabulatedLaw":
        """This continuous law, with what lay outside a range reflected back into it."""
        limits = [limit for limit in (low, high) if self.knots[0] < limit < self.knots[-1]]
        heights = self.heights + sum(self.pdf(2 * limit - self.knots) for limit in limits)
        return TabulatedLaw.of(self.knots, heights).between(low, high)

    def with_point_masses(self, values: Floats, masses: Floats) -> "TabulatedLaw":
        """This continuous law, scaled down to make room for point masses."""
        if not len(values):
            return self
        values, owner = np.unique(values, return_inverse=True)
        masses = np.bincount(owner, masses).astype(np.float64)
        knots = np.sort(np.concatenate([_merged([self.knots], values), values]))
        smooth, share = TabulatedLaw.of(knots, self.pdf(knots)), max(1 - masses.sum(), _TRACE)
        cells = smooth.masses * share
        cells[np.searchsorted(knots, values)] = masses
        return TabulatedLaw(knots, smooth.heights * share, cells)

    def exponentiated(self, count: int) -> "TabulatedLaw":
        """The law of exp X, without tails that `count` values say nothing of: its mean could be infinite."""
        negligible = _UNSEEN_TAIL / count
        low, high = np.clip(self.ppf(np.array([negligible, 1 - negligible])), -MAX_LOG, MAX_LOG)
        even = np.linspace(low, high, min(int((high - low) / _LOG_CELL) + 2, _MAX_LOG_CELLS))
        logs = np.union1d(even, self.knots[(self.knots > low) & (self.knots < high)])
        values, masses = self.point_masses
        knots = np.exp(logs)
        return TabulatedLaw.of(knots, self.pdf(logs) / knots).with_point_masses(np.exp(values), masses)


def _merged(grids: Sequence[Floats], points: Floats) -> Floats:
    """The grids and points together, and a knot just past each inner end, so that a jump there survives."""
    ends = np.array([(grid[0], grid[-1]) for grid in grids])
    past = np.nextafter(
        ends + _JUMP * np.array([(g[0] - g[1], g[-1] - g[-2]) for g in grids]), [-np.inf, np.inf]
    )
    knots = np.concatenate([*grids, points])
    return np.union1d(knots, past[(past > knots.min()) & (past < knots.max())])


def blend(tables: Sequence[TabulatedLaw], weights: Sequence[float]) -> TabulatedLaw:
    """A weighted average of continuous laws."""
    parts = [(table, weight) for table, weight in zip(tables, weights, strict=True) if weight > 0]
    if len(parts) == 1:
        return parts[0][0]
    if all(np.array_equal(table.knots, parts[0][0].knots) for table, _ in parts[1:]):
        return TabulatedLaw.of(
            parts[0][0].knots, np.sum([weight * table.heights for table, weight in parts], axis=0)
        )
    knots = _merged([table.knots for table, _ in parts], np.empty(0))
    return TabulatedLaw.of(knots, np.sum([weight * table.pdf(knots) for table, weight in parts], axis=0))
