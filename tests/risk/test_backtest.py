import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import prices, returns
from scipy import stats

import groundswell as gs
from groundswell.workflows.risk import scoring

X = returns(n=420)
RISKS = ["value_at_risk", "expected_shortfall"]


@pytest.mark.parametrize(("model", "tail"), [("auto", "lower"), ("ar(1)-gjr(1,1)", "upper")])
def test_each_day_is_the_forecast_of_a_fit_to_its_past(model, tail):
    days = gs.backtest(X, model=model, window=300, refit=50, level=0.975, tail=tail).to_frame()
    assert days.index.equals(X.index[300:])
    for start, day in ((300, 300), (350, 350), (350, 399), (400, 419)):
        fit = gs.fit(X[start - 300 : start], model)
        forecast = (fit.extend(X[start:day]) if day > start else fit).forecast()
        expected = [getattr(forecast, risk)(0.975, tail=tail)[0] for risk in RISKS]
        assert_allclose(days[RISKS].iloc[day - 300], expected, rtol=1e-9)
    assert days["breach"].equals(days["value"] * (1 if tail == "upper" else -1) > days["value_at_risk"])


@given(day=st.integers(300, 419), length=st.integers(1, 30), value=st.sampled_from([0.0, -0.4, 0.02]))
def test_a_later_value_never_changes_an_earlier_forecast(day, length, value):
    changed = X.copy()
    changed.iloc[day : day + length] = value
    changed.iloc[day - 2 : day] = 0.0
    before = X.mask(X.index.isin(X.index[day - 2 : day]), 0.0)
    one, other = (gs.backtest(x, window=300, refit=40).to_frame()[RISKS] for x in (before, changed))
    assert_array_equal(one[: day - 299], other[: day - 299])
    assert day == 419 or one.iloc[day - 299, 0] != other.iloc[day - 299, 0]


def test_a_portfolios_day_is_its_risk():
    table = pd.DataFrame({"a": returns(n=420), "b": returns(1, 420) + returns(n=420)})
    days = gs.backtest(table, weights=[0.7, -0.3], window=400).to_frame()
    expected = gs.risk(table[:400], weights=[0.7, -0.3], es_level=0.99, horizon=1).to_frame()
    assert_allclose(days[RISKS].iloc[0], expected.loc[1, RISKS], rtol=0.01)
    assert_allclose(days["value"], np.log1p(np.expm1(table[400:]) @ [0.7, -0.3]))


def test_a_long_stale_spell_is_bridged():
    x = returns(n=900)
    x.iloc[300:700] = 0.0
    days = gs.backtest(x, window=250, refit=100).to_frame()
    assert days["value_at_risk"].between(0.3 * x.std(), 20 * x.std()).all()


def test_coverage_tests_agree_with_rugarch(shared):
    x = pd.read_csv(shared / "reference/dem2gbp.csv").y
    tests = gs.backtest(x, forecasts=np.full(len(x), 1.3)).tests
    assert [tests[name].statistic for name in ("kupiec", "christoffersen")] == pytest.approx(
        [6.4748, 9.0514], abs=1e-3
    )


def test_the_tests_and_losses_are_their_formulas():
    own = pd.DataFrame({"value_at_risk": 0.012, "expected_shortfall": 0.018}, X.index[20:])
    result = gs.backtest(X, forecasts=own, level=0.95)
    loss = -X[20:].to_numpy()
    hits = loss > 0.012

    def loglik(outcomes, chance=None):
        return stats.bernoulli.logpmf(outcomes, outcomes.mean() if chance is None else chance).sum()

    coverage = 2 * (loglik(hits) - loglik(hits, 0.05))
    timing = 2 * (loglik(hits[1:][hits[:-1]]) + loglik(hits[1:][~hits[:-1]]) - loglik(hits[1:]))
    assert result.tests["kupiec"].pvalue == pytest.approx(stats.chi2.sf(coverage, 1))
    assert result.tests["christoffersen"].pvalue == pytest.approx(stats.chi2.sf(coverage + timing, 2))
    pinball = np.where(hits, 0.95, 0.05) * np.abs(loss - 0.012)
    fz0 = hits * (loss - 0.012) / (0.05 * 0.018) + 0.012 / 0.018 + np.log(0.018) - 1
    assert result.losses == pytest.approx({"quantile": pinball.mean(), "fz0": fz0.mean()})


@pytest.mark.parametrize(
    ("count", "zone"), [(0, "green"), (4, "green"), (5, "yellow"), (9, "yellow"), (10, "red")]
)
def test_the_basel_zones(count, zone):
    assert scoring.traffic_light(np.r_[np.ones(50 + count, bool), np.zeros(250 - count, bool)], 0.99) == zone


def test_the_shortfall_test_holds_its_size_and_has_power():
    losses = 1 + np.random.default_rng(0).exponential(size=(2000, 25))
    size, power = (
        np.mean([scoring.shortfall_test(one, np.ones(25), np.full(25, mean))[1] < 0.05 for one in losses])
        for mean in (2.0, 1.5)
    )
    assert size == pytest.approx(0.05, abs=0.02)
    assert power > 0.85


def test_diebold_mariano_uses_bartletts_weights():
    d = gs.simulate("ma(1)", dict(mean=0.1, ma1=0.6, omega=1), 125)
    c = d - d.mean()
    variance = c @ c + 2 * sum((1 - k / 6) * c[k:] @ c[:-k] for k in range(1, 6))
    assert scoring.diebold_mariano(d)[0] == pytest.approx(d.sum() / np.sqrt(variance))


def test_models_and_own_forecasts_are_compared_on_shared_days():
    x, calls = returns(n=2500), []
    own = pd.Series(0.2, x.index[:-100])
    result = gs.backtest(
        x, model=["white", "auto"], forecasts=own, refit=500, on_progress=lambda *done: calls.append(done)
    )
    table = result.to_frame()
    assert table.index.tolist() == ["auto", "white", "forecasts"]
    assert table.loc["forecasts", "diebold_mariano_pvalue"] < 1e-6
    assert {len(test.to_frame()) for test in result.backtests.values()} == {1400}
    assert calls == [(done, 6) for done in range(1, 7)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "leaves none of the 420 returns"),
        (dict(window=300, level=0.025), "write 0.975"),
        (dict(model=[]), "names no model"),
        (dict(forecasts=-X.abs()), "negate it"),
        (dict(forecasts=X.abs().to_frame("VaR")), "has 'VaR'"),
        (dict(forecasts=np.ones(9)), "9 values for 420 rows"),
        (dict(forecasts=X.abs().shift(9000, "D")), "no value for any day"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.backtest(X, **options)


def test_the_command(cli, tmp_path):
    file, page = tmp_path / "desk.csv", tmp_path / "test.html"
    prices(n=420).to_frame().assign(var=0.015).to_csv(file)
    own = json.loads(cli("backtest", file, "--column", "close", "--forecasts", "var", "--json")[1])
    assert own["breaches"] == (X[1:] < -0.015).sum()
    assert own["tests"]["shortfall"]["pvalue"] is None
    options = ["--column", "close", "--window", 300, "--model", "auto", "--model", "ewma"]
    assert cli("backtest", file, *options, "--report", page, "--output", tmp_path / "out.csv")[0] == 0
    assert set(pd.read_csv(tmp_path / "out.csv")["model"]) == {"auto", "ewma"}
    assert "has the lowest loss" in page.read_text(encoding="utf-8")
