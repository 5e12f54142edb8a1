"""Steps in the level: whether the evidence prefers one to a smooth curve, and when it came.

A step is a shock to the spline's first state, so one pass of the smoother scores every edge between blocks
(de Jong and Penzer 1998). The values themselves then date it within the blocks beside that edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.posterior import (
    Posterior,
    log_cauchy,
    log_odds_on,
    normalised,
    posterior_of,
)
from groundswell.smoothing.spline.priors import Prior
from groundswell.smoothing.terms.whitening import TINY, autoregression, whitened
from groundswell.support.compiled import Floats

# A step lies this far before its first value, so that no rounding puts that value on the old level.
_JUST = 1e-12


class Break(NamedTuple):
    places: Floats
    """The ascending positions from which the level may be the new one."""
    chances: Floats
    doubted: float = 0.0
    """The probability that there is no such step."""

    @classmethod
    def at(cls, position: float) -> "Break":
        return cls(np.array([position - _JUST]), np.ones(1))

    @property
    def place(self) -> float:
        return float(self.places[self.chances.argmax()])

    def interval(self, level: float) -> tuple[float, float]:
        low, high = np.quantile(
            self.places, [0.5 - level / 2, 0.5 + level / 2], weights=self.chances, method="inverted_cdf"
        )
        return min(low, self.place), max(high, self.place)

    def misplacement(self, x: Floats) -> Floats:
        """The chance that the step has come by x, less 1 where it is taken to have."""
        return np.append(0.0, np.cumsum(self.chances))[np.searchsorted(self.places, x, "right")] - (
            x >= self.place
        )


Refit = Callable[[list[Break]], SplineFit]


def find_breaks(refit: Refit, y: Floats, prior: Prior, walk_evidence: float) -> list[Break]:
    """Steps are added while a quick scan favours one more. The whole prior then says how many to keep."""
    found: list[Break] = []
    gains, steady = [0.0], 0.0
    while len(found) < tuning.MOST_STEPS and (pilot := refit(found).pilot):
        edges, blocks = _scan(pilot), pilot.blocks
        if np.logaddexp.reduce(edges) < 0:
            break
        before = posterior_of(blocks, pilot.components, prior)
        # A walk's large moves are no steps.
        steady = steady if found else np.logaddexp(0, walk_evidence - before.evidence)
        found.append(_dated(refit, found, y, edges))
        odds = log_odds_on(before, [blocks.step(found[-1].place)], tuning.STEP_SIZE, tuning.STEP_ODDS)
        # The odds at one date, times its prior chance over its posterior one, are those at any (Chib 1995).
        gains.append(odds - np.log(blocks.sizes[np.isfinite(edges)].sum() * found[-1].chances.max()))
    chances = normalised(np.append(steady, np.cumsum(gains)[1:]))
    found = found[: chances.argmax()]
    for place in range(len(found)):
        rest = found[:place] + found[place + 1 :]
        if rest and (pilot := refit(rest).pilot):
            found[place] = _dated(refit, rest, y, _scan(pilot))
        found[place] = found[place]._replace(doubted=float(chances[: place + 1].sum()))
    return sorted(found, key=lambda one: one.place)


def _scan(pilot: Posterior) -> Floats:
    """The log of the odds on a step after each block. Each noise has its line, and its best curve."""
    is_filled, own, count = pilot.blocks.sizes > 0, pilot.components, len(pilot.noise_weights)
    passed = np.cumsum(is_filled)
    taken = [0, passed[-1], *(passed[-1] - pilot.lifts[..., 0] @ is_filled)]
    is_open = is_filled & (np.abs(np.subtract.outer(passed, taken)).min(axis=1) >= tuning.SHORTEST_LEVEL)
    edges = np.full(len(passed), -np.inf)
    if not is_open.any() or own.freedom < 2 * tuning.SHORTEST_LEVEL:
        return edges
    lines, *curves = (pilot.likelihoods + pilot.prior.log_shares - pilot.evidence).reshape(-1, count)
    pairs = np.append(np.arange(count), np.arange(count) + count * (1 + np.argmax(curves, axis=0)))
    score, information, fit = Gaussians(
        own.design, own.data, pilot.prior.models[:, pairs], known=own.known
    ).scores(0)
    variance = fit.variance / (information[is_open] + TINY**0.5)
    size = score[is_open] * variance / fit.variance
    left = np.maximum(1 - size**2 / (variance * own.freedom), TINY**0.5)
    joint = 0.5 * (np.log(variance * own.freedom) - (own.freedom - 1) * np.log(left))
    joint += log_cauchy(size, variance, tuning.STEP_SIZE, own.freedom)
    joint += np.append(lines, np.logaddexp.reduce(curves)) + np.log(tuning.STEP_ODDS).repeat(count)
    edges[is_open] = joint.max() + np.log(np.exp(joint - joint.max()).sum(axis=1) / is_open.sum() + TINY**2)
    return edges


def _dated(refit: Refit, others: list[Break], y: Floats, edges: Floats) -> Break:
    """Each edge's chance is shared among the values of the two blocks beside it, by their likelihood."""
    blocks = refit(others).blocks
    x, ends = blocks.x, np.unique(np.append(0, np.cumsum(blocks.sizes)))
    best = Break.at(x[ends[1:][edges[blocks.sizes > 0].argmax()]])
    for _ in range(2):
        fit = refit([*others, best])
        residuals, size = (y - fit.at(x)) / fit.unit, fit.coefficients[best.place] / fit.unit
        taps = autoregression(residuals[None])
        variance = np.mean(whitened(residuals, taps) ** 2) + TINY
        white = whitened(residuals + size * (x >= best.place), taps)
        overlaps = np.cumsum(np.convolve(white, taps)[::-1])[::-1]
        likelihood = size * (overlaps + size / 2 * taps.sum() ** 2 * np.arange(len(x))) / variance
        # Values at one time share a level.
        likelihood[1:][x[1:] == x[:-1]] = -np.inf
        chances = np.zeros(len(x))
        for chance, start, stop in zip(normalised(edges)[blocks.sizes > 0], ends, ends[2:], strict=False):
            if chance > 1e-6:
                chances[start + 1 : stop] += chance * normalised(likelihood[start + 1 : stop])
        best = Break(x[chances > 0] - _JUST, chances[chances > 0] / chances.sum())
    return best
