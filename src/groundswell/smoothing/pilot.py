"""A first look at a series: where in its spectrum the trend ends and the noise begins.

Residuals from too rough a trend hide autocorrelation, and those from too smooth a one invent it.
So the two are chosen together, by Whittle's likelihood on the cosine transform. The noise is
ARMA(1,1), and the trend multiplies its spectrum by 1 + (cutoff / frequency)^power.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.compiled import Floats

_BINS_PER_OCTAVE = 4
_CUTOFFS_PER_OCTAVE = 3
# Powers of frequency with their prior probabilities: steps, bends and smooth waves.
_POWERS = {2: 0.1, 4: 0.5, 8: 0.4}
_AR = (-0.9, -0.7, -0.5, -0.3, -0.15, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.86, 0.9, 0.93, 0.96, 0.98, 0.99, 0.997)
_MA = (-0.8, -0.6, -0.4, -0.2, 0.2, 0.5, 0.8)
_SHARE_WHITE, _SHARE_AR, _SHARE_ARMA = 0.5, 0.4, 0.1
MEMORIES_IN_SPAN = 10
"""Noise forgets its past this many times over in a series. Anything slower is trend."""
VALUES_PER_CUTOFF = 6
# The spline can show detail up to about this multiple of the cutoff.
_DETAIL = 4


class Pilot(NamedTuple):
    cutoff: float
    long_run_variance: float
    lead: float
    """φ / (1 - φ) of the AR(1) that has the noise's spectrum over the frequencies of the trend."""
    mixed: float
    """The probability that the noise needs a moving average."""


class _Table(NamedTuple):
    starts: NDArray[np.intp]
    frequencies: Floats
    noises: Floats
    trends: Floats
    """Reciprocal spectra, a row for each candidate."""
    cutoffs: Floats
    constants: Floats
    is_mixed: NDArray[np.bool_]


def first_look(values: Floats, correlated: bool) -> Pilot:
    """`values` have had their straight line removed."""
    from scipy import fft

    # An awkward length is slow to transform, and a long series can spare its last few values.
    length = len(values) if len(values) < 2000 else fft.prev_fast_len(len(values), real=True)
    table = _table(length, correlated)
    power = np.add.reduceat(np.square(fft.dct(values[:length], norm="ortho")), table.starts)
    count = length - table.starts[0]
    variances = (table.noises * power) @ table.trends.T / count + 1e-30
    evidence = table.constants - 0.5 * count * np.log(variances)
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    cutoff = float(np.exp(weights.sum(axis=0) @ np.log(table.cutoffs)))
    spectrum = np.exp(np.sum(weights * np.log(variances)) - weights.sum(axis=1) @ np.log(table.noises))
    fine = min(np.pi * _DETAIL * max(cutoff, 16) / length, np.pi / 2)
    fall = max(spectrum[0] / np.interp(fine, table.frequencies, spectrum) - 1, 0.0)
    lead = np.sqrt(0.25 + fall / (2 - 2 * np.cos(fine))) - 0.5
    return Pilot(cutoff, float(spectrum[0]), float(lead), float(weights[table.is_mixed].sum()))


@lru_cache(maxsize=32)
def _table(length: int, correlated: bool) -> _Table:
    # The level and the line take the first two terms of the transform.
    geometric = 2 * 2 ** np.arange(0, np.log2(length / 2), 1 / _BINS_PER_OCTAVE)
    edges = np.unique(np.concatenate((geometric, np.linspace(2, length, 16))).astype(np.intp))
    counts, centres = np.diff(edges), (edges[:-1] + edges[1:] - 1) / 2
    frequencies = np.pi * centres / length
    ar, ma, noise_shares = np.transpose(_noises(length) if correlated else [(0.0, 0.0, 1.0)])
    cosines = 2 * np.cos(frequencies)[:, None]
    noises = np.transpose((1 + ar**2 - ar * cosines) / (1 + ma**2 + ma * cosines))
    cutoffs = 2 ** np.arange(-1, np.log2(max(length / VALUES_PER_CUTOFF, 1)), 1 / _CUTOFFS_PER_OCTAVE)
    trends = np.concatenate([1 / (1 + (cutoffs[:, None] / centres) ** power) for power in _POWERS])
    # Each doubling of the detail must earn its place.
    trend_shares = np.outer(list(_POWERS.values()), 1 / (1 + cutoffs / 8)).ravel()
    constants = np.add.outer(
        0.5 * np.log(noises) @ counts + np.log(noise_shares), 0.5 * np.log(trends) @ counts + np.log(trend_shares)
    )
    return _Table(edges[:-1], frequencies, noises, trends, np.tile(cutoffs, len(_POWERS)), constants, ma != 0)


def _noises(length: int) -> list[tuple[float, float, float]]:
    """The ar and ma coefficients and the prior probability of each candidate."""
    ars = [ar for ar in _AR if ar / (1 - ar) <= length / MEMORIES_IN_SPAN]
    mixed = [(ar, ma) for ar in (0.0, *ars) for ma in _MA if abs(ar + ma) > 0.1]
    return [
        (0.0, 0.0, _SHARE_WHITE),
        *((ar, 0.0, _SHARE_AR / len(ars)) for ar in ars),
        *((ar, ma, _SHARE_ARMA / len(mixed)) for ar, ma in mixed),
    ]
