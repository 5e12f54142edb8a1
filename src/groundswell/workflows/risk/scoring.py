"""Tests and losses of risk forecasts. A loss is positive, and a test gives a statistic and a p-value."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, chdtrc, ndtr, xlogy

from groundswell.support.compiled import Floats

BASEL_DAYS = 250
_ZONES = {"green": 0.95, "yellow": 0.9999, "red": math.inf}
_FEWEST_BREACHES = 3


def _deviance(counts: NDArray[np.intp], expected: Floats) -> float:
    return max(2 * float(np.sum(xlogy(counts, counts) - xlogy(counts, expected))), 0.0)


def kupiec(breaches: NDArray[np.bool_], p: float) -> tuple[float, float]:
    """Kupiec's (1995) likelihood ratio for the share of breaches."""
    statistic = _deviance(np.bincount(breaches, minlength=2), len(breaches) * np.array([p, 1 - p]))
    return statistic, float(chdtrc(1, statistic))


def christoffersen(breaches: NDArray[np.bool_], p: float) -> tuple[float, float]:
    """Christoffersen's (1998) conditional coverage: Kupiec's ratio, plus one for breaches in a row."""
    pairs = np.bincount(2 * breaches[:-1] + breaches[1:], minlength=4).reshape(2, 2)
    independent = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / max(pairs.sum(), 1)
    statistic = kupiec(breaches, p)[0] + _deviance(pairs, independent)
    return statistic, float(chdtrc(2, statistic))


def shortfall_test(losses: Floats, risk: Floats, shortfall: Floats) -> tuple[float, float]:
    """Whether breaches pass the shortfall on average, after McNeil and Frey (2000). It is one-sided.

    They are few and skewed, so the t ratio goes through Hall's (1992) transformation.
    """
    excess = (losses / shortfall - 1)[losses > risk]
    if len(excess) < _FEWEST_BREACHES or not excess.std() > 0:
        return math.nan, math.nan
    ratio = excess.mean() / excess.std(ddof=1)
    skew = np.mean((excess - excess.mean()) ** 3) / excess.std() ** 3
    adjusted = ratio + skew * ratio**2 / 3 + skew**2 * ratio**3 / 27 + skew / (6 * len(excess))
    statistic = float(math.sqrt(len(excess)) * adjusted)
    return statistic, float(ndtr(-statistic))


def traffic_light(breaches: NDArray[np.bool_], p: float) -> str:
    """The Basel Committee's (1996) zone, by the binomial chance of no more breaches in the latest year."""
    latest = breaches[-BASEL_DAYS:]
    chance = bdtr(latest.sum(), len(latest), 1 - p) if latest.any() else 0.0
    return next(zone for zone, limit in _ZONES.items() if chance < limit)


def daily_losses(losses: Floats, risk: Floats, shortfall: Floats, p: float) -> dict[str, Floats]:
    """The quantile loss, and FZ0 of Patton, Ziegel and Chen (2019), which needs a positive shortfall."""
    excess, shortfall = losses - risk, np.where(shortfall > 0, shortfall, np.nan)
    joint = (np.maximum(excess, 0) / (1 - p) + risk) / shortfall + np.log(shortfall) - 1
    return {"quantile": excess * (p - (excess < 0)), "fz0": joint}


def diebold_mariano(differences: Floats) -> tuple[float, float]:
    """Whether two forecasts' losses differ on average, with Newey and West's variance. It is two-sided."""
    count, centred = len(differences), differences - differences.mean()
    lags = round(count ** (1 / 3))
    # The variance of moving sums has Bartlett's weights.
    variance = np.sum(np.convolve(centred, np.ones(lags + 1)) ** 2) / (count * (lags + 1))
    statistic = float(differences.mean() / math.sqrt(variance / count)) if variance > 0 else math.nan
    return statistic, float(2 * ndtr(-abs(statistic)))
