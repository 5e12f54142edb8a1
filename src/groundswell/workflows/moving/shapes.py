"""A shape of the noise that follows the season, as a rising map from noise whose shape does not."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from groundswell.smoothing.terms.profiles import Dial, Profile, chance_profile
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# The shape is the chance of passing each of these quantiles, given that the one nearer the median is passed.
_CUTS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
_MEDIAN = len(_CUTS) // 2
# Two values beyond each outer cut.
_LEAST_VALUES = 200
# They crowd towards the tails.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2
# So that tied values do not stop the map from rising.
_LEAST_SLOPE = 1e-6


class Shape(NamedTuple):
    """With no `splits`, the map changes nothing. Each row of `odds` holds the splits' at one time."""

    splits: tuple[Profile, ...] = ()
    """For each cut, the log odds of lying under it; or, above the median, over it."""
    quantiles: Floats = np.empty(0)
    """Of all seasons together, at `_SHARES`."""

    @staticmethod
    def of(dials: Sequence[Dial], noise: Floats) -> "Shape":
        if not dials or np.count_nonzero(~np.isnan(noise)) < _LEAST_VALUES:
            return Shape()
        quantiles = np.quantile(without_missing(noise), _SHARES)
        cuts = np.interp(_CUTS, _SHARES, quantiles)
        if np.diff([quantiles[0], *cuts, quantiles[-1]]).min() <= 0:
            return Shape()
        under = [noise < cut for cut in (*cuts[: _MEDIAN + 1], np.inf)]
        over = [noise >= cut for cut in cuts[_MEDIAN:]]
        splits = [chance_profile(dials, inner, outer) for outer, inner in pairwise(under)]
        splits += [chance_profile(dials, inner, outer) for inner, outer in pairwise(over)]
        return Shape(tuple(splits), quantiles) if any(split.parts for split in splits) else Shape()

    def seasonal(self, steady: Floats, odds: Floats) -> Floats:
        """A row of steady noise for each time, as that time's season has it."""
        if not self.splits:
            return steady
        own_knots, steady_knots = self._knots(odds)
        return _through(steady, steady_knots, own_knots)

    def steadied(self, seasonal: Floats, odds: Floats) -> Floats:
        """The inverse of `seasonal`."""
        if not self.splits:
            return seasonal
        own_knots, steady_knots = self._knots(odds)
        return _back_through(seasonal, steady_knots, own_knots)

    def _knots(self, odds: Floats) -> tuple[Floats, Floats]:
        """The cuts, and the steady values that have as much probability under them at each time."""
        under = np.cumprod(expit(odds[:, _MEDIAN::-1]), axis=1)[:, ::-1]
        over = (1 - under[:, -1:]) * np.cumprod(expit(odds[:, _MEDIAN + 1 :]), axis=1)
        steady = np.interp(np.hstack([under, 1 - over]), _SHARES, self.quantiles)
        cuts = np.interp(_CUTS, _SHARES, self.quantiles)
        return np.broadcast_to(cuts, steady.shape), steady + _LEAST_SLOPE * (cuts - cuts[_MEDIAN])


class _Pieces(NamedTuple):
    """Of Gregory and Delbourgo's monotone rational spline through each row's knots, with slope 1 beyond."""

    x: Floats
    y: Floats
    run: Floats
    rise: Floats
    left: Floats
    right: Floats
    """The slopes at the two ends, over the piece's mean slope."""

    @staticmethod
    def holding(points: Floats, among: Floats, xs: Floats, ys: Floats) -> "_Pieces":
        """The piece of each point, which is placed `among` the xs or the ys."""
        runs, rises = np.diff(xs), np.diff(ys)
        means = rises / runs
        slopes = np.pad(np.sqrt(means[:, 1:] * means[:, :-1]), ((0, 0), (1, 1)), constant_values=1)
        piece = np.asarray(sum(points > knot[:, None] for knot in among.T[1:-1]))
        tables = xs, ys, runs, rises, slopes[:, :-1] / means, slopes[:, 1:] / means
        return _Pieces(*(np.take_along_axis(table, piece, axis=1) for table in tables))


def _through(x: Floats, xs: Floats, ys: Floats) -> Floats:
    inside = np.clip(x, xs[:, :1], xs[:, -1:])
    piece = _Pieces.holding(inside, xs, xs, ys)
    along = (inside - piece.x) / piece.run
    bulge = along * (1 - along)
    risen = (along**2 + piece.left * bulge) / (1 + (piece.left + piece.right - 2) * bulge)
    return piece.y + piece.rise * risen + (x - inside)


def _back_through(y: Floats, xs: Floats, ys: Floats) -> Floats:
    """The x at which the spline reaches y, which is a root of a quadratic."""
    inside = np.clip(y, ys[:, :1], ys[:, -1:])
    piece = _Pieces.holding(inside, ys, xs, ys)
    risen = (inside - piece.y) / piece.rise
    linear = piece.left - risen * (piece.left + piece.right - 2)
    root = np.sqrt(np.maximum(linear**2 + 4 * (1 - linear) * risen, 0))
    return piece.x + piece.run * 2 * risen / (linear + root) + (y - inside)
