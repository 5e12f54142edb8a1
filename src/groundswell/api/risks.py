"""`risk` and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.backtests import Backtest, recent_backtest
from groundswell.api.fits import Fit, Model, fit
from groundswell.api.results import DEFAULT_SEED, Reported, Seed, Summary, files_behind
from groundswell.data.times import plain_time
from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import MAX_HORIZON
from groundswell.models.quantiles import RISKS
from groundswell.presentation import risk_wording as wording
from groundswell.support.errors import InputError, check_count, check_positive
from groundswell.support.lazy import cached_property
from groundswell.workflows.risk import levels, outcomes
from groundswell.workflows.risk.holdings import Holdings, holdings_of
from groundswell.workflows.transforms import stale_remark

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.presentation.report.page import Contents


@dataclass(frozen=True, eq=False, repr=False)
class Risk(Reported):
    """The losses that the coming steps may bring, given everything up to `as_of`."""

    _holdings: Holdings
    fits: Mapping[Any, Fit]
    """The model of each asset's returns, by its name."""
    _outcomes: outcomes.Outcomes
    _levels: Sequence[tuple[float, float]]
    """Of the value at risk and the shortfall, in pairs."""
    tail: str
    position: float | None
    _model: Model

    @property
    def kind(self) -> str:
        """What the data were taken for: "prices", "returns", "percent" or "amounts"."""
        return self._holdings.kind

    @property
    def as_of(self) -> Any:
        """The time of the last value used, or None if there are no times."""
        time = self._holdings.changes[0].time
        return None if time is None else time[-1]

    @property
    def volatility_ratio(self) -> float:
        """The next step's volatility over its usual level, the record's median."""
        return float(outcomes.relative_volatility(self._holdings, self._cores)[-1])

    @cached_property
    def backtest(self) -> Backtest | None:
        """Of the same model over the last 1,000 steps at most. It is None under 500 returns."""
        return recent_backtest(self._holdings.while_moving(), self._model, self._levels[0][0], self.tail)

    @property
    def contributions(self) -> "pd.DataFrame":
        """Each asset's part of the table's first row. A column adds up to the portfolio's figure."""
        import pandas as pd

        weights, gains, first = self._holdings.weights, self._outcomes.gains, self._rows[0]
        table = pd.DataFrame(
            {"weight": 1.0 if weights is None else weights}, pd.Index(self.fits, name="asset")
        )
        for risk, p in zip(RISKS, self._levels[0], strict=True):
            shares = 1.0 if gains is None else outcomes.contribution_shares(gains, risk, p, self._sign)
            for column in filter(first.__contains__, (risk, f"{risk}_percent", f"{risk}_money")):
                table[column] = shares * first[column]
        return table

    @property
    def _cores(self) -> list[FittedModel]:
        return [one._core for one in self.fits.values()]

    @property
    def _sign(self) -> float:
        return levels.sign_of(self.tail)

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows = []
        for horizon, law in self._outcomes.laws.items():
            for pair in self._levels:
                rows.append(row := {"horizon": horizon, "level": pair[0], "es_level": pair[1]})
                for risk, p in zip(RISKS, pair, strict=True):
                    row |= outcomes.figures(self._holdings, self._cores, law, horizon, risk, p, self._sign)
                    if self.position:
                        row[f"{risk}_money"] = self.position * row[f"{risk}_percent"] / 100
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """A row for each horizon, and for each level if there are several. A loss is positive."""
        import pandas as pd

        return pd.DataFrame(self._rows).set_index(
            ["horizon", "level"] if len(self._levels) > 1 else "horizon"
        )

    def to_dict(self) -> dict[str, Any]:
        is_portfolio = self._holdings.weights is not None
        return {
            "name": "portfolio" if is_portfolio else self._holdings.names[0],
            "files": [path.name for path in dict.fromkeys(self._inputs)],
            "kind": self.kind,
            "as_of": plain_time(self.as_of),
            "tail": self.tail,
            "position": self.position,
            "risk": [dict(row) for row in self._rows],
            "volatility_ratio": self.volatility_ratio,
            "contributions": self.contributions.reset_index().to_dict("records") if is_portfolio else [],
            "fits": [{"asset": name} | one.to_dict() for name, one in self.fits.items()],
            "backtest": self.backtest and self.backtest.to_dict(),
            "notes": [remark for asset in self._holdings.changes if (remark := stale_remark(asset))],
        }

    def summary(self) -> Summary:
        return wording.risk_summary(self.to_dict(), self._holdings)

    def plot(self, ax: Any = None) -> Any:
        """The volatility through the record, over its usual level."""
        from groundswell.presentation.plots.risk import draw_relative_volatility

        path = outcomes.relative_volatility(self._holdings, self._cores)
        return draw_relative_volatility(ax, self._holdings.changes[0].time, path)

    def _contents(self) -> "Contents":
        from groundswell.presentation.report.risk import risk_contents

        backtest = (self.backtest.summary(), self.backtest.plot) if self.backtest else None
        return risk_contents(self.to_dict(), self._holdings, self.plot, backtest)


