"""Steps in the level: whether the evidence prefers one to a smooth curve, and when it came.

A step is a shock to the spline's first state, so one pass of the smoother scores every edge between blocks
(de Jong and Penzer 1998). The values themselves then date it within the blocks beside that edge.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.fitting import SplineFit
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.posterior import Posterior, normalised, posterior_of
from groundswell.smoothing.spline.priors import Prior
from groundswell.smoothing.terms.whitening import TINY, autoregression, whitened
from groundswell.support.compiled import Floats

# A step lies this far before its first value, so that no rounding puts that value on the old level.
_JUST = 1e-12


class Break(NamedTuple):
    places: Floats
    """The ascending positions from which the level may be the new one."""
    chances: Floats
    probability: float = 1.0
    """That there is a step at all."""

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

    def doubt(self, x: Floats) -> Floats:
        """The chance that the step has come by x, less 1 where it is taken to have."""
        return np.append(0.0, np.cumsum(self.chances))[np.searchsorted(self.places, x, "right")] - (
            x >= self.place
        )


Refit = Callable[[list[Break]], SplineFit]


def find_breaks(refit: Refit, y: Floats, prior: Prior, walk_evidence: float) -> list[Break]:
    """Steps are added while a quick scan favours one more. The whole prior then says how many to keep."""
    from scipy.special import expit

    found: list[Break] = []
    totals, fit = [0.0], refit([])
    while fit.pilot and len(found) < tuning.MOST_STEPS:
        edges = _scan(fit.pilot)
        if np.logaddexp.reduce(edges) < 0:
            break
        before = posterior_of(fit.blocks, fit.pilot.components, prior)
        if not found:
            totals = [before.evidence]
        found.append(_dated(refit, found, y, edges))
        gain = _gain(before, found[-1].place) - math.log(np.isfinite(edges).sum() * normalised(edges).max())
        totals.append(totals[-1] + gain)
        fit = refit(found)
    # A walk's large moves are no steps.
    totals[0] = np.logaddexp(totals[0], walk_evidence) if found else 0.0
    found = found[: np.argmax(totals)]
    for place in range(len(found) - 1):
        rest = found[:place] + found[place + 1 :]
        if pilot := refit(rest).pilot:
            found[place] = _dated(refit, rest, y, _scan(pilot))
    odds = [totals[len(found)] - np.logaddexp.reduce(totals[: place + 1]) for place in range(len(found))]
    found = [one._replace(probability=float(expit(own))) for one, own in zip(found, odds, strict=True)]
    return sorted(found, key=lambda one: one.place)


def _log_odds(size: Floats, variance: Floats, freedom: int) -> Floats:
    """From the evidence under a flat prior on a step's size, to the odds on it. `freedom` is without it."""
    constant = math.lgamma((freedom - 1) / 2) - math.lgamma(freedom / 2) - math.log(math.pi) / 2
    square = tuning.STEP_SIZE**2 + variance
    return np.log(tuning.STEP_ODDS * np.sqrt(square) / (square + size**2)) + constant


def _scan(pilot: Posterior) -> Floats:
    """The log of the odds on a step after each block, against none, for even stiffnesses."""
    sizes, least = pilot.blocks.sizes, tuning.SHORTEST_LEVEL
    passed = np.cumsum(sizes > 0)
    taken = [0, passed[-1], *(passed[-1] - pilot.lifts[..., 0] @ (sizes > 0))]
    is_open = (sizes > 0) & (np.abs(np.subtract.outer(passed, taken)).min(axis=1) >= least)
    edges, own = np.full(len(sizes), -np.inf), pilot.components
    if not is_open.any() or own.freedom < 2 * least:
        return edges
    score, information, fit = Gaussians(own.design, own.data, pilot.prior.models, known=own.known).scores(0)
    score, information, squares = score[is_open], information[is_open] + TINY**0.5, fit.variance * own.freedom
    left = np.maximum(1 - score**2 / (information * squares), TINY**0.5)
    gains = -0.5 * (np.log(information / squares) + (own.freedom - 1) * np.log(left))
    gains += _log_odds(score / information, fit.variance / information, own.freedom)
    joint = gains + (fit.evidence + pilot.prior.log_shares - pilot.evidence)
    top = joint.max()
    edges[is_open] = top + np.log(np.exp(joint - top).sum(axis=1) / is_open.sum() + 1e-300)
    return edges


def _gain(before: Posterior, place: float) -> float:
    """The log of the odds on a step there, under the whole prior."""
    blocks, own = before.blocks, before.components
    data = np.insert(own.data, 2, blocks.means((blocks.x >= place) * 1.0), axis=1)
    after = posterior_of(
        blocks, replace(own, data=data, known=np.insert(own.known, 2, 0.0, axis=1)), before.prior
    )
    fit = after.components.regression
    odds = _log_odds(fit.coefficients[2], fit.covariance[2, 2] * fit.variance, own.freedom) @ after.weights
    return after.evidence - before.evidence + float(odds)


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
