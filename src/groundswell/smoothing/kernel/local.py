"""The kernel smoothers: Priestley-Chao, local linear and local cubic."""

import math
import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from groundswell.smoothing.kernel.filters import polynomial_filter
from groundswell.smoothing.kernel.sums import ABSENT, NEGLIGIBLE_PIVOT, local_polynomial
from groundswell.support.arrays import writable
from groundswell.support.compiled import Floats
from groundswell.support.errors import check_choice
from groundswell.support.kernels import Kernel
from groundswell.support.lazy import cached_property

DEGREES = {"local-linear": 1, "local-cubic": 3, "priestley-chao": 0}

# Priestley-Chao is judged between these margins only, with a ramp of this width at each.
MARGIN, _RAMP = 0.1, 0.02
# A window is too thin where the fit, or h times the slope, could have more than this many times
# the variance of one observation. It then widens by steps, until it is flat across the whole span.
_THIN_LEVERAGE = (2.0, 1e4)
_WIDENING, _WIDEST = 1.25, 8.0
# The interior filter repays its set-up from this many points, and needs this many steps a side.
_FILTER_POINTS, _FILTER_STEPS = 8192, 8


@dataclass(frozen=True, eq=False)
class Design:
    """Where the `n` observations lie: `x` ascending in [0, 1], or None for the grid x_i = i/n.

    Bandwidths and points of evaluation are in the units of `x`, so on the grid h is n h steps. Times
    from t₁ to tₙ map to x = (1 + (n - 1) (t - t₁)/(tₙ - t₁))/n. That sends evenly spaced times to
    the grid itself, and nearly even ones to nearly the same answer. Ties and gaps are allowed.
    """

    x: Floats | None
    n: int

    @cached_property
    def points(self) -> Floats:
        """The position of each observation."""
        if self.x is not None:
            return writable(self.x)
        grid = np.arange(1.0, self.n + 1)
        grid /= self.n
        return grid


def edge_weight(x: Floats) -> Floats:
    """The weight u, which keeps Priestley-Chao's biased ends out of a criterion."""
    z = np.clip((0.5 - MARGIN - np.abs(x - 0.5)) / _RAMP, 0.0, 1.0)
    return z * z * (3 - 2 * z)


