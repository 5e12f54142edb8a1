"""From a series and its options to a curve, with the other terms of its mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groundswell.data.cycles import Cycle, cycles_of
from groundswell.data.observations import Observations
from groundswell.data.slots import is_working_week
from groundswell.data.timeline import Timeline
from groundswell.models.specification import NamedModel
from groundswell.smoothing.curves import Curve, SplineCurve
from groundswell.smoothing.kernel.local import Smoother
from groundswell.smoothing.kernel_curves import KernelCurve, KernelProblem
from groundswell.smoothing.options import Smoothing
from groundswell.smoothing.problem import TrendProblem
from groundswell.smoothing.significance import Claims
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.posterior import log_odds_on
from groundswell.smoothing.spline.response import has_ties
from groundswell.smoothing.terms.base import slow_columns
from groundswell.smoothing.terms.breaks import Break, Breaks
from groundswell.smoothing.terms.cycles import CycleTerm, fit_cycles
from groundswell.smoothing.terms.drift import with_drift
from groundswell.smoothing.terms.regressors import fit_regressors
from groundswell.support.arrays import observed_rows
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

LEAST_VALUES = 3


def timeline_of(observations: Observations) -> Timeline:
    observations.require(LEAST_VALUES, "A trend")
    timeline = observations.timeline
    if timeline.time is not None and np.ptp(timeline.axis[~np.isnan(observations.values)]) == 0:
        raise InputError("Every value has the same time, and a trend needs two or more: check `time`.")
    return timeline


def pose(
    observations: Observations,
    period: Any,
    model: NamedModel | None = None,
    timescale: float | None = None,
    regressors: Mapping[Any, Floats] | None = None,
    breaks: Sequence[float] | None = (),
    *,
    may_drift: bool = False,
) -> TrendProblem:
    """`breaks` are positions, or None to look for them. The series has passed `timeline_of`."""
    timeline, rows = observations.timeline, observed_rows(observations.values)
    x, y = timeline.positions[rows], observations.values[rows]
    floor = 0.0 if observations.low >= 0 and not regressors else -np.inf
    given = tuple(map(Break.at, breaks or ()))
    bare = TrendProblem(x, y, (), rows, model, timescale, 0.0, floor, given, has_ties(y), breaks is None)
    _check_levels(bare)
    posing = _Posing(
        bare, observations, tuple(cycles_of(timeline, period, observations.count)), regressors or {}
    )
    problem = posing.with_terms(given)
    if problem.may_step:
        steps = problem.step_search().likeliest(
            lambda: Claims(problem.first, problem.walk_odds).walk_evidence
        )
        if steps:
            problem = replace(problem, breaks=steps)
    if problem.breaks or regressors:
        # A large step or effect hides a cycle, and blurs its first estimate.
        problem = posing.with_terms(
            problem.breaks, problem.first.stepped(x) + problem.total(problem.regressors)
        )
    return _with_drift(problem) if may_drift else problem


@dataclass(frozen=True, eq=False)
class _Posing:
    """A problem with no terms yet, and the terms that it may have."""

    bare: TrendProblem
    series: Observations
    cycles: tuple[Cycle, ...]
    regressors: Mapping[Any, Floats]

    def with_terms(self, steps: Breaks, explained: Floats | float | None = None) -> TrendProblem:
        """The cycles are sought in the values less what is `explained` by other terms."""
        problem = replace(self.bare, breaks=steps)
        if self.cycles:
            problem = _with_cycles(
                problem, self._first_cycles() if explained is None else self._cycles_in(problem.y - explained)
            )
        if self.regressors:
            problem = self._with_regressors(problem)
        # A caller who names the noise or its timescale has ruled a walk out.
        if problem.model or problem.timescale:
            return problem
        is_positive, has_cycles = self.bare.y.min() > 0, bool(problem.terms)
        odds = walk_odds(self.series.timeline, problem.y, is_positive=is_positive, has_cycles=has_cycles)
        return replace(problem, walk_odds=odds)

    def _cycles_in(self, y: Floats) -> tuple[CycleTerm, ...]:
        return fit_cycles(self.series.timeline, self.cycles, self.bare.used_rows, self.bare.tame(y))

    def _first_cycles(self) -> tuple[CycleTerm, ...]:
        """The choice of a transform and the trend both ask for them."""
        if self.cycles not in self.series.memo:
            self.series.memo[self.cycles] = self._cycles_in(self.bare.y)
        return self.series.memo[self.cycles]

    def _with_regressors(self, problem: TrendProblem) -> TrendProblem:
        blocks, y = Blocks.of(self.bare.tame(problem.x), tuning.BLOCKS), self.bare.tame(problem.y)
        steps = [step.place for step in problem.breaks]
        term = fit_regressors(self.regressors, problem.terms, steps, blocks, self.bare.used_rows, y)
        problem = replace(problem, regressors=term)
        return problem.with_effects(problem.first)


def _check_levels(problem: TrendProblem) -> None:
    if not problem.breaks:
        return
    blocks = Blocks.of(problem.tame(problem.x), tuning.BLOCKS)
    columns = [*blocks.means_of(blocks.line), *(blocks.step(step.place) for step in problem.breaks)]
    if len(columns) >= blocks.filled or np.linalg.matrix_rank(columns) < len(columns):
        raise InputError("The breaks leave a level with too few values: move them apart, or from the ends.")


def _with_cycles(bare: TrendProblem, cycles: Sequence[CycleTerm]) -> TrendProblem:
    sure = bare.with_cycles([term for term in cycles if not term.is_doubtful])
    kept = [term for term in cycles if not term.is_doubtful or _is_favoured(term, sure)]
    return sure if len(kept) == len(sure.terms) else sure.with_cycles(kept)


def _is_favoured(cycle: CycleTerm, problem: TrendProblem) -> bool:
    """Whether the blocks see its first harmonic, and prefer that to the curves and the noises."""
    pilot = problem.first.pilot
    if pilot is None:
        return False
    # A day is a harmonic of a week, so only what the other cycles lack counts.
    seen = slow_columns([*problem.terms, cycle], pilot.blocks, problem.used_rows)
    cosine_and_sine = [column for (term, _), column in seen.items() if term == len(problem.terms)][:2]
    if not 0 < len(cosine_and_sine) < pilot.components.freedom:
        return False
    return log_odds_on(pilot, cosine_and_sine, tuning.CYCLE_SIZE, odds=(1.0, 1.0)) > 0


def _with_drift(problem: TrendProblem) -> TrendProblem:
    if not (problem.terms and problem.first.pilot):
        return problem
    for cycle in problem.terms:
        residuals = problem.tame(problem.y - problem.first.at(problem.x))
        drifting = with_drift(cycle, problem.used_rows, residuals)
        if drifting is not cycle:
            problem = problem.with_cycles([drifting if term is cycle else term for term in problem.terms])
    return problem


def walk_odds(timeline: Timeline, values: Floats, *, is_positive: bool, has_cycles: bool) -> float:
    """What block means cannot see. Each sign for a walk, or against one, moves the odds by the same factor.

    Closes on trading days are usually prices, which have no calendar cycles. Sums of a price's steps have as
    much variance as the steps together, and no walk's have more.
    """
    steps, lag = np.var(np.diff(values)), tuning.STEP_RUN
    # Returns fall on trading days too, and change by more than they vary.
    signs = 2 * int(is_working_week(timeline) and steps < np.var(values)) - has_cycles
    if len(values) >= lag**2:
        of_sums, of_steps = np.var(values[lag:] - values[:-lag]), lag * steps
        signs += -1 if of_sums > 2 * of_steps else int(is_positive and 2 * of_sums > of_steps)
    return tuning.WALK_ODDS ** (1 - signs)


def curve_through(problem: TrendProblem, timeline: Timeline, smoothing: Smoothing) -> Curve:
    if smoothing.method == "auto":
        # Fitted now, so that a model that the data cannot bear is refused by this call.
        _ = problem.spline
        return SplineCurve(problem, smoothing.kernel)
    if problem.regressors:
        problem = problem.with_effects(problem.spline)
    is_grid = timeline.is_even and len(problem.x) == timeline.length
    own = KernelProblem(problem, Smoother(smoothing.method, smoothing.kernel), timeline.length, is_grid)
    search = smoothing.chooser.select(own) if smoothing.chooser else None
    width = search.bandwidth if search else smoothing.bandwidth
    return KernelCurve(problem, smoothing.kernel, own, width, smoothing.chooser, search, problem.y)
