import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import prices, returns
from scipy import stats

import groundswell as gs

PRICES = prices(n=900)
RETURNS = np.log(PRICES).diff().dropna()
RISKS = ["value_at_risk", "expected_shortfall"]
ASSETS = pd.DataFrame({"a": PRICES, "b": prices(1, 900), "c": np.sqrt(PRICES * prices(2, 900))})


def tomorrow(data, **options):
    return gs.risk(data, horizon=1, **options).to_frame().loc[1]


@pytest.mark.parametrize("form", [lambda x: x, np.asarray], ids=["dated", "undated"])
def test_prices_and_their_returns_have_one_risk(form):
    of_prices, of_returns = gs.risk(form(PRICES)), gs.risk(form(RETURNS))
    assert (of_prices.kind, of_returns.kind) == ("prices", "returns")
    assert_frame_equal(of_prices.to_frame(), of_returns.to_frame())
    assert gs.analyze(form(PRICES)).next_step["value_at_risk"] == pytest.approx(
        of_prices.to_frame().loc[1, "value_at_risk"], rel=1e-4
    )


def test_a_fit_gives_the_same_figures_and_its_json_gives_them_again():
    result, forecast = gs.risk(RETURNS), gs.fit(RETURNS).forecast(10)
    assert_allclose(result.to_frame()["value_at_risk"], forecast.value_at_risk(cumulative=True)[[0, 9]])
    assert forecast.interval("value_at_risk") == pytest.approx(
        result.to_frame().loc[1, ["value_at_risk_low", "value_at_risk_high"]].tolist(), rel=0.01
    )
    stored = json.loads(json.dumps(result.to_dict()["fits"][0]))
    again = gs.risk(PRICES, model=stored["model"], params=stored["params"])
    assert_allclose(again.to_frame()[RISKS], result.to_frame()[RISKS])


@pytest.mark.parametrize(("tail", "sign"), [("lower", -1), ("upper", 1)])
def test_money_is_that_of_the_log_normal_law(tail, sign):
    x = stats.norm.ppf(np.random.default_rng(0).permutation(np.arange(1, 20_000)) / 20_000) / 10
    row, z = tomorrow(x, model="white", position=500, tail=tail), stats.norm.ppf([0.99, 0.975])
    assert row["value_at_risk_money"] == pytest.approx(500 * sign * np.expm1(sign * z[0] / 10), rel=0.003)
    mean = np.exp(0.005) * stats.norm.sf(z[1] - sign / 10) / 0.025
    assert row["expected_shortfall_percent"] == pytest.approx(100 * sign * (mean - 1), rel=0.003)


@given(scale=st.floats(1e-4, 1e6), seed=st.integers(0, 99))
def test_the_currency_and_the_order_of_rows_do_not_matter(scale, seed):
    assert_allclose(tomorrow(scale * PRICES.sample(frac=1, random_state=seed)), tomorrow(PRICES), rtol=1e-4)


def test_percent_and_money_are_told_from_fractions():
    fractions, percent, amounts = (tomorrow(scale * RETURNS) for scale in (1, 100, 1e6))
    assert percent["value_at_risk"] == pytest.approx(100 * fractions["value_at_risk"], rel=1e-4)
    assert percent["value_at_risk_percent"] == pytest.approx(fractions["value_at_risk_percent"], rel=1e-4)
    assert np.isnan(amounts["value_at_risk_percent"])
    assert gs.risk(RETURNS, kind="percent").kind == "percent"


def test_a_price_that_reaches_zero_is_differenced():
    spread = PRICES - PRICES.min()
    row, forecast = tomorrow(spread), gs.fit(spread.diff()[1:]).forecast()
    assert row["value_at_risk"] == pytest.approx(forecast.value_at_risk()[0])
    assert row["value_at_risk_percent"] == pytest.approx(100 * row["value_at_risk"] / spread.iloc[-1])