@dataclass(frozen=True)
class Smoother:
    """A linear smoother, r̂ = L y.

    Priestley-Chao's 1/(n h) Σ K y is the kernel-weighted mean times the kernel's mass on the grid.
    That product is also its meaning on an irregular design or with weights, where the bare sum would
    estimate the trend times the density of the design. Its slope is the local linear one, because
    near the ends the derivative of the sum measures only the loss of mass.

    Where a window holds too few distinct times for its degree, the fit at an observation is that of
    the highest degree it can bear. A fit between observations, or a slope, widens its window.
    """

    method: str
    kernel: Kernel

    def __post_init__(self) -> None:
        check_choice("method", self.method, DEGREES)

    @cached_property
    def degree(self) -> int:
        return DEGREES[self.method]

    def fit(
        self,
        design: Design,
        y: Floats,
        h: float,
        weights: Floats | None = None,
        at: ArrayLike | None = None,
        derivative: int = 0,
    ) -> Floats:
        """The trend (`derivative` 0) or its slope in x (1), at the observations or at the points `at`."""
        y, h = writable(y), float(h)
        w = ABSENT if weights is None else writable(weights)
        if at is None and not derivative and weights is None:
            return self._fit_observations(design, y, h)
        points = design.points if at is None else writable(at).ravel()
        if at is not None and np.any(points[1:] < points[:-1]):
            order = np.argsort(points)
            values = np.empty(len(points))
            values[order] = self.fit(design, y, h, weights, points[order], derivative)
            return values
        values, _ = self._fit_widening(design.points, y, w, points, h, derivative)
        if self.degree == 0 and not derivative:
            values *= self.grid_mass(design.n, h, points)
        return values

    def weights_at(
        self, design: Design, h: float, point: float, weights: Floats | None = None, derivative: int = 0
    ) -> Floats:
        """The row of L: the `n` numbers whose product with y is the fit, or its slope, at `point`."""
        x, at = design.points, np.array([float(point)])
        w = ABSENT if weights is None else writable(weights)
        width = self._fit_widening(x, x, w, at, float(h), derivative)[1]
        window = slice(np.searchsorted(x, point - width, "right"), np.searchsorted(x, point + width))
        near = x[window]
        local = self.kernel((near - point) / width) * (1.0 if weights is None else w[window])
        centre = np.average(near, weights=local)
        radius = max(near[-1] - centre, centre - near[0]) if near[-1] > near[0] else width
        terms = max(self.degree, derivative) + 1
        basis = np.vander((near - centre) / radius, terms, increasing=True)
        target = ((point - centre) / radius) ** np.arange(terms)
        if derivative:
            target = np.arange(terms) * np.roll(target, 1) / radius
        root = np.sqrt(local)
        row = np.zeros(design.n)
        row[window] = root * np.linalg.lstsq(basis.T * root, target, rcond=NEGLIGIBLE_PIVOT**0.5)[0]
        if self.degree == 0 and not derivative:
            row[window] *= self.grid_mass(design.n, h, at)[0]
        return row

    def grid_mass(self, n: int, h: float, at: Floats) -> Floats:
        """1/(n h) Σ K((at - i/n)/h) at ascending points: near one inside, and a half at the ends."""
        grid = Design(None, n).points
        _, leverages = local_polynomial(grid, grid, ABSENT, at, float(h), 0, self.kernel.power)
        return self.kernel.peak / (n * h) / leverages

    def interior_mass(self, steps: float) -> float:
        """The mass on the grid away from its ends, for a bandwidth of so many steps."""
        return self.kernel.peak * _lattice_moments(steps, self.kernel.power, 1)[0] / steps

    def _fit_widening(
        self, x: Floats, y: Floats, w: Floats, at: Floats, h: float, derivative: int
    ) -> tuple[Floats, float]:
        """The local polynomial with its thin windows widened, and the widest half-width used."""
        shape = (max(self.degree, derivative), self.kernel.power, bool(derivative))
        values, leverages = local_polynomial(x, y, w, at, h, *shape)
        lightest = np.min(w, where=w > 0, initial=np.inf) if len(w) else 1.0
        # A weighted mean never extrapolates, so only an empty window is too thin for it.
        limit = _THIN_LEVERAGE[derivative] / lightest if shape[0] else sys.float_info.max
        thin = np.flatnonzero(leverages > limit)
        while len(thin) and h < _WIDEST * max(1.0, abs(at[0]), abs(at[-1])):
            h *= _WIDENING
            values[thin], leverages = local_polynomial(x, y, w, at[thin], h, *shape)
            thin = thin[leverages > limit]
        return values, h

    def _fit_observations(self, design: Design, y: Floats, h: float) -> Floats:
        n, x = design.n, design.points
        half = math.ceil(n * h) - 1
        if design.x is not None or half < _FILTER_STEPS or n - 2 * half < _FILTER_POINTS:
            return self._fit_exactly(design, y, h, x)
        values = np.empty(n)
        inside = values[half : n - half]
        polynomial_filter(y, half, self._interior_weights(n * h, half), inside)
        if self.degree == 0:
            inside *= self.interior_mass(n * h)
        for end in (slice(half), slice(n - half, n)):
            values[end] = self._fit_exactly(design, y, h, x[end])
        return values

    def _fit_exactly(self, design: Design, y: Floats, h: float, at: Floats) -> Floats:
        """The fit at some of the observations, where no window is too thin."""
        values, leverages = local_polynomial(design.points, y, ABSENT, at, h, self.degree, self.kernel.power)
        if self.degree == 0 and design.x is None:
            values *= self.kernel.peak / (design.n * h) / leverages
        elif self.degree == 0:
            values *= self.grid_mass(design.n, h, at)
        return values

    def _interior_weights(self, steps: float, half: int) -> Floats:
        """The row of the local polynomial away from the ends, as a polynomial in lag / half."""
        m0, m2, m4 = _lattice_moments(steps, self.kernel.power, 3)
        correction = np.array([m4, 0.0, -m2]) / (m0 * m4 - m2 * m2) if self.degree > 1 else [1 / m0]
        row = np.convolve(writable(self.kernel.polynomial.coef), correction) / self.kernel.peak
        return row * (half / steps) ** np.arange(len(row))


def _lattice_moments(steps: float, power: int, count: int) -> list[float]:
    """Σ (1 - t²)^power t^(2k) over t = j/steps inside (-1, 1), for k below `count`, in closed form."""
    half = math.ceil(steps) - 1
    # Summing (j + 1)^(p + 1) - (j - 1)^(p + 1) telescopes, and leaves only even powers of j.
    sums: list[int] = []
    for p in range(0, 2 * (power + count), 2):
        lower = sum(math.comb(p + 1, 2 * i) * total for i, total in enumerate(sums))
        sums.append(((half + 1) ** (p + 1) + half ** (p + 1) - lower) // (p + 1))
    return [
        sum((-1) ** i * math.comb(power, i) * sums[i + k] / steps ** (2 * (i + k)) for i in range(power + 1))
        for k in range(count)
    ]
