"""The sums that every bandwidth criterion is made of, as functions of the bandwidth."""

import math
from typing import NamedTuple

from groundswell.smoothing.kernel.binning import Pyramid, scatter_by_rows
from groundswell.smoothing.kernel.local import MARGIN, Design, Smoother, edge_weight
from groundswell.smoothing.kernel.sums import ABSENT, NEGLIGIBLE_PIVOT, local_polynomial, solve_moments
from groundswell.support.arrays import writable
from groundswell.support.compiled import Floats, compiled
from groundswell.support.lazy import cached_property

# The least number of bins to a bandwidth, by degree, when scanning and when refining.
_SCAN_BINS = {0: 2.5, 1: 2.5, 3: 4.0}
_REFINING_GAIN = 3.0
_LEAST_BINS = 16
# An observation that its own fit reproduces this closely has no leave-one-out prediction.
_INTERPOLATED = 1 - 1e-6
# Cross-validation passes over such isolated observations, up to this share of them.
_MOST_ISOLATED = 0.1
# The noise that a fit absorbs, tr(2L - L L'), is at most about this many times tr(L).
_ABSORBED = 1.26
# Lines on bins of this many bandwidths have no more bias than the smoother, by degree.
_BOUND_WIDTH = {0: 0.85, 1: 0.85, 3: 0.45}
# Standard deviations allowed for chance in the lower bound on a sum of squares.
_BOUND_MARGIN = 2.5
# The mean square over the squared mean, for the nodes of Gaussian noise in the smallest bins.
_GAUSSIAN_UNEVENNESS = 3.0


class Sums(NamedTuple):
    """1/n Σ u (y - r̂)², tr(UL)/tr(U), and 1/n Σ u (leave-one-out residual)²."""

    rss: float
    trace: float
    left_out: float


@compiled
def _score(
    y: Floats, w: Floats, scatter: Floats, fitted: Floats, leverages: Floats, normalised: bool
) -> tuple[float, float, float, float]:
    squares = trace = left_out = isolated = 0.0
    for i in range(len(y)):
        weight, spread = w[i] if len(w) else 1.0, scatter[i] if len(scatter) else 0.0
        residual, own = y[i] - fitted[i], leverages[i]
        square = weight * residual * residual + spread
        squares, trace = squares + square, trace + weight * min(own, 1.0)
        if not normalised:
            left_out += weight * (residual + own * y[i]) * (residual + own * y[i])
            left_out += spread * (1 + own) * (1 + own)
        elif own < _INTERPOLATED:
            left_out += square / ((1 - own) * (1 - own))
        else:
            isolated += weight
    return squares, trace, left_out, isolated


