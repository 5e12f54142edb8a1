"""Compiled kernel sums: a local polynomial at many points, in time linear in the data.

A polynomial kernel turns each kernel sum into a few power sums over the window, which are updated
as the window slides. They are taken about a nearby centre and started afresh every bandwidth or
so, which keeps their rounding error independent of the length of the series.
"""

import numpy as np

from groundswell.support.compiled import Floats, compiled, helper, stepwise

# Stands for weights that are all one, and for any other array that is not needed.
ABSENT: Floats = np.empty(0)

_ORDERS = 13  # Powers 0 to 12 serve a cubic under the triweight kernel.
_LOW_ORDERS = 7  # Powers 0 to 6 serve a line under the biweight kernel.
# How many bandwidths the window slides before the sums start afresh.
_LINEAR_STRETCH, _CUBIC_STRETCH = 2.0, 0.5
# Pivots of the normal equations, as shares of the weight that went into the sums.
NEGLIGIBLE_PIVOT = 1e-12
_WEAK_PIVOT = 3e-6
# A window with a weak pivot is summed term by term, if it holds no more points than this.
_SMALL_WINDOW = 256
# The sums start afresh once this many times the window's weight has passed through them.
_TURNOVER = 64.0

Moments = tuple[float, float, float, float, float, float, float]
Responses = tuple[float, float, float, float]


@stepwise
def solve_moments(
    moments: Moments, responses: Responses, u: float, degree: int, slope: bool, floor: float
) -> tuple[float, float, float]:
    """The fit or its slope at `u`, its leverage, and the last pivot, from Σwuᵏ and Σwuᵏy.

    Elimination adds one orthogonal polynomial at a time, and stops at a pivot below `floor`. Where
    the answer would have depended on the term left out, the leverage comes out enormous.
    """
    m0, m1, m2, m3, m4, m5, m6 = moments
    t0, t1, t2, t3 = responses
    if not m0 > floor:
        return 0.0, np.inf, 0.0
    e0, e1, e2, e3 = (0.0, 1.0, 2 * u, 3 * u * u) if slope else (1.0, u, u * u, u * u * u)
    value, leverage = e0 * t0 / m0, e0 / m0
    if degree == 0:
        return value, leverage, m0

    l10 = m1 / m0
    d1, t1, e1 = m2 - l10 * m1, t1 - l10 * t0, e1 - l10 * e0
    if d1 <= floor:
        return value, leverage + e1 * e1 / floor, d1
    value, leverage = value + e1 * t1 / d1, leverage + e1 * e1 / d1
    if degree == 1:
        return value, leverage, d1

    l20, l30 = m2 / m0, m3 / m0
    a21, a31 = m3 - l20 * m1, m4 - l30 * m1
    l21, l31 = a21 / d1, a31 / d1
    d2, t2, e2 = m4 - l20 * m2 - l21 * a21, t2 - l20 * t0 - l21 * t1, e2 - l20 * e0 - l21 * e1
    if d2 <= floor:
        return value, leverage + e2 * e2 / floor, d2
    value, leverage = value + e2 * t2 / d2, leverage + e2 * e2 / d2

    a32 = m5 - l30 * m2 - l31 * a21
    l32 = a32 / d2
    d3 = m6 - l30 * m3 - l31 * a31 - l32 * a32
    t3, e3 = t3 - l30 * t0 - l31 * t1 - l32 * t2, e3 - l30 * e0 - l31 * e1 - l32 * e2
    if d3 <= floor:
        return value, leverage + e3 * e3 / floor, d3
    return value + e3 * t3 / d3, leverage + e3 * e3 / d3, d3


@helper
def _term_by_term(
    x: Floats, y: Floats, w: Floats, low: int, high: int, point: float, h: float, power: int
) -> tuple[Moments, Responses, float]:
    """The kernel sums over x[low:high] in the variable u = (x - point) * scale, and that scale."""
    radius = max(x[high - 1] - point, point - x[low])
    scale = 1 / radius if radius > 0 else 1 / h
    m0 = m1 = m2 = m3 = m4 = m5 = m6 = t0 = t1 = t2 = t3 = 0.0
    for j in range(low, high):
        term, t, u = w[j] if len(w) else 1.0, (x[j] - point) / h, (x[j] - point) * scale
        for _ in range(power):
            term *= 1 - t * t
        u2, u3, response = u * u, u * u * u, term * (y[j] - y[low])
        m0, m1, m2, m3 = m0 + term, m1 + term * u, m2 + term * u2, m3 + term * u3
        m4, m5, m6 = m4 + term * u2 * u2, m5 + term * u2 * u3, m6 + term * u3 * u3
        t0, t1, t2, t3 = t0 + response, t1 + response * u, t2 + response * u2, t3 + response * u3
    return (m0, m1, m2, m3, m4, m5, m6), (t0, t1, t2, t3), scale