@pytest.mark.parametrize("as_of", ["2017-03", "2017-04-02", pd.Timestamp("2017-03-31")])
def test_as_of_uses_nothing_later(as_of):
    result = gs.risk(PRICES, as_of=as_of)
    assert result.as_of == pd.Timestamp("2017-03-31")
    assert_frame_equal(result.to_frame(), gs.risk(PRICES[:"2017-03-31"]).to_frame())


def test_lists_of_levels():
    table = gs.risk(PRICES, level=[0.95, 0.9997]).to_frame()
    assert table.index.tolist() == [(1, 0.95), (1, 0.9997), (10, 0.95), (10, 0.9997)]
    assert_allclose(table["value_at_risk"][1], gs.fit(RETURNS).forecast().value_at_risk([0.95, 0.9997])[:, 0])
    widths = table["value_at_risk_high"] / table["value_at_risk_low"]
    assert 1 < widths[1, 0.95] < widths[1, 0.9997] < 3


@pytest.mark.parametrize(
    "untidy",
    [
        pd.concat([PRICES, PRICES[300:]]),
        PRICES.reindex(pd.bdate_range(PRICES.index[0], periods=1200)),
        PRICES.asfreq("D").ffill(),
        PRICES.reindex(pd.bdate_range(PRICES.index[0], periods=1020)).ffill(),
    ],
    ids=["repeated rows", "empty rows at the end", "weekends filled", "carried forward"],
)
def test_rows_without_news_change_nothing(untidy):
    expected = tomorrow(PRICES)["value_at_risk"]
    assert tomorrow(untidy)["value_at_risk"] == pytest.approx(expected, rel=1e-4)
    assert gs.analyze(untidy).next_step["value_at_risk"] == pytest.approx(expected, rel=1e-4)
    of_fit = gs.fit(np.log(untidy).sort_index().groupby(level=0).first().diff()).forecast()
    assert of_fit.value_at_risk()[0] == pytest.approx(expected, rel=0.06)


def test_a_stale_price_is_named_with_its_date():
    stale = PRICES.mask(PRICES.index > "2018-02-01").ffill()
    for result in (gs.risk(stale), gs.analyze(stale)):
        assert "close is unchanged since 2018-02-01" in " ".join(str(result).split())


def test_coarse_ticks_do_not_collapse_the_volatility():
    ticks = (PRICES / 2).round()
    assert tomorrow(ticks)["value_at_risk"] > 0.5 / ticks.iloc[-1]
    with pytest.raises(gs.InputError, match="third of the values are zero"):
        gs.risk(ticks, model="two-speed")


def test_a_pegged_price_is_a_price():
    assert gs.risk(7.46 + RETURNS / 100, horizon=1).kind == "prices"


def test_a_change_across_a_hole_is_not_one_days():
    holed = pd.concat([PRICES[:500], 3 * PRICES[800:]])
    assert gs.risk(holed).fits["close"].residuals.abs().max() < 0.2


def test_unlike_steps_are_refused_at_their_date():
    months = pd.Series(prices(3, 120).to_numpy(), pd.date_range(end="2014-12-01", periods=120, freq="MS"))
    for call in (gs.risk, gs.analyze, gs.backtest):
        with pytest.raises(gs.InputError, match="from 31 to 1 days at 2015-01-01"):
            call(pd.concat([months * PRICES.iloc[0] / months.iloc[-1], PRICES]))


def test_a_portfolio_of_one_asset_is_that_asset():
    alone = gs.risk(PRICES).to_frame()[RISKS]
    twins = gs.risk({"a": PRICES, "b": 2 * PRICES}, weights=[0.3, 0.7])
    assert_allclose(twins.to_frame()[RISKS], alone, rtol=0.025)
    assert_allclose(
        twins.contributions["value_at_risk"] / alone.loc[1, "value_at_risk"], [0.3, 0.7], rtol=0.005
    )


