"""Every pairing of a noise with a kind of trend, as a Gaussian model with its prior probability.

A trend is a line plus a spline whose second differences are a stationary autoregression. Its *cutoff* is the
frequency at which it is as strong as the noise.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.noises import Noises, default_noises, walks
from groundswell.support.compiled import Floats


class Prior(NamedTuple):
    """The last axis of each array counts the pairs. The lines come first, in the order of the noises."""

    noises: Noises
    models: Floats
    """In the rows that the filter reads."""
    log_shares: Floats
    noise: NDArray[np.intp]
    cutoff: Floats
    """In radians a block. A line has 0."""
    is_cubic: NDArray[np.bool_]
    """Whether the second differences are white, as for the cubic smoothing spline."""
    may_vary: bool = False
    """Whether each such spline is as likely again to have a stiffness that varies."""


def pair_up(noises: Noises, cutoffs: Floats, poles: Floats, shares: Floats) -> Prior:
    """Each trend's second differences have a pole at that multiple of its cutoff, or are white for 0."""
    root = np.where(poles != 0, np.exp(-cutoffs * poles), 0.0)
    ar1, ar2, lag = 2 * root.real, -(np.abs(root) ** 2), np.exp(1j * cutoffs)
    shock = noises.spectra(cutoffs) * np.abs((1 - lag) ** 2 * (1 - ar1 * lag - ar2 * lag**2))[:, None] ** 2
    # For a unit shock, the variance of the second difference, and half that of the third.
    third = 1 / ((1 + ar2) * (1 - ar2 + ar1))
    second = third * (1 - ar2) / np.abs(1 - root) ** 2
    transition = (ar1 + ar2 - 1)[:, None], (ar1 - 1)[:, None], noises.ar1, noises.ar2
    start = (shock * part[:, None] for part in (second, -third, 2 * third))
    noise_shock, noise_start = noises.state_space()
    rows = np.broadcast_arrays(*transition, shock, *noise_shock, *start, *noise_start, noises.white)
    trend, noise = np.indices(shock.shape).reshape(2, -1)
    log_shares = np.log(np.outer(shares / shares.sum(), noises.shares)).ravel()
    is_cubic = (poles == 0) & (cutoffs > 0)
    return Prior(
        noises, np.reshape(rows, (len(rows), -1)), log_shares, noise, cutoffs[trend], is_cubic[trend]
    )


def prior_over(noises: Noises, blocks: int, timescale: float | None, *, coarse: bool) -> Prior:
    """For so many blocks, with a `timescale` in blocks. A `coarse` prior is for a quick first curve."""
    ratio = 2.0 if coarse else tuning.CUTOFF_RATIO
    # Counted in half-cycles over the series, which is about the degrees of freedom of the fit.
    finest = blocks * min(2 / timescale, 1 / 2) if timescale else blocks * tuning.FINEST
    wiggles = finest / ratio ** np.arange(max(math.log(finest, ratio), 1))
    usual = finest if timescale else tuning.USUAL_WIGGLES
    scores, step = np.log(wiggles / usual) / tuning.WIGGLE_SPREAD, math.log(ratio) / tuning.WIGGLE_SPREAD
    density = step * np.exp(-0.5 * scores**2) / math.sqrt(2 * math.pi)
    poles = np.array([0] if coarse else [0, tuning.WAVE_POLE])
    line = 0.5 if coarse else tuning.LINE_SHARE
    prior = pair_up(
        noises,
        np.append(0.0, np.tile(np.pi * wiggles / blocks, len(poles))),
        np.append(0.0, poles.repeat(len(wiggles))),
        np.append(line, np.tile((1 - line) * density / len(poles), len(poles))),
    )
    # A stiffness that varies could follow something faster than the timescale.
    return prior._replace(may_vary=not (coarse or timescale))


@lru_cache(maxsize=32)
def default_prior(blocks: int, rows: int, timescale: float | None = None, *, coarse: bool = False) -> Prior:
    longest = min(tuning.LONGEST_MEMORY * blocks, (timescale or math.inf) / (2 * math.pi))
    smooth = longest if timescale else tuning.LONGEST_SMOOTH_MEMORY * blocks
    return prior_over(default_noises(longest, smooth, rows), blocks, timescale, coarse=coarse)


@lru_cache(maxsize=32)
def walk_prior(blocks: int) -> Prior:
    """A walk, with any drift, leaves no room for a curve."""
    return pair_up(walks(blocks), np.zeros(1), np.zeros(1), np.ones(1))
