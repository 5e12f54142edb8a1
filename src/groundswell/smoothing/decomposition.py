"""From a series and its options to a curve, with the other terms of its mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from groundswell.data.cycles import Cycle, cycles_of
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
from groundswell.smoothing.spline.priors import default_prior
from groundswell.smoothing.terms.base import corrected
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
    given = tuple(map(Break.at, breaks or ()))
    bare = TrendProblem(
        timeline.positions[rows], observations.values[rows], (), rows, model, timescale, 0.0, floor, given
    )
    _check_levels(bare)
    cycles = cycles_of(timeline, period, observations.count)

    def posed(bare: TrendProblem, explained: Floats | float = 0.0) -> TrendProblem:
        problem = _with_terms(bare, timeline, cycles, regressors, explained)
        # A caller who names the noise or its timescale has ruled a walk out.
        if model or timescale:
            return problem
        has_cycles = any(isinstance(term, CycleTerm) for term in problem.terms)
        return replace(
            problem,
            walk_odds=walk_odds(timeline, problem.y, is_positive=observations.low > 0, has_cycles=has_cycles),
        )

    problem = posed(bare)
    if problem.regressors:
        problem = problem.given(corrected(problem.terms, problem.first.coefficients))
    if breaks is None and (found := _breaks_in(problem)):
        problem = replace(problem, breaks=found)
    if problem.breaks or problem.regressors:
        # A large step or effect hides a cycle, and blurs its first estimate.
        problem = posed(replace(bare, breaks=problem.breaks), _explained(problem))
        problem = problem.given(corrected(problem.terms, problem.first.coefficients))
    return _with_drifts(problem, timeline) if may_drift else problem


def _check_levels(problem: TrendProblem) -> None:
    if not problem.breaks:
        return
    blocks = Blocks.of(problem.tame(problem.x), tuning.BLOCKS)
    steps = [blocks.means((blocks.x >= one.place) * 1.0) for one in problem.breaks]
    columns = np.array([*blocks.means_of(blocks.line), *steps])
    if np.linalg.matrix_rank(columns) < len(columns) or len(columns) >= blocks.filled:
        raise InputError(
            "The breaks leave a level with too few values to measure it: give fewer, or ones further from each other and from the ends."
        )


def _tame_rows(problem: TrendProblem, timeline: Timeline) -> Any:
    return problem.tame(np.arange(timeline.length)[problem.rows])


def _with_terms(
    bare: TrendProblem,
    timeline: Timeline,
    cycles: Sequence[Cycle],
    regressors: Mapping[Any, Floats] | None,
    explained: Floats | float,
) -> TrendProblem:
    if not (cycles or regressors):
        return bare
    rows = _tame_rows(bare, timeline)
    found = fit_cycles(timeline, cycles, rows, bare.tame(bare.y - explained)) if cycles else ()
    problem = bare.given(found)
    if not regressors:
        return problem
    blocks, steps = Blocks.of(bare.tame(bare.x), tuning.BLOCKS), [one.place for one in bare.breaks]
    return problem.given(
        (fit_regressors(regressors, found, steps, blocks, rows, bare.tame(problem.y)), *found)
    )


def _explained(problem: TrendProblem) -> Floats | float:
    """By the steps and the regressors."""
    sizes, term = problem.first.coefficients, problem.regressors
    effects = term.combined(term.columns())[problem.rows] if term else 0.0
    return sum((sizes[step] * (problem.x >= step) for step in problem.first.steps), effects)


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


def _with_drifts(problem: TrendProblem, timeline: Timeline) -> TrendProblem:
    for cycle in [term for term in problem.terms if isinstance(term, CycleTerm)]:
        residuals = problem.tame(problem.y - problem.first.at(problem.x))
        if problem.first.pilot and (drift := fit_drift(cycle, _tame_rows(problem, timeline), residuals)):
            problem = problem.given((*problem.terms, drift))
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
        problem = problem.given(corrected(problem.terms, problem.spline.coefficients))
    is_grid = timeline.is_even and len(problem.x) == timeline.length
    own = KernelProblem(problem, Smoother(smoothing.method, smoothing.kernel), timeline.length, is_grid)
    search = smoothing.chooser.select(own) if smoothing.chooser else None
    width = search.bandwidth if search else smoothing.bandwidth
    return KernelCurve(problem, smoothing.kernel, own, width, smoothing.chooser, search, problem.y)
