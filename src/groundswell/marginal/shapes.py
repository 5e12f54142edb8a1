"""The shapes that a log-spline may take: a Student t to start from, and priors on departures from it.

Departures are functions of the t's normal score, so that they mean the same under any weight of tail.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from scipy.special import gammaln, ndtri, stdtr, stdtrit

from groundswell.compiled import Floats
from groundswell.marginal.grid import CENTRES, Grid

_DEGREES = np.array([0.6, 1.0, 1.5, 2.0, 2.6, 3.3, 4.2, 5.5, 7.0, 10.0, 15.0, 30.0, 100.0])
_SCALES = np.exp(np.linspace(-0.4, 0.4, 11))
_MAX_SCORE = 7.5
_MAX_WAVES = 80
_MAX_SPREAD = 50.0
_RUNG_RATIO = 3.0
P = dict(
    tail=0.25,
    skew=0.3,
    bend=3.0,
    wave=2.5,
    odds=1.0,
    wide=1.2,
    fam=-1.2,
    wodds=-1.0,
    kde=0.33,
    first=1.3,
    rung=1,
    bias=1.0,
    mid=5.0,
    soft=1.5,
    cap=0.7,
    tz=1.0,
    dis=0.5,
    nu=1.0,
    least=10,
    unseen=0.5,
    qa=0.5,
    es=2.0,
    cusp=2.0,
    codds=-1.0,
    ck=1.0,
)


class Departure(IntEnum):
    """What follows the smooth terms."""

    WAVES = 0
    FLARED_WAVES = 1
    """They grow towards the tails, to shape a steep flank and leave the centre smooth."""
    CUSP = 2
    """One term, for a sharp peak such as Laplace's."""


@dataclass(frozen=True)
class Prior:
    """Independent normal priors on the terms for mass, place, scale, tail weight and skew, and on waves."""

    log_odds: float
    tail: float
    skew: float = 0.0
    amplitude: float = 0.0
    """The spread of the longest waves on the first rung, times the root of the count."""
    knee: float = 4.0
    """The order of wave at which the spread starts to fall."""
    decay: float = 3.0
    """The power of the order by which it falls."""
    departure: Departure = Departure.WAVES

    def precision(self, count: int, rung: int = 0) -> Floats:
        smooth = np.array([1e-4, 1.0, 1.0, self.tail**-2] + ([self.skew**-2] if self.skew else []))
        if self.departure is Departure.CUSP:
            return np.append(smooth, P["cusp"] ** -2)
        if not self.amplitude:
            return smooth
        orders = np.arange(1, min(int(8 * count**0.18), _MAX_WAVES) + 1)
        spreads = (
            self.amplitude
            * _RUNG_RATIO**rung
            / np.sqrt(count)
            / np.hypot(1, orders / self.knee) ** self.decay
        )
        return np.concatenate([smooth, spreads**-2 + _MAX_SPREAD**-2])


def priors():
    t, s, w, f = P["tail"], P["skew"], P["wide"], P["first"]
    return (
        Prior(P["odds"], t),
        Prior(0.0, t, s),
        Prior(P["wodds"], w, w),
        Prior(P["codds"], t, 0.1, departure=Departure.CUSP),
    ), (
        Prior(P["fam"], t, s, 2.0 * f, departure=Departure.FLARED_WAVES),
        Prior(P["fam"], t, s, 16.0 * f, decay=4.0),
        Prior(P["fam"], t, s, 5.0 * f, knee=10.0, decay=2.0),
    )


@dataclass(frozen=True, eq=False)
class Start:
    """A Student t at the centres of the grid, with the terms that reshape it."""

    log_density: Floats
    score: Floats
    terms: tuple[Floats, ...]
    """For each kind of departure, a column for each term."""


def closest_start(ordered: Floats, least_degrees: float = 0.0) -> tuple[Grid, Start]:
    """The likeliest t about the median of sorted values, and the grid in its units."""
    count, quarter = len(ordered), (len(ordered) - 1) // 4
    centre = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    spread = (ordered[-1 - quarter] - ordered[quarter]) / 2 or (ordered[-1] - ordered[0]) / 2
    scales, log_densities = _candidates()
    log_odds = np.where(_DEGREES < least_degrees, -np.inf, P["nu"] * np.log(np.minimum(_DEGREES, 10))).repeat(
        len(_SCALES)
    )
    best = int(np.argmax(log_densities @ Grid(centre, spread).count(ordered) + log_odds))
    return Grid(centre, spread * scales[best]), _start(_DEGREES[best // len(_SCALES)])


def _log_student(z: Floats, degrees: Floats | float) -> Floats:
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(np.pi * degrees) / 2
    return constant - (degrees + 1) / 2 * np.log1p(z**2 / degrees)


@cache
def _candidates() -> tuple[Floats, Floats]:
    """The scale and log density of each candidate, for data whose quartiles are -1 and 1."""
    scales = _SCALES / stdtrit(_DEGREES, 0.75)[:, None]
    logs = _log_student(CENTRES / scales[..., None], _DEGREES[:, None, None]) - np.log(scales)[..., None]
    return scales.ravel(), logs.reshape(-1, len(CENTRES))


@cache
def _start(degrees: float) -> Start:
    z = CENTRES
    score = -np.sign(z) * ndtri(np.maximum(stdtr(degrees, -np.abs(z)), 1e-300))
    y = np.clip(score, -_MAX_SCORE, _MAX_SCORE)
    place, bend = (degrees + 1) * z / (degrees + z**2), np.tanh(y / P["bend"])
    smooth = [np.ones_like(z), place, z * place, (y * bend) ** 2, y**2 * bend]
    waves = np.cos(np.outer(np.pi / 2 * (1 + np.tanh(y / P["wave"])), np.arange(1, _MAX_WAVES + 1)))
    flared = waves * ((1 + y**2) ** 2)[:, None]
    cusp = np.exp(-P["ck"] * np.abs(y))
    return Start(
        _log_student(z, degrees),
        score,
        tuple(np.column_stack([*smooth, more]) for more in (waves, flared, cusp)),
    )
