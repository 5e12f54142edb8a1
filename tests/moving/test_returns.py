"""Returns have one risk through every call, which follows the time of day."""

import numpy as np
import pandas as pd
import pytest
from samples import prices, returns

import groundswell as gs

RISKS = ["value_at_risk", "expected_shortfall"]
# Half hours of a trading day: a loud opening, a quiet noon and a busy close.
DAY = np.array([5, 1.7, 1.4, 1.2, 1, 1, 1, 1, 1, 1.1, 1.2, 1.4, 1.8])


def bars(days, seed=0):
    starts = pd.bdate_range("2018-01-01", periods=days).repeat(len(DAY))
    times = starts + pd.to_timedelta(np.tile(570 + 30 * np.arange(len(DAY)), days), "min")
    return pd.Series(returns(seed, len(times)).to_numpy() * np.tile(DAY, days) / 5, times)


def tomorrow(data):
    return gs.risk(data, horizon=1, es_level=0.99).to_frame().loc[1, RISKS].tolist()


def next_step(data):
    return [gs.analyze(data).next_step[risk] for risk in RISKS]


@pytest.mark.parametrize(
    "data",
    [
        prices(),
        returns(),
        returns() + np.linspace(-0.002, 0.003, 1500),
        pd.concat([returns(), returns()]),
        returns().reindex(pd.bdate_range("2015-01-01", periods=1560)),
        returns().reindex(pd.bdate_range("2015-01-01", periods=1560), fill_value=0.0),
        prices().mask(prices().index.year == 2017).ffill(),
        bars(150),
    ],
    ids=["prices", "returns", "drift", "doubled", "empty end", "stale end", "stale year", "bars"],
)
def test_an_analysis_has_the_risk_that_risk_gives(data):
    assert next_step(data) == pytest.approx(tomorrow(data), rel=1e-4)


@pytest.mark.parametrize("data", [returns(), returns().to_numpy()], ids=["dated", "undated"])
def test_the_noise_of_returns_is_the_returns(data):
    fit = gs.fit(data)
    assert gs.analyze(data).fit.params == fit.params
    assert next_step(data) == pytest.approx([getattr(fit.forecast(), risk)()[0] for risk in RISKS])


def test_the_coming_bars_have_their_time_of_day():
    before_opening, before_noon = bars(200), bars(200)[:-8]
    for data, factor in ((before_opening, DAY[0]), (before_noon, DAY[5])):
        steady = data / np.resize(DAY, len(data))
        assert tomorrow(data)[0] == pytest.approx(factor * tomorrow(steady)[0], rel=0.15)
    table = gs.risk(before_opening, horizon=(1, 13)).to_frame()["value_at_risk"]
    assert table[13] / table[1] == pytest.approx(np.linalg.norm(DAY) / DAY[0], rel=0.15)
    twins = gs.risk({"a": before_opening, "b": before_opening}, horizon=1).to_frame()["value_at_risk"]
    assert twins[1] == pytest.approx(table[1], rel=0.03)


def test_the_opening_bar_breaches_as_often_as_the_others():
    breaches = gs.backtest(bars(1300), level=0.95, refit=390).to_frame()["breach"]
    is_opening = breaches.index.hour == 9
    assert [breaches[is_opening].mean(), breaches[~is_opening].mean()] == pytest.approx(
        [0.05, 0.05], abs=0.015
    )


def test_a_backtest_learns_the_time_of_day_from_the_past_alone():
    data = bars(120)
    louder = data.where((np.arange(len(data)) < 1300) | (data.index.hour != 12), 4 * data)
    risks = [gs.backtest(x, refit=300).to_frame()["value_at_risk"] for x in (data, louder)]
    assert risks[0][:301].equals(risks[1][:301])
    assert risks[0].iloc[0] == pytest.approx(tomorrow(data[:1000])[0], rel=1e-3)


def test_a_short_window_takes_its_time_of_day_from_the_year_before():
    data = bars(300)
    risks = gs.backtest(data, model="white", window=100, refit=130).to_frame()["value_at_risk"][-1300:]
    days = risks[risks.index.date > risks.index[0].date()].to_numpy().reshape(-1, len(DAY))
    assert np.mean(np.abs(np.log(days[:, 0] / days[:, 5] / DAY[0]))) < 0.1


def test_bars_that_start_flat_are_refused_by_their_cause():
    data = bars(150)
    with pytest.raises(gs.InputError, match="Nothing moves"):
        gs.backtest(data.where(np.arange(len(data)) > 1100, 0.0))
