"""What makes noise differ from one time to another: its scale and its shape. Taking both out steadies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from groundswell.data.cycles import cycles_of
from groundswell.data.future import OpenTimeline
from groundswell.data.observations import Observations
from groundswell.smoothing.terms.profiles import Dial, Profile, Slots, chance_profile, scale_profile
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# The shape is the chance of passing each of these quantiles, given that the one nearer the median is passed.
_CUTS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
_MIDDLE, _LEAST_VALUES = len(_CUTS) // 2, 200
_SHARES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2


def dials_of(series: Observations, period: Any = "auto") -> list[Dial]:
    """Each cycle that the series may have, and last the drift."""
    timeline = OpenTimeline.of(series.time, len(series.values))
    return [Dial(timeline, cycle) for cycle in (*cycles_of(timeline, period, series.count), None)]


def slots_at(dials: Sequence[Dial], times: Any = None) -> Slots:
    return {dial.name: dial.slots(times) for dial in dials}


def cyclic_scale(residuals: Observations, times: Any = None, period: Any = "auto") -> Floats:
    """The factor by which the cycles scale a series of mean zero, on its rows or at any parsed times."""
    dials = dials_of(residuals, period)
    return np.exp(scale_profile(dials[:-1], residuals.values).at(slots_at(dials, times))[0])


@dataclass(frozen=True, eq=False)
class Shape:
    """A smooth, rising map between steady noise and the noise of one season. With no `splits` it is none."""

    splits: tuple[Profile, ...] = ()
    quantiles: Any = None
    """Of all seasons together, at `_SHARES`."""

    @staticmethod
    def of(dials: Sequence[Dial], noise: Floats) -> "Shape":
        values = without_missing(noise)
        if not dials or len(values) < _LEAST_VALUES:
            return Shape()
        quantiles = np.quantile(values, _SHARES)
        cuts = np.interp(_CUTS, _SHARES, quantiles)
        if np.diff([quantiles[0], *cuts, quantiles[-1]]).min() <= 0:
            return Shape()
        beyond = [
            noise < cut if share <= 0.5 else noise > cut for share, cut in zip(_CUTS, cuts, strict=True)
        ]
        nearer = [
            *beyond[1 : _MIDDLE + 1],
            ~np.isnan(noise),
            noise >= cuts[_MIDDLE],
            *beyond[_MIDDLE + 1 : -1],
        ]
        splits = tuple(chance_profile(dials, *pair) for pair in zip(nearer, beyond, strict=True))
        return Shape(splits, quantiles) if any(split.parts for split in splits) else Shape()

    def bent(self, noise: Floats, odds: Floats, *, back: bool = False) -> Floats:
        """Steady noise as its season has it, or `back`. Both arrays have a row for each time."""
        if not self.splits:
            return noise
        chances = expit(odds)
        lower = np.cumprod(chances[:, _MIDDLE::-1], axis=1)
        upper = (1 - lower[:, :1]) * np.cumprod(chances[:, _MIDDLE + 1 :], axis=1)
        steady = np.interp(np.hstack([lower[:, ::-1], 1 - upper]), _SHARES, self.quantiles)
        own = np.broadcast_to(np.interp(_CUTS, _SHARES, self.quantiles), steady.shape)
        # Tied values must not stop the map from rising.
        steady += 1e-6 * (own - own[:, _MIDDLE, None])
        return _through(noise, own, steady) if back else _through(noise, steady, own)


def _through(x: Floats, starts: Floats, ends: Floats) -> Floats:
    """Gregory and Delbourgo's monotone rational spline through each row's knots, with slope 1 beyond them."""
    runs, rises = np.diff(starts), np.diff(ends)
    slopes = np.pad(
        np.sqrt((rises / runs)[:, 1:] * (rises / runs)[:, :-1]), ((0, 0), (1, 1)), constant_values=1
    )
    inside = np.clip(x, starts[:, :1], starts[:, -1:])
    cell = sum(inside > knot[:, None] for knot in starts.T[1:-1])
    start, end, run, rise, left, right = (
        np.take_along_axis(table, cell, 1) for table in (starts, ends, runs, rises, slopes, slopes[:, 1:])
    )
    share, mean = (inside - start) / run, rise / run
    both = share * (1 - share)
    return (
        end + rise * (mean * share**2 + left * both) / (mean + (left + right - 2 * mean) * both) + x - inside
    )
