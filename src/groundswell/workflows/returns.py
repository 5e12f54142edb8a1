"""Telling a market's returns from other values about zero, and the rhythm of their volatility."""

from typing import Any, NamedTuple

import numpy as np

from groundswell.data import markets
from groundswell.data.cycles import cycles_of
from groundswell.data.future import following, place
from groundswell.data.observations import Observations
from groundswell.data.timeline import DAY, Timeline
from groundswell.smoothing.terms.profiles import Dial, Profile, scale_profile
from groundswell.support.arrays import without_missing
from groundswell.support.compiled import Floats

# A trend this small beside the noise leaves zero as the line between gains and losses.
_SLIGHT_SHARE = 0.3
_LEAST_SIDE = 0.1
# Independent values change sign at every other step, and at a correlation of 0.5 at every third.
_FEWEST_TURNS = 1 / 3


def are_gains_and_losses(values: Floats, trend: Floats, residuals: Floats) -> bool:
    """Whether the values lie on both sides of zero, about a trend that hardly moves."""
    values = without_missing(values)
    is_mixed = np.mean(values > 0) > _LEAST_SIDE and np.mean(values < 0) > _LEAST_SIDE
    return bool(is_mixed and np.std(trend) < _SLIGHT_SHARE * np.nanstd(residuals))


def turn_like_returns(values: Floats) -> bool:
    """Whether one value's sign says little of the next one's."""
    gains = values[(values > 0) | (values < 0)] > 0
    return bool(np.count_nonzero(np.diff(gains)) > _FEWEST_TURNS * len(gains))


def tidied(series: Observations) -> Observations:
    """Values that may be returns, without their doubled rows, and with idle rows missing as in `fit`."""
    if not series.low < 0 < series.high:
        return series
    is_repeat = markets.repeated_rows(series)
    once = series.where(~is_repeat)
    # Where other values share a time too, equal ones are measurements that happen to tie.
    is_doubled = once.time is not None and once.timeline.gaps.all()
    if (is_doubled or not is_repeat.any()) and turn_like_returns(once.values):
        return markets.blanked(once)
    return series


def is_intraday(timeline: Timeline) -> bool:
    return timeline.unit == 1 and timeline.step < DAY / 2


class Rhythm(NamedTuple):
    """The factor by which the time of day and of the week scales intraday returns. Others' is 1."""

    timeline: Timeline
    profile: Profile

    @staticmethod
    def of(timeline: Timeline, returns: Floats, period: Any = "auto") -> "Rhythm":
        """A `period` that names cycles has those, at any pace."""
        dials = [
            Dial(timeline, cycle)
            for cycle in cycles_of(timeline, period, len(without_missing(returns)))
            if cycle.is_required or (is_intraday(timeline) and cycle.name != "year")
        ]
        return Rhythm(timeline, scale_profile(dials, returns))

    @property
    def own(self) -> Floats:
        """On the rows that it was estimated from."""
        return np.exp(self.profile.at(None, self.timeline.positions))

    def at(self, later: Any) -> Floats:
        return np.exp(self.profile.at(later, place(self.timeline, later)))

    def ahead(self, steps: int) -> Floats:
        return self.at(following(self.timeline, steps)) if self.profile.parts else np.ones(steps)
