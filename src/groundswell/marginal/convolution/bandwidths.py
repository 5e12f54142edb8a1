"""Bandwidths for a kernel estimate, as standard deviations of a Gaussian kernel, for sorted values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from groundswell.support.arrays import quantiles_of_sorted
from groundswell.support.compiled import Floats

_NORMAL_IQR = 1.349
_BINS_PER_WIDTH = 100
_MAX_BINS = 2**20
# Pairs further apart than this many reference widths add nothing to any criterion.
_REACH = 30
_ZOOM = 10
_MAX_ZOOMS = 4
_SEARCH_POINTS = 25


def robust_spread(ordered: Floats, normal_iqr: float = _NORMAL_IQR) -> float:
    """The smaller of the standard deviation and its estimate from the quartiles, unless those are tied."""
    low, high = quantiles_of_sorted(ordered, np.array([0.25, 0.75]))
    deviation = float(np.std(ordered, ddof=1))
    return min(deviation, (high - low) / normal_iqr) or deviation


def silverman(ordered: Floats) -> float:
    """Silverman's rule of thumb, R's `bw.nrd0`."""
    return 0.9 * robust_spread(ordered, 1.34) * len(ordered) ** -0.2


@dataclass(frozen=True, eq=False)
class _Pairs:
    """How many ordered pairs of values, each value with itself included, lie at each distance."""

    distances: Floats
    counts: Floats
    size: int

    @staticmethod
    def of(ordered: Floats, width: float) -> "_Pairs":
        """Binned finely enough for bandwidths from a tenth of `width` up. Wide gaps are closed first."""
        reach = _REACH * width
        positions = np.concatenate([[0.0], np.cumsum(np.minimum(np.diff(ordered), reach))])
        step = max(width / _BINS_PER_WIDTH, positions[-1] / _MAX_BINS)
        bins = linear_bins(positions / step, int(positions[-1] / step) + 2)
        lags = min(int(reach / step) + 1, len(bins))
        length = next_fast_len(len(bins) + lags, real=True)
        counts = irfft(np.abs(rfft(bins, length)) ** 2, length)[:lags]
        counts[1:] *= 2
        return _Pairs(step * np.arange(lags, dtype=np.float64), counts, len(ordered))

    def roughness(self, order: int, width: float) -> float:
        """The estimate of ∫f''² (order 2) or ∫f'''² (order 3) with a Gaussian kernel."""
        d = (self.distances / width) ** 2
        hermite = (d - 6) * d + 3 if order == 2 else 15 - ((d - 15) * d + 45) * d
        total = self.counts @ (hermite * np.exp(-d / 2)) / np.sqrt(2 * np.pi)
        return float(total / (self.size * (self.size - 1) * width ** (2 * order + 1)))

    def cross_validation(self, width: float) -> float:
        """The unbiased estimate of the integrated squared error, up to a constant and a factor."""
        near = np.exp(-((self.distances / width) ** 2) / 4)
        distinct = self.counts @ (near - np.sqrt(8) * near**2) - self.size * (1 - np.sqrt(8))
        return float((1 + distinct / self.size) / width)


def linear_bins(positions: Floats, size: int, weights: Floats | None = None) -> Floats:
    """Share each position between the two whole numbers around it."""
    below = positions.astype(np.intp)
    upper = np.bincount(below, positions - below if weights is None else (positions - below) * weights, size)
    bins = np.subtract(np.bincount(below, weights, size), upper, dtype=np.float64)
    bins[1:] += upper[:-1]
    return bins


def sheather_jones(ordered: Floats) -> float:
    """Sheather and Jones's solve-the-equation bandwidth, R's `bw.SJ`."""
    count, spread = len(ordered), robust_spread(ordered)
    standard = (ordered - ordered[count // 2]) / spread
    pilots = 1.24 * count ** (-1 / 7), 1.23 * count ** (-1 / 9)
    pairs = _Pairs.of(standard, pilots[0] / 2)
    factor = 1.357 * (pairs.roughness(2, pilots[0]) / pairs.roughness(3, pilots[1])) ** (1 / 7)
    width = 1.144 * count**-0.2
    for _ in range(100):
        curvature = pairs.roughness(2, factor * width ** (5 / 7))
        width, previous = (2 * np.sqrt(np.pi) * count * curvature) ** -0.2, width
        if abs(width - previous) < 1e-7 * width:
            break
    return spread * width


def cross_validated(ordered: Floats) -> float:
    """Least-squares cross-validation, R's `bw.ucv`, searched globally under the oversmoothed bandwidth."""
    most = 1.144 * len(ordered) ** -0.2 * min(float(np.std(ordered, ddof=1)), 2 * robust_spread(ordered))
    # Ties drive the criterion to zero width, so only untied data may search below the first range.
    for _ in range(_MAX_ZOOMS if np.all(ordered[1:] > ordered[:-1]) else 1):
        least = most / _ZOOM
        width = _minimise(_Pairs.of(ordered, most / 2).cross_validation, least, most)
        if width > 1.01 * least:
            break
        most = 2 * least
    return width


def _minimise(criterion: Callable[[float], float], low: float, high: float) -> float:
    """The criterion has several dips, so a scan finds the deepest before it is refined."""
    from scipy.optimize import minimize_scalar

    grid = np.geomspace(low, high, _SEARCH_POINTS)
    best = int(np.argmin([criterion(width) for width in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, _SEARCH_POINTS - 1)]
    return float(minimize_scalar(criterion, bounds=bounds, options={"xatol": 1e-4 * low}).x)


RULES = {"silverman": silverman, "sheather-jones": sheather_jones, "cv": cross_validated}
