"""What an asset or a portfolio may do over the coming steps, and each asset's part in the worst of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import at_last_value, future_paths, next_law, next_moments, path_count
from groundswell.models.quantiles import RISKS, Quantiles
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.workflows.risk import levels
from groundswell.workflows.risk.holdings import FEWEST_CHANGES, Holdings

# About four years of days: enough to hold a crisis, and recent enough for today's correlations.
_JOINT_ROWS = 1000


class Outcomes(NamedTuple):
    laws: dict[int, Quantiles]
    """Of the cumulative change, at each horizon."""
    gains: Floats | None = None
    """For a portfolio at the first horizon: a row for each asset, and a column for each path."""


def joint_ranks(fits: Sequence[FittedModel]) -> Floats:
    """The ranks, from 0, of the latest shocks that all the assets have: a row for each asset."""
    shared = min(fitted.sample for fitted in fits)
    shocks = np.array([fitted.standardized[fitted.sample - shared : fitted.sample] for fitted in fits])
    shocks = shocks[:, ~np.isnan(shocks).any(axis=0)][:, -_JOINT_ROWS:]
    if shocks.shape[1] < FEWEST_CHANGES // 2:
        raise InputError(f"The assets all moved on only {shocks.shape[1]} dates: leave out the stale ones.")
    return shocks.argsort(axis=1).argsort(axis=1).astype(np.float64)


def joint_shocks(fits: Sequence[FittedModel], ranks: Floats, draws: Floats) -> Iterator[Floats]:
    """Each asset's shocks. A uniform draw picks a date, and a place between its rank and the next."""
    within, dates = np.modf(draws * ranks.shape[1])
    for fitted, own in zip(fits, ranks, strict=True):
        yield fitted.shock_quantiles.at((own[dates.astype(np.intp)] + within).clip(1e-6) / ranks.shape[1])


def outcomes_of(
    holdings: Holdings, fits: Sequence[FittedModel], horizons: Sequence[int], rng: np.random.Generator
) -> Outcomes:
    latest, longest = [at_last_value(fitted) for fitted in fits], max(horizons)
    if holdings.weights is None:
        return Outcomes(_laws_of_one(latest[0], holdings.rhythms[0].ahead(longest), horizons, rng))
    draws = rng.random((paths := path_count(longest), longest))
    # Evenly spread, the first step has next to no error of simulation.
    draws[:, 0] = even_shares(paths)
    whole, first = np.zeros((paths, len(horizons))), []
    shocks = joint_shocks(fits, joint_ranks(fits), draws)
    for fitted, rhythm, weight, own in zip(latest, holdings.rhythms, holdings.weights, shocks, strict=True):
        changes = rhythm.ahead(longest) * fitted.simulate(own, onward=True)
        totals = changes.cumsum(axis=1)[:, np.subtract(horizons, 1)]
        whole += (gains := weight * holdings.fraction(totals))
        first.append(gains[:, 0].copy())
    laws = {
        h: Quantiles.of_sample(holdings.change(gains)) for h, gains in zip(horizons, whole.T, strict=True)
    }
    return Outcomes(laws, np.array(first))


def _laws_of_one(
    fitted: FittedModel, factors: Floats, horizons: Sequence[int], rng: np.random.Generator
) -> dict[int, Quantiles]:
    """`factors` scale the coming steps. The first step needs no simulation."""
    laws = {1: next_law(fitted).mapped(lambda change: factors[0] * change)} if 1 in horizons else {}
    if len(factors) > 1:
        totals = (factors * future_paths(fitted, len(factors), rng)[1]).cumsum(axis=1)
        laws |= {steps: Quantiles.of_sample(totals[:, steps - 1]) for steps in horizons if steps > 1}
    return laws


def figures(
    holdings: Holdings,
    fits: Sequence[FittedModel],
    law: Quantiles,
    steps: int,
    risk: str,
    p: float,
    sign: float,
) -> dict[str, float]:
    """A risk and its 95% interval in the units of the changes, and the risk as a percentage of a position."""
    which, losses = RISKS.index(risk), law.mapped(lambda change: sign * change)
    # A portfolio's figure is taken to be as uncertain as its assets' are on average.
    factors = [levels.error_factor(at_last_value(fitted), risk, p, sign, steps) for fitted in fits]
    value, factor = losses.risk(p)[which], float(np.average(factors, weights=_exposures(holdings, fits)))
    low, high = levels.interval(value, float(losses.at(0.5)), factor)
    share = law.mapped(lambda change: sign * holdings.fraction(change)).risk(p)[which]
    return {risk: value, f"{risk}_low": low, f"{risk}_high": high, f"{risk}_percent": 100 * share}


def _exposures(holdings: Holdings, fits: Sequence[FittedModel]) -> Floats:
    usual = np.array([np.median(fitted.scale) for fitted in fits])
    return usual if holdings.weights is None else np.abs(holdings.weights) * usual


def relative_volatility(holdings: Holdings, fits: Sequence[FittedModel]) -> Floats:
    """Over the record's median, averaged over the assets. Each row has what it foretells of the next."""
    ratios = []
    for fitted in fits:
        latest = at_last_value(fitted)
        coming = np.full(1 + len(fitted.data) - len(latest.data), next_moments(latest)[1])
        ratios.append(np.concatenate((latest.scale[1:], coming)) / np.median(latest.scale))
    return np.average(ratios, axis=0, weights=_exposures(holdings, fits))


def contribution_shares(gains: Floats, risk: str, p: float, sign: float) -> Floats:
    """Euler's: each asset's mean loss on the paths about the value at risk, or on those beyond it."""
    order, beyond = np.argsort(-sign * gains.sum(axis=0)), round(gains.shape[1] * (1 - p))
    paths = order[:beyond] if risk == "expected_shortfall" else order[beyond // 2 : beyond + beyond // 2]
    losses = gains[:, paths].sum(axis=1)
    return losses / losses.sum()
