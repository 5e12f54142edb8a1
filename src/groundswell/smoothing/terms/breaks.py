"""Steps in the level: whether the evidence prefers one to a smooth curve, and when it came.

A step is a shock to the spline's first state, so one pass of the smoother scores every edge between blocks
(de Jong and Penzer 1998). The values themselves then date it within the blocks beside that edge.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.kalman import LEVEL
from groundswell.smoothing.spline.posterior import (
    Posterior,
    log_cauchy,
    log_odds_on,
    normalised,
    posterior_of,
)
from groundswell.smoothing.spline.priors import Prior
from groundswell.smoothing.terms.jumps import Jumps, jumps_in
from groundswell.smoothing.terms.whitening import SMALL, TINY, autoregression, whitened
from groundswell.support.compiled import Floats

# A step lies this far before its first value, so that no rounding puts that value on the old level.
_JUST = 1e-12
# An edge with less chance than this is not worth dating.
_NEGLIGIBLE = 1e-6
# The first round of dating fits the step at an edge, and the second at the value that the first found.
_DATING_ROUNDS = 2


class Break(NamedTuple):
    places: Floats
    """The ascending positions from which the level may be the new one."""
    chances: Floats
    doubt: float = 0.0
    """The probability that there is no such step."""

    @classmethod
    def at(cls, position: float) -> "Break":
        return cls(np.array([position - _JUST]), np.ones(1))

    @property
    def place(self) -> float:
        return float(self.places[self.chances.argmax()])

    def interval(self, level: float) -> tuple[float, float]:
        shares = [0.5 - level / 2, 0.5 + level / 2]
        low, high = np.quantile(self.places, shares, weights=self.chances, method="inverted_cdf")
        return min(low, self.place), max(high, self.place)

    def misplacement(self, x: Floats) -> Floats:
        """The chance that the step has come by x, less 1 where it is taken to have."""
        has_come = np.append(0.0, np.cumsum(self.chances))[np.searchsorted(self.places, x, "right")]
        return has_come - (x >= self.place)


Breaks = tuple[Break, ...]


def greatest_doubt(steps: Breaks) -> float:
    """The probability that one of them is not there."""
    return max((step.doubt for step in steps), default=0.0)


class Candidate(NamedTuple):
    step: Break
    log_odds: float
    """On one more step, at any date."""
    evidence_without: float


@dataclass(frozen=True, eq=False)
class StepSearch:
    """Among the values `y`. `refit` gives their quick fit with any steps, and `prior` is the whole one."""

    refit: Callable[[Breaks], SplineFit]
    y: Floats
    prior: Prior
    _fits: dict[tuple[float, ...], SplineFit] = field(default_factory=dict)

    def _fit(self, steps: Breaks) -> SplineFit:
        key = tuple(one.place for one in steps)
        if key not in self._fits:
            self._fits[key] = self.refit(steps)
        return self._fits[key]

    def likeliest(self, walk_evidence: Callable[[], float]) -> Breaks:
        """Steps are added while a quick scan favours one more. The whole prior then says how many to keep."""
        candidates: list[Candidate] = []
        steps: Breaks = ()
        while len(steps) < tuning.MOST_STEPS and (candidate := self.one_more(steps)):
            candidates.append(candidate)
            steps += (candidate.step,)
        if not candidates:
            return ()
        # A walk's large moves are no steps.
        none = np.logaddexp(0, walk_evidence() - candidates[0].evidence_without)
        chances = normalised(np.append(none, np.cumsum([one.log_odds for one in candidates])))
        kept = self._dated_together(steps[: chances.argmax()])
        doubts = np.cumsum(chances).tolist()
        found = (step._replace(doubt=doubt) for step, doubt in zip(kept, doubts, strict=False))
        return tuple(sorted(found, key=lambda step: step.place))

    def one_more(self, steps: Breaks, least_log_odds: float = 0.0) -> Candidate | None:
        """The better of the blocks' best step and one at the sharpest jump, if the scan gives those odds."""
        fit = self._fit(steps)
        if fit.pilot is None:
            return None
        (edges, is_up), blocks = scan_edges(fit.pilot), fit.blocks
        is_open = np.isfinite(edges)
        if not is_open.any():
            return None
        dates, jumps = blocks.sizes[is_open].sum(), jumps_in(blocks, self.y, fit.steps)
        rivals = []
        if np.logaddexp.reduce(edges) >= least_log_odds:
            # A step the other way is another step, and no doubt about the date of this one.
            rivals.append(self._dated(steps, np.where(is_up == is_up[edges.argmax()], edges, -np.inf)))
        # Values at one time share a level.
        if jumps and blocks.x[jumps.sharpest] > blocks.x[jumps.sharpest - 1]:
            step = Break.at(blocks.x[jumps.sharpest])
            nearest = max(round((step.place - blocks.origin) / blocks.width) - 1, 0)
            if edges[nearest] + np.log(is_open.sum() / dates) + jumps.most_evidence >= least_log_odds:
                rivals.append(step)
        if not rivals:
            return None
        without = posterior_of(blocks, fit.pilot.components, self.prior)
        # The odds at one date, times its prior chance over its posterior one, are those at any (Chib 1995).
        odds = [
            log_odds_on(without, [blocks.step(step.place)], tuning.STEP_SIZE, tuning.STEP_ODDS)
            - np.log(dates * step.chances.max())
            + (self._evidence_of_change(jumps, step, steps) if jumps else 0.0)
            for step in rivals
        ]
        return Candidate(rivals[np.argmax(odds)], max(odds), without.evidence)

    def _evidence_of_change(self, jumps: Jumps, step: Break, others: Breaks) -> float:
        fit = self._fit((*others, step))
        assert fit.pilot is not None
        sizes, variances = fit.pilot.coefficient_laws(fit.keys.index(step.place))
        row = int(np.searchsorted(fit.blocks.x, step.place))
        evidence = jumps.evidence(row, fit.pilot.weights, fit.unit * sizes, fit.unit**2 * variances)
        # A date that was picked among several for its change cannot count that change in its favour.
        return evidence if len(step.places) == 1 else min(evidence, 0.0)

    def _dated_together(self, steps: Breaks) -> Breaks:
        """Each again, since a date that was found before the other steps were is blurred by them."""
        for place in range(len(steps) - 1):
            others = steps[:place] + steps[place + 1 :]
            again = self.one_more(others)
            if again:
                steps = (*others[:place], again.step, *others[place:])
        return steps

    def _dated(self, others: Breaks, edges: Floats) -> Break:
        """Each edge's chance is shared among the values of the two blocks beside it, by their likelihood."""
        blocks = self._fit(others).blocks
        x, edge_chances = blocks.x, normalised(edges)[blocks.sizes > 0]
        starts = np.append(0, np.cumsum(blocks.sizes[blocks.sizes > 0]))
        step = Break.at(x[starts[1 + edge_chances.argmax()]])
        for _ in range(_DATING_ROUNDS):
            likelihoods = date_likelihoods(self._fit((*others, step)), self.y, step.place)
            chances = np.zeros(len(x))
            for edge in np.flatnonzero(edge_chances > _NEGLIGIBLE):
                beside = slice(starts[edge] + 1, starts[edge + 2])
                chances[beside] += edge_chances[edge] * normalised(likelihoods[beside])
            step = Break(x[chances > 0] - _JUST, chances[chances > 0] / chances.sum())
        return step