def test_a_portfolio_has_the_gaussian_risk_and_contributions():
    covariance, weights = (
        1e-4 * np.array([[1, 0.6, 0], [0.6, 2, -0.3], [0, -0.3, 1]]),
        np.array([0.8, 0.6, -0.4]),
    )
    x = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 1000)
    x, covariance = x - x.mean(axis=0), np.cov(x.T)
    result = gs.risk(x, weights=weights, model="white", level=0.9, es_level=0.9, horizon=(4, 9), position=100)
    spread = np.sqrt(weights @ covariance @ weights)
    assert_allclose(
        result.to_frame()["value_at_risk"], stats.norm.ppf(0.9) * spread * np.array([2, 3]), rtol=0.04
    )
    parts = result.contributions
    for risk in RISKS:
        assert_allclose(
            parts[risk] / parts[risk].sum(), weights * (covariance @ weights) / spread**2, atol=0.02
        )
        assert parts[f"{risk}_money"].sum() == pytest.approx(result.to_frame().loc[4, f"{risk}_money"])


def test_assets_are_differenced_on_the_dates_that_they_share():
    ragged = {"a": PRICES.drop(PRICES.index[100::9]), "b": ASSETS["b"][50:-3]}
    shared = pd.DataFrame(ragged).dropna()
    for table in (ragged, pl.from_pandas(shared.reset_index())):
        assert_allclose(tomorrow(table), tomorrow(np.log(shared).diff()), rtol=1e-6)
    assert list(gs.risk(ASSETS, weights={"c": 1, "a": -1}, horizon=1).fits) == ["a", "c"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PRICES, dict(level=0.01), "write 0.99"),
        (PRICES, dict(es_level=97.5), "write 95% as 0.95"),
        (PRICES, dict(level=[0.9, 0.99], es_level=[0.9] * 3), "lists of one length"),
        (PRICES, dict(horizon=[]), "whole number"),
        (PRICES, dict(position=-5), "tail='upper'"),
        (PRICES, dict(as_of="2015-02"), "there are 42 up to 2015-02"),
        (PRICES, dict(as_of="soon"), "a time like the last one"),
        (pd.concat([PRICES, 2 * PRICES[7:8]]), {}, "two different values at 2015-01-12"),
        (1 + RETURNS, {}, "has one sign"),
        (1e6 * RETURNS, dict(position=1), "figures are in money"),
        (ASSETS, dict(weights=[50, 30, 20]), "write 60% as 0.6"),
        (ASSETS, dict(weights=[0.5, 0.5]), "one number for each"),
        (ASSETS, dict(weights={"A": 1}), "Did you mean 'a'"),
        (ASSETS.assign(c=returns(n=900)), {}, "a is a price among returns"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.risk(data, **options)


def test_the_command_and_its_report(cli, tmp_path):
    file, page, table = tmp_path / "desk.csv", tmp_path / "risk.html", tmp_path / "risk.csv"
    ASSETS.rename(columns={"b": "<b>$x$"}).to_csv(file)
    options = ["--weights", "a=0.6,<b>$x$=0.4", "--position", 1e6, "--horizon", "1,5"]
    code, output, errors = cli("risk", file, *options, "--report", page, "--output", table)
    expected = gs.risk(ASSETS, weights={"a": 0.6, "b": 0.4}, position=1e6, horizon=(1, 5)).to_frame()
    assert (code, errors) == (0, "")
    assert_allclose(pd.read_csv(table, index_col=0), expected, rtol=1e-4)
    text = page.read_text(encoding="utf-8")
    first_screen = text[: text.index("<h2>Volatility")]
    money = f"{float(f'{expected.value_at_risk_money[1]:.3g}'):,.0f} of 1,000,000"
    for fact in ("as of 2018-06-13", money, "usual level", "of backtest"):
        assert fact in first_screen
        assert fact in " ".join(output.split())
    assert "<b>$" not in text
    assert json.loads(cli("risk", file, "--column", "a", "--json")[1])["kind"] == "prices"
    with pytest.raises(gs.InputError, match="never overwritten"):
        gs.risk(gs.read_series(file, column="a")).report(file)
