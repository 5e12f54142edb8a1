"""From a series and its options to a curve, with the other terms of its mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from groundswell.data.cycles import cycles_of
from groundswell.data.observations import Observations
from groundswell.data.slots import is_working_week
from groundswell.data.timeline import Timeline
from groundswell.models.specification import NamedModel
from groundswell.smoothing.curves import Curve, SplineCurve, TrendProblem
from groundswell.smoothing.kernel.local import Smoother
from groundswell.smoothing.kernel_curves import KernelCurve, KernelProblem
from groundswell.smoothing.options import Smoothing
from groundswell.smoothing.significance import Claims
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.posterior import log_odds_on
from groundswell.smoothing.spline.priors import default_prior
from groundswell.smoothing.terms.base import slow_columns
from groundswell.smoothing.terms.breaks import Break, find_breaks
from groundswell.smoothing.terms.cycles import CycleTerm, fit_cycles
from groundswell.smoothing.terms.drift import fit_drift
from groundswell.smoothing.terms.regressors import fit_regressors
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

LEAST_VALUES = 3


def timeline_of(observations: Observations) -> Timeline:
    observations.require(LEAST_VALUES, "A trend")
    timeline = Timeline.of(observations.time, len(observations.values))
    if timeline.time is not None and np.ptp(timeline.axis[~np.isnan(observations.values)]) == 0:
        raise InputError("Every value has the same time, and a trend needs two or more: check `time`.")
    return timeline


def pose(
    observations: Observations,
    timeline: Timeline,
    period: Any,
    model: NamedModel | None = None,
    timescale: float | None = None,
    regressors: Mapping[Any, Floats] | None = None,
    breaks: Sequence[float] | None = (),
    *,
    may_drift: bool = False,
) -> TrendProblem:
    """`breaks` are positions, or None to look for them."""
    is_complete = observations.count == timeline.length
    rows: Any = slice(None) if is_complete else np.flatnonzero(~np.isnan(observations.values))
    floor = 0.0 if observations.low >= 0 and not regressors else -np.inf
    x, y, given = timeline.positions[rows], observations.values[rows], tuple(map(Break.at, breaks or ()))
    bare = TrendProblem(x, y, (), rows, model, timescale, 0.0, floor, given)
    _check_levels(bare)
    cycles = cycles_of(timeline, period, observations.count)
    tame = bare.tame(np.arange(timeline.length)[rows]) if cycles or regressors else None

    def posed(steps: tuple[Break, ...], explained: Floats | float = 0.0) -> TrendProblem:
        problem = replace(bare, breaks=steps)
        if cycles:
            problem = _with_cycles(problem, fit_cycles(timeline, cycles, tame, bare.tame(y - explained)))
        if regressors:
            blocks, places = Blocks.of(bare.tame(x), tuning.BLOCKS), [one.place for one in steps]
            term = fit_regressors(regressors, problem.terms, places, blocks, tame, bare.tame(problem.y))
            problem = replace(problem, regressors=term)
            problem = problem.with_effects(problem.first)
        # A caller who names the noise or its timescale has ruled a walk out.
        if model or timescale:
            return problem
        odds = walk_odds(
            timeline, problem.y, is_positive=observations.low > 0, has_cycles=bool(problem.terms)
        )
        return replace(problem, walk_odds=odds)

    problem = posed(given)
    if (steps := _breaks_in(problem) if breaks is None else given) or regressors:
        # A large step or effect hides a cycle, and blurs its first estimate.
        fit = replace(problem, breaks=steps).first
        levels = sum(fit.coefficients[step] * (x >= step) for step in fit.steps)
        problem = posed(steps, levels + problem.total(problem.regressors))
    for place, cycle in enumerate(problem.terms if may_drift and problem.first.pilot else ()):
        if (drifting := fit_drift(cycle, tame, bare.tame(problem.y - problem.first.at(x)))) is not cycle:
            terms = (*problem.terms[:place], drifting, *problem.terms[place + 1 :])
            problem = replace(
                problem, terms=terms, y=problem.y + problem.total(cycle) - problem.total(drifting)
            )
    return problem


def _check_levels(problem: TrendProblem) -> None:
    if not problem.breaks:
        return
    blocks = Blocks.of(problem.tame(problem.x), tuning.BLOCKS)
    steps = [blocks.step(one.place) for one in problem.breaks]
    if np.linalg.matrix_rank([*blocks.means_of(blocks.line), *steps][: blocks.filled - 1]) < 2 + len(steps):
        raise InputError("The breaks leave a level with too few values: move them apart, or from the ends.")


def _with_cycles(bare: TrendProblem, cycles: Sequence[CycleTerm]) -> TrendProblem:
    """A doubtful cycle is kept if the blocks see its first harmonic, and favour it over curves and noises."""
    sure = tuple(term for term in cycles if not term.is_doubtful)
    problem, kept = replace(bare, terms=sure, y=bare.y - bare.total(*sure)), [*sure]
    for term in cycles:
        if term.is_doubtful and (pilot := problem.first.pilot) and pilot.components.freedom > 2:
            seen = [*slow_columns([term], pilot.blocks, lambda column: bare.tame(column[bare.rows])).values()]
            kept += [term] * bool(seen and log_odds_on(pilot, seen[:2], tuning.CYCLE_SIZE, (1.0, 1.0)) > 0)
    terms = tuple(term for term in cycles if term in kept)
    return replace(problem, terms=terms, y=problem.y - bare.total(*kept[len(sure) :]))


def _breaks_in(problem: TrendProblem) -> tuple[Break, ...]:
    first, fits = problem.first, {}

    def refit(breaks: list[Break]) -> SplineFit:
        if (key := tuple(one.place for one in breaks)) not in fits:
            fits[key] = replace(problem, breaks=(*breaks,)).first if breaks else first
        return fits[key]

    blocks = first.blocks
    prior = default_prior(blocks.filled, blocks.rows, problem.timescale and problem.timescale / blocks.width)
    return (
        *find_breaks(refit, problem.tame(problem.y), prior, Claims(first, problem.walk_odds).walk_evidence),
    )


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