def risk(
    data: Any,
    *,
    level: float | Sequence[float] = 0.99,
    es_level: float | Sequence[float] = 0.975,
    horizon: int | Sequence[int] = (1, 10),
    weights: Any = None,
    position: float | None = None,
    tail: str = "lower",
    model: Model = "auto",
    params: Mapping[str, float] | None = None,
    as_of: Any = None,
    kind: str = "auto",
    rng: Seed = DEFAULT_SEED,
) -> Risk:
    """The value at risk and the expected shortfall of an asset or a portfolio, over the coming steps.

    Parameters
    ----------
    data : Series, array_like or table
        Prices or log returns, with a column for each asset.
    level, es_level : float or list
        Of the value at risk and of the shortfall. Two lists go in pairs.
    horizon : int or list
        The numbers of steps over which the change is summed.
    weights : dict or list, optional
        Each asset's share of the position, negative if it is short. By default they are equal.
    position : float, optional
        The money held.
    tail : {"lower", "upper"}
        Whether a fall is a loss, or a rise, as for a short position.
    model, params
        Of each asset's returns, as in `fit`.
    as_of : time, optional
        Use nothing later than this.
    kind : {"auto", "prices", "returns", "percent", "amounts"}
        The last three are returns as fractions, returns in percent, and gains in money.

    References
    ----------
    Barone-Adesi, Giannopoulos and Vosper (1999), VaR without correlations for portfolios of derivative
    securities, Journal of Futures Markets 19.
    Harvey (2013), Dynamic Models for Volatility and Heavy Tails.

    Examples
    --------
    >>> import numpy as np
    >>> import groundswell as gs
    >>> prices = 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, 5000).cumsum())
    >>> result = gs.risk(prices, position=1000)
    >>> result.kind, round(result.to_frame().loc[1, "value_at_risk_money"] / 10)
    ('prices', 2)
    """
    holdings = holdings_of(data, weights, kind, as_of)
    horizons = sorted(
        {check_count("horizon", steps, MAX_HORIZON) for steps in np.ravel(horizon).tolist() or [0]}
    )
    pairs = levels.paired_levels(level, es_level, horizons[-1], is_simulated=holdings.weights is not None)
    levels.sign_of(tail)
    if position is not None:
        if np.isnan(holdings.fraction(np.ones(1))):
            raise InputError("position= needs returns, or a last price above zero: the figures are in money.")
        position = check_positive("position", position, "For a short position, add tail='upper'.")
    steady = zip(holdings.names, holdings.steadied(), strict=True)
    fits = {name: fit(asset, model, params=params) for name, asset in steady}
    seeded = np.random.default_rng(int(np.random.default_rng(rng).integers(2**63)))
    coming = outcomes.outcomes_of(holdings, [one._core for one in fits.values()], horizons, seeded)
    return Risk(holdings, fits, coming, pairs, tail, position, model, _inputs=files_behind(data))