def scan_edges(pilot: Posterior) -> tuple[Floats, NDArray[np.bool_]]:
    """The log of the odds on a step after each block, and whether it would be up.

    Each noise has its line, and its best curve.
    """
    is_open, freedom = _open_edges(pilot), pilot.components.freedom
    edges, is_up = np.full(len(is_open), -np.inf), np.zeros(len(is_open), bool)
    if not is_open.any() or freedom < 2 * tuning.SHORTEST_LEVEL:
        return edges, is_up
    count = len(pilot.noise_weights)
    lines, *curves = (pilot.likelihoods + pilot.prior.log_shares - pilot.evidence).reshape(-1, count)
    pairs = np.append(np.arange(count), np.arange(count) + count * (1 + np.argmax(curves, axis=0)))
    score, information, fit = pilot.components.under(pilot.prior.models[:, pairs]).scores(LEVEL)
    joint = step_evidence(score[is_open], information[is_open], fit.variance, freedom)
    joint += np.append(lines, np.logaddexp.reduce(curves)) + np.log(tuning.STEP_ODDS).repeat(count)
    odds = np.exp(joint - joint.max())
    edges[is_open] = joint.max() + np.log(odds.sum(axis=1) / is_open.sum() + TINY**2)
    is_up[is_open] = (odds * np.sign(score[is_open])).sum(axis=1) > 0
    return edges, is_up


def step_evidence(score: Floats, information: Floats, noise_variance: Floats, freedom: int) -> Floats:
    """The log Bayes factor for one more column, from its score and information at scale 1."""
    size, variance = score / (information + SMALL), noise_variance / (information + SMALL)
    unexplained = np.maximum(1 - size**2 / (variance * freedom), SMALL)
    under_flat_prior = (np.log(variance * freedom) - (freedom - 1) * np.log(unexplained)) / 2
    return under_flat_prior + log_cauchy(size, variance, tuning.STEP_SIZE, freedom)


def _open_edges(pilot: Posterior) -> NDArray[np.bool_]:
    """Whether a step after each block would leave every level long enough."""
    is_filled = pilot.blocks.sizes > 0
    passed = np.cumsum(is_filled)
    after_steps = pilot.lifts[..., 0] @ is_filled
    taken = [0, passed[-1], *(passed[-1] - after_steps)]
    return is_filled & (np.abs(np.subtract.outer(passed, taken)).min(axis=1) >= tuning.SHORTEST_LEVEL)


def date_likelihoods(fit: SplineFit, y: Floats, place: float) -> Floats:
    """The log likelihood of moving the fit's step at `place` to each value, under autoregressive errors."""
    x = fit.blocks.x
    residuals, size = (y - fit.at(x)) / fit.unit, fit.coefficients[place] / fit.unit
    taps = autoregression(residuals[None])
    variance = np.mean(whitened(residuals, taps) ** 2) + TINY
    with_step = whitened(residuals + size * (x >= place), taps)
    overlaps = np.cumsum(np.convolve(with_step, taps)[::-1])[::-1]
    likelihoods = size * (overlaps + size / 2 * taps.sum() ** 2 * np.arange(len(x))) / variance
    # Values at one time share a level.
    likelihoods[1:][x[1:] == x[:-1]] = -np.inf
    return likelihoods
