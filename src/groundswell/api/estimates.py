"""A trend's steps and coefficients, and any posterior as an `Estimate`."""

from typing import Any, NamedTuple

import numpy as np

from groundswell.api.results import Estimate
from groundswell.data.timeline import Timeline
from groundswell.data.times import plain_time, spoken_time
from groundswell.smoothing.curves import Curve
from groundswell.smoothing.significance import StudentMixture
from groundswell.support.errors import check_probability
from groundswell.support.text import number, percent


class Step(NamedTuple):
    """`time` is the first on the new level, and lies from `earliest` to `latest` with probability 95%."""

    time: Any
    earliest: Any
    latest: Any
    size: Estimate
    """Given that there is a step at that time."""
    probability: float
    """That there is one, which is 1 if the caller gave it."""

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(self._fields, map(plain_time, self), strict=True), size=self.size.to_dict())

    def in_words(self) -> str:
        time, earliest, latest = map(spoken_time, self[:3])
        doubt = f" (95%: {earliest} to {latest})" * (earliest != latest)
        chance = f"; probability {percent(round(self.probability, 2))}" * (self.probability < 0.995)
        return f"{in_words(self.size)} from {time}{doubt}{chance}"


def estimate(
    name: str, value: float, law: StudentMixture, factor: float = 1, level: float = 0.95
) -> Estimate:
    low, high = law.interval(check_probability("level", level))
    return Estimate(name, factor * value, factor * low, factor * high, level, law.pvalue)


def in_words(one: Estimate) -> str:
    return f"{number(one.value, 3)} (95%: {number(one.low, 3)} to {number(one.high, 3)})"


def steps_of(curve: Curve, timeline: Timeline) -> tuple[Step, ...]:
    steps = []
    for one in curve.breaks:
        rows = np.searchsorted(timeline.positions, [one.place, *one.interval(0.95)]).tolist()
        (time, earliest, latest), law = (
            map(timeline.time_of, rows),
            curve.problem.claims.coefficient(one.place),
        )
        size = estimate(f"Step at {spoken_time(time)}", law.mean, law)
        steps.append(Step(time, earliest, latest, size, 1 - one.doubted))
    return tuple(steps)


def coefficients_of(curve: Curve) -> list[Estimate]:
    if not (term := curve.problem.regressors):
        return []
    laws = (
        curve.problem.claims.coefficient((term.name, place), first)
        for place, first in enumerate(term.coefficients)
    )
    rows = zip(term.names, laws, term.units.tolist(), strict=True)
    return [estimate(name, law.mean, law, 1 / unit) for name, law, unit in rows]
