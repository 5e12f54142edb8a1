"""What makes noise differ from one time to another: its scale and its shape. Taking both out steadies it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from groundswell.data.cycles import cycles_of
from groundswell.data.future import place
from groundswell.data.observations import Observations
from groundswell.data.timeline import Timeline
from groundswell.smoothing.terms.profiles import Dial, Profile, chance_profile, scale_profile
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# The shape is the chance of passing each of these quantiles, given that the one nearer the median is passed.
_CUTS, _MEDIAN, _LEAST_VALUES = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]), 3, 200
_SHARES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2


def cyclic_scale(residuals: Observations, times: Any = None, period: Any = "auto") -> Floats:
    """The factor by which the cycles scale a series of mean zero, on its rows or at any parsed times."""
    timeline = Timeline.of(residuals.time, len(residuals.values))
    dials = [Dial(timeline, cycle) for cycle in cycles_of(timeline, period, residuals.count)]
    return np.exp(scale_profile(dials, residuals.values).at(times, place(timeline, times))[0])


class Shape(NamedTuple):
    """A smooth, rising map between steady noise and the noise of one season. With no `splits` it is none."""

    splits: tuple[Profile, ...] = ()
    quantiles: Any = None
    """Of all seasons together, at `_SHARES`."""

    @staticmethod
    def of(dials: Sequence[Dial], noise: Floats) -> "Shape":
        if not dials or len(values := without_missing(noise)) < _LEAST_VALUES:
            return Shape()
        cuts = np.interp(_CUTS, _SHARES, quantiles := np.quantile(values, _SHARES))
        if np.diff([quantiles[0], *cuts, quantiles[-1]]).min() <= 0:
            return Shape()
        under, over = noise < cuts[: _MEDIAN + 1, None], noise >= cuts[_MEDIAN:, None]
        pairs = zip([*under[1:], ~np.isnan(noise), *over[:-1]], [*under, *over[1:]], strict=True)
        splits = tuple(chance_profile(dials, *pair) for pair in pairs)
        return Shape(splits, quantiles) if any(split.parts for split in splits) else Shape()

    def bent(self, noise: Floats, odds: Floats, *, back: bool = False) -> Floats:
        """Steady noise as its season has it, or `back`. Each row of `odds` is the splits' at one time."""
        if not self.splits:
            return noise
        lower = np.cumprod(expit(odds[:, _MEDIAN::-1]), axis=1)
        upper = (1 - lower[:, :1]) * np.cumprod(expit(odds[:, _MEDIAN + 1 : len(_CUTS)]), axis=1)
        steady = np.interp(np.hstack([lower[:, ::-1], 1 - upper]), _SHARES, self.quantiles)
        own = np.broadcast_to(np.interp(_CUTS, _SHARES, self.quantiles), steady.shape)
        steady += 1e-6 * (own - own[:, [_MEDIAN]])  # Tied values must not stop the map from rising.
        return _through(noise, own, steady) if back else _through(noise, steady, own)


def _through(x: Floats, starts: Floats, ends: Floats) -> Floats:
    """Gregory and Delbourgo's monotone rational spline through each row's knots, with slope 1 beyond them."""
    runs, inside = np.diff(starts), np.clip(x, starts[:, :1], starts[:, -1:])
    means, cell = np.diff(ends) / runs, np.sum([inside > knot[:, None] for knot in starts.T[1:-1]], axis=0)
    slopes = np.pad(np.sqrt(means[:, 1:] * means[:, :-1]), ((0, 0), (1, 1)), constant_values=1)
    tables = starts, ends, runs, means, slopes, slopes[:, 1:]
    start, end, run, mean, left, right = (np.take_along_axis(table, cell, 1) for table in tables)
    share = (inside - start) / run
    risen = (
        share * (mean * share + left * (1 - share)) / (mean + (left + right - 2 * mean) * share * (1 - share))
    )
    return end + run * mean * risen + (x - inside)