@stepwise
def _kernel_coefficients(offset: float, ratio: float, power: int) -> Moments:
    """(1 - (offset + ratio u)²)^power as a polynomial in u."""
    c0, c1, c2 = 1 - offset * offset, -2 * offset * ratio, -ratio * ratio
    k0, k1, k2, k3, k4, k5, k6 = c0, c1, c2, 0.0, 0.0, 0.0, 0.0
    for _ in range(power - 1):
        k6, k5, k4 = c2 * k4, c1 * k4 + c2 * k3, c0 * k4 + c1 * k3 + c2 * k2
        k3, k2 = c0 * k3 + c1 * k2 + c2 * k1, c0 * k2 + c1 * k1 + c2 * k0
        k1, k0 = c0 * k1 + c1 * k0, c0 * k0
    return k0, k1, k2, k3, k4, k5, k6


@compiled
def _slide(
    x: Floats,
    y: Floats,
    w: Floats,
    at: Floats,
    h: float,
    degree: int,
    power: int,
    slope: bool,
    values: Floats,
    leverages: Floats,
    sums: Floats,
) -> None:
    # Numba writes inner functions out in place, and unrolls their loops of fixed length.
    def add_powers(term: float, u: float, response: float) -> None:
        for k in range(_LOW_ORDERS):
            sums[k] += term
            sums[_ORDERS + k] += term * response
            term *= u
        if 2 * (degree + power) >= _LOW_ORDERS:
            for k in range(_LOW_ORDERS, _ORDERS):
                sums[k] += term
                sums[_ORDERS + k] += term * response
                term *= u

    def weigh(kernel: Moments, first: int) -> float:
        total = 0.0
        for k in range(_LOW_ORDERS):
            total += kernel[k] * sums[first + k]
        return total

    count, weighted = len(x), len(w) > 0
    stretch = _CUBIC_STRETCH * h if degree > 1 else _LINEAR_STRETCH * h
    # The window is x[low:high], and no window up to the point `end` goes past x[reach - 1].
    low = high = reach = i = 0 * count  # A literal zero would compile each callee twice.
    end, centre, scale, level, passed = -np.inf, 0.0, 1.0, 0.0, 0.0
    m3 = m4 = m5 = m6 = t2 = t3 = 0.0
    while i < len(at):
        point = at[i]
        if point > end:
            end = min(point + stretch, at[len(at) - 1])
            while low < count and x[low] <= point - h:
                low += 1
            while reach < count and x[reach] < end + h:
                reach += 1
            if reach > low:
                centre, level = 0.5 * (x[low] + x[reach - 1]), y[low]
                scale = 2 / (x[reach - 1] - x[low]) if x[reach - 1] > x[low] else 1 / h
            high, passed = low, 0.0
            for k in range(len(sums)):
                sums[k] = 0.0

        while True:
            if high < reach and x[np.uint64(high)] < point + h:
                j = np.uint64(high)
                term = w[j] if weighted else 1.0
                high, passed = high + 1, passed + term
            elif low < high and x[np.uint64(low)] <= point - h:
                j = np.uint64(low)
                term = -w[j] if weighted else -1.0
                low += 1
            else:
                break
            add_powers(term, (x[j] - centre) * scale, y[j] - level)
        if passed > _TURNOVER * sums[0]:
            end = -np.inf
            continue

        kernel = _kernel_coefficients((centre - point) / h, 1 / (scale * h), power)
        m0, m1, m2 = weigh(kernel, 0), weigh(kernel, 1), weigh(kernel, 2)
        t0, t1 = weigh(kernel, _ORDERS), weigh(kernel, _ORDERS + 1)
        if degree > 1:
            m3, m4, m5 = weigh(kernel, 3), weigh(kernel, 4), weigh(kernel, 5)
            m6 = weigh(kernel, 6)
            t2, t3 = weigh(kernel, _ORDERS + 2), weigh(kernel, _ORDERS + 3)
        moments, responses = (m0, m1, m2, m3, m4, m5, m6), (t0, t1, t2, t3)
        u, unit, base = (point - centre) * scale, scale, level
        value, leverage, pivot = solve_moments(
            moments, responses, u, degree, slope, NEGLIGIBLE_PIVOT * passed
        )
        if pivot < _WEAK_PIVOT * passed and 0 < high - low <= _SMALL_WINDOW:
            moments, responses, unit = _term_by_term(x, y, w, low, high, point, h, power)
            floor, base = NEGLIGIBLE_PIVOT * moments[0], y[low]
            value, leverage, _ = solve_moments(moments, responses, 0.0, degree, slope, floor)
        values[i] = value * unit if slope else value + base
        leverages[i] = leverage * (unit * h) * (unit * h) if slope else leverage
        i += 1


def local_polynomial(
    x: Floats, y: Floats, weights: Floats, at: Floats, h: float, degree: int, power: int, slope: bool = False
) -> tuple[Floats, Floats]:
    """The local polynomial (or its slope) at the ascending points `at`, and its leverage there.

    The leverage is L_ii / w_i at an observation. Anywhere, it bounds the variance of the fit (or of
    h times the slope) in units of the variance of an observation of weight one.
    """
    values, leverages = np.empty(len(at)), np.empty(len(at))
    _slide(x, y, weights, at, h, degree, power, slope, values, leverages, np.empty(2 * _ORDERS))
    return values, leverages
