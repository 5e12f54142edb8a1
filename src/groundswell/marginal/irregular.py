"""What no smooth density describes: point masses, rounding, and a few values far from all the rest."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from groundswell.marginal.tables import TabulatedLaw, blend
from groundswell.support.arrays import observed_rows
from groundswell.support.compiled import Floats

LEAST_VALUES = 5
LEAST_LEVELS = 4
# A point mass holds this share, and stands this many times (and standard errors) above both neighbours.
_ATOM_SHARE = 0.01
_ATOM_RATIO = 4
_LEAST_ATOM = 5
# Data count as rounded where this share of the values repeats another.
TIED_SHARE = 0.2
# As a share of the quartile range.
_NEAR_TIE = 5e-5
# A stray lies this many times as far from the median as any value of the bulk, and further in a short series.
_STRAY_RATIO = 4
_STRAY_CAUTION = 2000
_STRAY_SPREADS = 10
_STRAY_SHARE = 0.005
_MAX_STRAYS = 50
_STRAY_HALF_WIDTH = 0.05
_NONE = np.empty(0)


@dataclass(frozen=True, eq=False)
class SplitSample:
    """A series taken apart into the bulk, which is smoothed, and the rest."""

    rows: NDArray[np.intp] | slice
    """The times of the bulk."""
    values: Floats
    """The bulk in time order, each spread over its rounding interval."""
    ordered: Floats
    count: int
    """How many values were observed, in the bulk or not."""
    lowest: float
    limits: tuple[float, float] = (-np.inf, np.inf)
    """No value can lie outside these."""
    rounding: float = 0.0
    atoms: Floats = field(default_factory=_NONE.copy)
    atom_masses: Floats = field(default_factory=_NONE.copy)
    strays: Floats = field(default_factory=_NONE.copy)
    is_whole: bool = False

    @property
    def is_discrete(self) -> bool:
        """Whether the point masses take all the probability."""
        return bool(np.isclose(self.atom_masses.sum(), 1, rtol=0, atol=1e-12))

    def logarithms(self) -> "SplitSample":
        """The bulk on a log scale. It must be positive."""
        floor, ceiling = (float(np.log(limit)) if limit > 0 else -np.inf for limit in self.limits)
        return replace(
            self, values=np.log(self.values), ordered=np.log(self.ordered), limits=(floor, ceiling)
        )

    def complete(self, bulk: TabulatedLaw) -> TabulatedLaw:
        """The law of all the values, from that of the bulk."""
        if len(self.strays):
            centre = self.ordered[len(self.ordered) // 2]
            reach = _STRAY_HALF_WIDTH * np.abs(self.strays - centre)
            corners = np.clip(self.strays[:, None] + reach[:, None] * [-1, 0, 1], *self.limits)
            peaks = [TabulatedLaw.of(knots, np.array([0.0, 1.0, 0.0])) for knots in corners]
            bulk = blend([bulk, *peaks], [len(self.values), *[1] * len(peaks)])
        return bulk.with_point_masses(self.atoms, self.atom_masses)


def whole(x: Floats) -> SplitSample:
    """Every observed value as it is, for the estimators that make no corrections."""
    rows = observed_rows(x)
    values = x[rows]
    ordered = np.sort(values)
    return SplitSample(rows, values, ordered, len(values), ordered[0])


def take_apart(x: Floats) -> SplitSample:
    sample = _with_exact_ties(whole(x))
    rows, values, ordered = sample.rows, sample.values, sample.ordered
    atoms, repeats = repeated_values(ordered)
    # A point mass at an end is a limit at which values were cut off, and data of one sign keep it.
    floor = ordered[0] if ordered[0] in atoms else 0.0 if ordered[0] >= 0 else -np.inf
    ceiling = ordered[-1] if ordered[-1] in atoms else 0.0 if ordered[-1] <= 0 else np.inf
    if is_whole := are_counts(ordered):
        # The bulk's least count stands for half a unit to each side of it.
        floor += 0.5 if floor in atoms else -0.5
        ceiling -= 0.5
    if len(atoms):
        ordered = ordered[~np.isin(ordered, atoms)]
    ties = np.count_nonzero(ordered[1:] == ordered[:-1])
    if len(ordered) - ties < LEAST_LEVELS:
        # Every value is a point mass. The spread values only stand in for a bulk, which has no probability.
        atoms, repeats = _levels(sample.ordered)
        values, ordered = _spread_ties(values, sample.ordered, np.diff(atoms).min(), sample.limits)
        return replace(
            sample, values=values, ordered=ordered, atoms=atoms, atom_masses=repeats / sample.count
        )
    rounding = _rounding(sample.ordered) if ties >= TIED_SHARE * len(ordered) else 0.0
    ordered, strays = _without_strays(ordered)
    if len(ordered) < sample.count:
        kept = ~np.isin(values, np.concatenate([atoms, strays]))
        rows, values = np.arange(len(x))[rows][kept], values[kept]
    if rounding:
        values, ordered = _spread_ties(values, ordered, rounding, (floor, ceiling))
    limits = floor, ceiling
    return SplitSample(
        rows,
        values,
        ordered,
        sample.count,
        sample.lowest,
        limits,
        rounding,
        atoms,
        repeats / sample.count,
        strays,
        is_whole,
    )


def are_counts(ordered: Floats) -> bool:
    """Whole numbers that are never negative. Past 2⁵² every float is whole."""
    return bool(
        ordered[0] >= 0 and ordered[-1] < 2**52 and not np.any(ordered[:9] % 1) and not np.any(ordered % 1)
    )


def _levels(ordered: Floats, tolerance: float = 0.0) -> tuple[Floats, NDArray[np.intp]]:
    firsts = np.concatenate([[0], 1 + np.flatnonzero(np.diff(ordered) > tolerance)])
    return ordered[firsts], np.diff(firsts, append=len(ordered))


def _with_exact_ties(sample: SplitSample) -> SplitSample:
    """Changes of a rounded price tie only up to floating-point error. Make them tie exactly."""
    ordered, quarter = sample.ordered, sample.count // 4
    tolerance = _NEAR_TIE * (ordered[-1 - quarter] - ordered[quarter])
    levels, counts = _levels(ordered, tolerance)
    ends = np.cumsum(counts)
    widest = np.max(ordered[ends - 1] - levels)
    if len(levels) > (1 - TIED_SHARE) * len(ordered) or not 0 < widest < tolerance:
        return sample
    middles = ordered[ends - 1 - counts // 2]
    values = middles[np.searchsorted(levels, sample.values, "right") - 1]
    return replace(sample, values=values, ordered=np.repeat(middles, counts))


def repeated_values(ordered: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Values that repeat far more often than rounding explains, and how often."""
    least = max(_LEAST_ATOM, int(_ATOM_SHARE * len(ordered)))
    if not np.any(ordered[least - 1 :] == ordered[: max(len(ordered) - least + 1, 0)]):
        return _NONE, np.empty(0, np.intp)
    levels, counts = _levels(ordered)
    padded = np.pad(counts, 1)
    neighbours = np.maximum(padded[:-2], padded[2:])
    stands_out = (counts >= least) & (counts > _ATOM_RATIO * (neighbours + np.sqrt(neighbours) - 1))
    return levels[stands_out], counts[stands_out]