class ResidualCurve:
    """The residual sums of one series under one smoother, remembered as they are asked for.

    With a `target`, the fits are measured against it instead of against y: given the true trend,
    `rss` is the average squared error.
    """

    def __init__(self, design: Design, y: Floats, smoother: Smoother, target: Floats | None = None) -> None:
        self.design, self.smoother = design, smoother
        x, self.y = design.points, writable(y)
        # Bin means would round at the size of the level. Priestley-Chao depends on the level itself.
        level = self.y[0] if smoother.degree else 0.0
        self._fitted = Pyramid(x, self.y - level)
        u = ABSENT if smoother.degree else edge_weight(x)
        u = u if u.any() else ABSENT  # With every time in the margins, there is nothing else to judge by.
        self.total_weight = float(u.sum()) if len(u) else float(design.n)
        judged = self._fitted.data.y if target is None else target - level
        self._judged = Pyramid(x, judged, u) if len(u) or target is not None else self._fitted
        self._known: dict[tuple[float, int], Sums] = {}

    def level(self, h: float, refined: bool) -> int:
        """The level of the pyramid whose bins are fine enough for this bandwidth."""
        bins = max(_SCAN_BINS[self.smoother.degree] / h, _LEAST_BINS)
        # The kink in the Epanechnikov kernel makes binning an order less accurate.
        gain = (_REFINING_GAIN if refined else 1) * (2 if self.smoother.kernel.power == 1 else 1)
        return min(math.ceil(math.log2(bins * gain)), self._fitted.deepest + 1)

    def sums(self, h: float, level: int) -> Sums:
        if (h, level) not in self._known:
            self._known[h, level] = self._evaluate(h, level)
        return self._known[h, level]

    def _evaluate(self, h: float, level: int) -> Sums:
        smoother, n, total = self.smoother, self.design.n, self.total_weight
        source, judged = self._fitted[level], self._judged[level]
        degree, power = smoother.degree, smoother.kernel.power
        fitted, leverages = local_polynomial(source.x, source.y, source.weights, judged.x, h, degree, power)
        if degree == 0:
            mass = smoother.interior_mass(n * h) if h <= MARGIN else smoother.grid_mass(n, h, judged.x)
            fitted *= mass
            leverages *= mass
        squares, trace, left_out, isolated = _score(*judged[1:], fitted, leverages, degree > 0)
        left_out = left_out * total / (total - isolated) if isolated <= _MOST_ISOLATED * total else math.inf
        return Sums(squares / n, trace / total, left_out / n)

    def least_rss(self, h: float, trace: float, inflation: float) -> float:
        """A cheap figure that the RSS at `h` is very unlikely to fall below, given its `trace`.

        Separate lines on narrow enough bins follow whatever the smoother can, so their residuals
        measure the noise. `inflation` is what the noise's correlation multiplies a trace by.
        """
        n, width = self.design.n, h * _BOUND_WIDTH[self.smoother.degree]
        level = max(round(-math.log2(width)), 0)
        if level <= self._judged.cheapest:
            nodes = self._judged[level]
            squares, rank = (
                float(nodes.scatter.sum()),
                min(len(nodes.x) * n / self.total_weight, 2.0 ** (level + 1)),
            )
        elif self.smoother.degree == 0:
            return 0.0  # The rows' lines take no account of the weight u.
        else:
            # Lines through fewer than four rows leave too little to measure.
            squares, rank = self._by_rows[min(max(round(math.log2(n * width)), 2), len(self._by_rows) - 1)]
        left = n - rank * inflation
        if left < n / 4:
            return 0.0
        chance = _BOUND_MARGIN * self._unevenness * inflation * math.sqrt(rank * n / left) / n
        return squares / left * (1 - _ABSORBED * inflation * trace - chance)

    @cached_property
    def _unevenness(self) -> float:
        """How much more than Gaussian noise a sum of squares varies, when a few bursts make up most of it."""
        scatter = self._judged[max(self._judged.cheapest, 0)].scatter
        total = float(scatter.sum())
        shares = scatter / total if total > 0 else scatter
        return max(len(scatter) * float(shares @ shares) / _GAUSSIAN_UNEVENNESS, 1.0)

    @cached_property
    def _by_rows(self) -> list[tuple[float, int]]:
        return scatter_by_rows(self._fitted.data.y)


@compiled
def _row_traces(rho: Floats, n: int, steps: float, degree: int, power: int, rows: int) -> float:
    """tr(RL)/tr(L) over the first `rows` rows of the grid, or over the interior if there are none."""
    half = min(math.ceil(steps) - 1, n - 1)
    m0 = m1 = m2 = m3 = m4 = m5 = m6 = t0 = t1 = t2 = t3 = correlated = white = 0.0
    # Row i sees the lags from -min(i, half) to min(n - 1 - i, half), held as low to high.
    low, high = 0, -1
    first, last = (0, min(rows, half + 1)) if rows else (half, half + 1)
    for i in range(first, last):
        left, right = -min(i, half), min(n - 1 - i, half) if rows else half
        while low > left or high != right:
            if low > left:
                low -= 1
                lag, term = low, 1.0
            elif high < right:
                high += 1
                lag, term = high, 1.0
            else:
                lag, term = high, -1.0
                high -= 1
            for _ in range(power):
                term *= 1 - (lag / steps) * (lag / steps)
            u = lag / max(half, 1)
            u2, u3, response = u * u, u * u * u, term * rho[abs(lag)] if abs(lag) < len(rho) else 0.0
            m0, m1, m2, m3 = m0 + term, m1 + term * u, m2 + term * u2, m3 + term * u3
            m4, m5, m6 = m4 + term * u2 * u2, m5 + term * u2 * u3, m6 + term * u3 * u3
            t0, t1, t2, t3 = t0 + response, t1 + response * u, t2 + response * u2, t3 + response * u3
        moments, responses = (m0, m1, m2, m3, m4, m5, m6), (t0, t1, t2, t3)
        value, own, _ = solve_moments(moments, responses, 0.0, degree, False, NEGLIGIBLE_PIVOT * m0)
        # Each row has a mirror image, and the last one stands for all the rows between the two.
        copies = n - 2 * i if i == last - 1 and rows else 2
        correlated, white = correlated + copies * value, white + copies * own
    return correlated / white


def trace_inflation(n: int, h: float, smoother: Smoother, correlation: Floats) -> float:
    """tr(URL)/tr(UL) on the regular grid, for autocorrelations at lags 0, 1, 2, ..."""
    rows = (n + 1) // 2 if smoother.degree else 0
    return _row_traces(correlation, n, n * h, smoother.degree, smoother.kernel.power, rows)
