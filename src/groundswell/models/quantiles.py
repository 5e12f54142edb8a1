"""A law as a table of quantiles, and the smooth-tailed law of a fit's shocks."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from groundswell.models.shocks.base import ShockLaw
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats

RISKS = ("value_at_risk", "expected_shortfall")
# Shares even in their log odds, from one in a hundred million to its complement.
_SHARES = 1 / (1 + np.exp(-np.linspace(-18.5, 18.5, 297)))
# Past so few residuals, the order statistics give way to a generalised Pareto tail.
_LAST_RANK = 10
_TAIL_SHARE = 0.1
# The shocks have a variance.
_HEAVIEST_TAIL = 0.45
# A law whose shape was fitted counts as so many residuals.
_LAW_COUNT = 3000


class Quantiles(NamedTuple):
    """Both ascend, and the quantile is linear between them in the log odds of the share."""

    shares: Floats
    values: Floats

    @staticmethod
    def of_sample(outcomes: Floats) -> "Quantiles":
        return Quantiles(even_shares(len(outcomes)), np.sort(outcomes))

    def at(self, shares: Floats | float) -> Floats:
        rows = slice(None)
        if not np.ndim(shares):
            after = int(np.searchsorted(self.shares, shares))
            rows = slice(max(after - 1, 0), after + 1)
        return np.interp(_log_odds(shares), _log_odds(self.shares[rows]), self.values[rows])

    def mapped(self, change: Callable[[Floats], Floats]) -> "Quantiles":
        """The law of a rising or a falling function of the value."""
        values = change(self.values)
        if values[0] > values[-1]:
            return Quantiles(1 - self.shares[::-1], values[::-1])
        return Quantiles(self.shares, values)

    def risk(self, p: float) -> tuple[float, float]:
        """The p-quantile of a loss, and its mean over the worst 1 - p of cases."""
        quantile, first = float(self.at(p)), int(np.searchsorted(self.shares, p))
        excess = np.concatenate(([0.0], self.values[first:] - quantile, [self.values[-1] - quantile]))
        widths = np.diff(self.shares[first:], prepend=p, append=1.0)
        return quantile, quantile + float(widths @ (excess[1:] + excess[:-1])) / (2 * (1 - p))


def _log_odds(shares: Floats | float) -> Floats:
    return np.log(shares / (1 - shares))


def shock_quantiles(shocks: Floats, law: ShockLaw, shape: Floats) -> Quantiles:
    """The residuals' own quantiles, averaged with the law's if its shape was fitted.

    They are centred, or they would bring back a drift that the fitted mean has left out.
    """
    ordered, count = np.sort(shocks - shocks.mean()), len(shocks)
    values = np.interp(_SHARES * (count + 1) - 1, np.arange(count), ordered)
    for sign in (1, -1):
        _extend_tail(sign * ordered[::-sign], values[::-sign], sign)
    if len(shape):
        values += _LAW_COUNT / (_LAW_COUNT + count) * (law.quantile(shape, _SHARES) - values)
    return Quantiles(_SHARES, values)


def _extend_tail(falling: Floats, values: Floats, sign: int) -> None:
    """By the moment estimator of Dekkers, Einmahl and de Haan (1989), and no lighter than an exponential."""
    used = math.ceil(_TAIL_SHARE * len(falling))
    rank, threshold = min(_LAST_RANK, used), falling[used]
    if not 0 < threshold < falling[used // 2] < falling[0]:
        # Too few values, or ties: the residuals themselves are the law.
        return
    logs = np.log(falling[:used] / threshold)
    first, second = logs.mean(), np.mean(logs * logs)
    # No tail ends more abruptly than a uniform law's, however alike a few largest values are.
    bounded = 1 - 0.5 / max(1 - first**2 / second, 0.25)
    index = min(first + bounded, _HEAVIEST_TAIL)
    scale = threshold * first * (1 - bounded) * (used / rank) ** index
    ranks = _SHARES[_SHARES * (len(falling) + 1) < rank] * (len(falling) + 1)
    index = max(index, 1e-6)
    values[: len(ranks)] = sign * (falling[rank - 1] + scale * ((rank / ranks) ** index - 1) / index)