def _without_strays(ordered: Floats) -> tuple[Floats, Floats]:
    count = len(ordered)
    most = min(1 + int(_STRAY_SHARE * count), _MAX_STRAYS)
    centre, spread = ordered[count // 2], ordered[-1 - count // 4] - ordered[count // 4]
    distances = np.sort(np.abs(np.concatenate([ordered[: most + 1], ordered[-most - 1 :]]) - centre))[
        -most - 1 :
    ]
    gaps = (distances[1:] > (_STRAY_RATIO + _STRAY_CAUTION / count) * distances[:-1]) & (
        distances[1:] > _STRAY_SPREADS * spread
    )
    if not gaps.any() or not distances[0] > 0:
        return ordered, _NONE
    is_stray = np.abs(ordered - centre) > distances[np.argmax(gaps)]
    return ordered[~is_stray], ordered[is_stray]


def _rounding(ordered: Floats) -> float:
    """The typical step between the levels of rounded data."""
    levels, counts = _levels(ordered)
    return float(np.median(np.repeat(np.diff(levels), np.minimum(counts[1:], counts[:-1]))))


def _spread_ties(
    values: Floats, ordered: Floats, step: float, limits: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Space the values of each level over its rounding interval, in an order unrelated to time.

    Their density there slopes towards the fuller neighbour, so that the whole is no staircase.
    """
    levels, counts = _levels(ordered)
    lows, highs = np.clip([levels - step / 2, levels + step / 2], *limits)
    is_adjacent = np.diff(levels) < 1.5 * step
    rise = np.append(counts[1:] * is_adjacent, 0) - np.append(0, counts[:-1] * is_adjacent)
    is_whole = (lows > limits[0]) & (highs < limits[1])
    tilts = np.repeat(np.clip(rise / (4 * counts), -1, 1) * is_whole, counts)
    shares = (np.arange(len(ordered)) + 0.5 - np.repeat(np.cumsum(counts) - counts, counts)) / np.repeat(
        counts, counts
    )
    # The quantiles of the density 1 + tilt (2u - 1) on [0, 1].
    within = 2 * shares / (1 - tilts + np.sqrt((1 - tilts) ** 2 + 4 * tilts * shares))
    spaced = np.repeat(lows, counts) + within * np.repeat(highs - lows, counts)
    shuffled = np.random.default_rng(0).permutation(len(values))
    spread = np.empty(len(values))
    spread[shuffled[np.argsort(values[shuffled], kind="stable")]] = spaced
    return spread, np.sort(spaced)
