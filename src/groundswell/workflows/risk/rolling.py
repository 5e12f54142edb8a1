"""One-step risk through a record, each figure from earlier values alone."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from groundswell.data import markets
from groundswell.data.alignment import lined_up
from groundswell.data.observations import Observations, observe
from groundswell.data.timeline import Timeline
from groundswell.models.fitted import FittedModel
from groundswell.models.parameters import Specification
from groundswell.models.quantiles import RISKS, Quantiles
from groundswell.models.search.choice import choose_model
from groundswell.models.search.estimation import fit_model
from groundswell.support.arrays import even_shares
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.parallel import Progress
from groundswell.workflows.returns import Rhythm, is_intraday
from groundswell.workflows.risk.holdings import Holdings
from groundswell.workflows.risk.outcomes import joint_ranks, joint_shocks

_DRAWS_PER_DATE = 5
# Until this share of the window is new, a fit climbs from the last one and no model is chosen again.
_RENEWED = 0.1
# A window of bars holds few openings, so their rhythm is learnt from this much of the past if that is longer.
_RHYTHM_MEMORY = np.timedelta64(365, "D")


class _Run(NamedTuple):
    """A fit to one window, run on through the later rows."""

    fitted: FittedModel
    means: Floats
    scales: Floats
    """Both are of the later rows, with any time of day put back."""


def rolling_risk(
    holdings: Holdings,
    model: Specification | None,
    starts: range,
    window: int,
    p: float,
    sign: float,
    on_progress: Progress | None = None,
) -> Floats:
    """Each row's value at risk and shortfall, NaN before the first start. Each start has a new fit."""

    def search(x: Floats) -> FittedModel:
        return choose_model(x, like_returns=True).best if model is None else fit_model(x, model)

    blocks, runs = [np.full((2, starts.start), np.nan)], list[_Run]()
    for done, start in enumerate(starts):
        rows = slice(start - window, start + starts.step)
        if done % math.ceil(_RENEWED * window / starts.step) == 0:
            rhythms = [_rhythm_before(asset, start, window) for asset in holdings.changes]
            estimators: list[Callable[[Floats], FittedModel]] = [search] * len(rhythms)
        else:
            estimators = [run.fitted.refit for run in runs]
        each = zip(holdings.changes, rhythms, estimators, strict=True)
        runs = [_fit_and_run_on(asset, rhythm, rows, window, estimate) for asset, rhythm, estimate in each]
        blocks.append(_risk_after_sample(holdings, runs, p, sign))
        if on_progress:
            on_progress(done + 1, len(starts))
    return np.concatenate(blocks, axis=1)


def given_risk(changes: Observations, forecasts: Any) -> Floats:
    """A caller's own, laid out likewise. They line up by time, or without times by their last rows."""
    is_table = hasattr(forecasts, "columns") or isinstance(forecasts, dict)
    names = list(getattr(forecasts, "columns", forecasts)) if is_table else [RISKS[0]]
    if RISKS[0] not in names:
        raise InputError(
            f"forecasts needs a column 'value_at_risk', and has {', '.join(map(repr, names[:8]))}."
        )
    risks = np.full((2, len(changes.values)), np.nan)
    for row, name in zip(risks, filter(names.__contains__, RISKS), strict=False):
        given = observe(forecasts[name] if is_table else forecasts)
        if np.nanmedian(given.values) <= 0:
            raise InputError(
                f"The {name} in forecasts is mostly negative, and a loss is positive: negate it."
            )
        is_kept = ~markets.repeated_rows(given)
        # Prices have one row more than their returns.
        is_kept[0] = len(is_kept) != len(row) + 1 or not (given.time is None or changes.time is None)
        try:
            row[:] = lined_up(changes, given.where(is_kept))
        except InputError as error:
            raise InputError(f"forecasts cannot be used. {error}") from None
    return risks


def _rhythm_before(asset: Observations, start: int, window: int) -> Rhythm | None:
    if not is_intraday(asset.timeline):
        return None
    clock = asset.timeline.time
    first = min(start - window, clock.searchsorted(clock[start - 1] - _RHYTHM_MEMORY))
    past = asset.values[first:start]
    past = np.where(markets.stale_rows(past, len(past)), np.nan, past)
    if not (np.abs(past) > 0).any():
        return None
    rhythm = Rhythm.of(Timeline(clock[first:start], len(past)), past)
    return rhythm if rhythm.profile.parts else None


def _fit_and_run_on(
    asset: Observations,
    rhythm: Rhythm | None,
    rows: slice,
    window: int,
    estimate: Callable[[Floats], FittedModel],
) -> _Run:
    """A window in which the price hardly moved reaches further back."""
    values, first, start = asset.values, rows.start, rows.start + window
    while first and np.count_nonzero(values[first:start]) < window / 4:
        first = max(first - window, 0)
    x = values[first : rows.stop]
    x = np.where(markets.stale_rows(x, start - first), np.nan, x)
    if np.nanmin(x[: start - first]) == np.nanmax(x[: start - first]):
        raise InputError(f"Nothing moves in the first {start:,} rows: start later, or use a longer window.")
    factors = rhythm.at(asset.timeline.time[first : rows.stop]) if rhythm else np.ones(len(x))
    past, later = np.split(x / factors, [start - first])
    fitted = estimate(past).extended(later)
    return _Run(fitted, (factors * fitted.mean)[len(past) :], (factors * fitted.scale)[len(past) :])


def _risk_after_sample(holdings: Holdings, runs: Sequence[_Run], p: float, sign: float) -> Floats:
    fits = [run.fitted for run in runs]
    means, scales = np.array([run.means for run in runs]), np.array([run.scales for run in runs])
    if holdings.weights is None:
        of_shocks = fits[0].shock_quantiles.mapped(lambda shocks: sign * shocks).risk(p)
        return sign * means + np.outer(of_shocks, scales[0])
    ranks = joint_ranks(fits)
    count = max(_DRAWS_PER_DATE * ranks.shape[1], round(10 / (1 - p)))
    shocks = np.array([*joint_shocks(fits, ranks, even_shares(count))]).T
    gains = (holdings.fraction(mean + scale * shocks) for mean, scale in zip(means.T, scales.T, strict=True))
    return np.transpose(
        [Quantiles.of_sample(sign * holdings.change(one @ holdings.weights)).risk(p) for one in gains]
    )
