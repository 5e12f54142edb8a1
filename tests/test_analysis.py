import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import prices, returns, warming

import groundswell as gs
from groundswell.support.outputs import strict_json

TRANSFORMS = {
    "yahoo_N225.csv": ("log-returns", 13_442),
    "yfinance_GDAXI.csv": ("log-returns", 1_519),
    "investing_MASI.csv": ("log-returns", 4_939),
    "binance_BTCUSDT_hour.csv": ("log-returns", 3_598),
    "eurofxref-hist.csv": ("log-returns", 4_709),
    "BBEX3.D.USD.EUR.BB.AC.000.csv": ("log-returns", 5_963),
    "DCOILWTICO.csv": ("diff", 9_341),
    "DGS10.xlsx": ("diff", 6_418),
    "GLB.Ts+dSST.csv": ("none", 1_710),
    "co2_mm_mlo.txt": ("none", 712),
    "SN_m_tot_V2.0.csv": ("none", 3_285),
    "nile.csv": ("none", 100),
    "dem2gbp.csv": ("none", 1_974),
    "F-F_Research_Data_Factors_daily.CSV": ("none", 25_795),
    "usgs_03335000_wildcat_creek.txt": ("log", 23_967),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_real_files_get_the_right_transform_and_their_own_quantiles(shared, name):
    entry = next(e for e in json.loads((shared / "data/manifest.json").read_text()) if e["file"] == name)
    series = gs.read_series(shared / "data" / name, column=entry["column"]).dropna()
    analysis = gs.analyze(series)
    assert (analysis.transform, analysis.trend.to_dict()["n"]) == TRANSFORMS[name]
    described = {"diff": series.diff(), "log-returns": np.log(series.abs() + 1e-300).diff()}
    values, p = described.get(analysis.transform, series).dropna(), np.array([0.05, 0.5, 0.95, 0.99])
    slack = 3.5 * np.sqrt(p * (1 - p) / len(values))
    quantiles, step = analysis.distribution().ppf(p), 0.005 * (name == "DGS10.xlsx")
    assert np.all(values.quantile(np.maximum(p - slack, 0)).to_numpy() - step <= quantiles)
    assert np.all(quantiles <= values.quantile(np.minimum(p + slack, 1)).to_numpy() + step)


def test_a_holiday_loses_no_return():
    series = prices()
    series.iloc[[10, 11, 500]] = np.nan
    analysis = gs.analyze(series)
    assert "Analysed as log returns, because the level wanders" in repr(analysis)
    pd.testing.assert_series_equal(
        analysis.to_frame()["value"], np.log(series.dropna()).diff()[1:], check_names=False
    )


def test_returns_are_flat_and_show_both_risks():
    analysis = gs.analyze(returns())
    assert analysis.is_flat
    assert_allclose(analysis.trend.values, returns().mean())
    direct = gs.density(returns())
    assert analysis.distribution().value_at_risk(0.99) == pytest.approx(direct.value_at_risk(0.99), rel=0.01)
    assert analysis.next_step["value_at_risk"] == pytest.approx(
        direct.fit.forecast().value_at_risk(0.99)[0], rel=0.01
    )
    for phrase in ("No drift is clear", "1 day in 100 loses", "1 chance in 100 of losing"):
        assert phrase in repr(analysis)


def test_the_distribution_at_a_time_has_its_trend_and_season():
    analysis = gs.analyze(warming())
    assert (analysis.transform, analysis.is_flat, analysis.trend.periods) == ("none", False, ("year",))
    assert analysis.density.ppf(0.5) == pytest.approx(0, abs=0.05)
    assert analysis.distribution("1970-04-01").ppf(0.5) == pytest.approx(10 + 2, abs=0.2)
    assert analysis.distribution("2019-10-01").ppf(0.5) == pytest.approx(10 + 3 - 2, abs=0.2)
    assert analysis.next_step["median"] == pytest.approx(13, abs=0.6)


def test_skewed_positive_values_are_answered_in_their_own_units():
    flow = np.exp(5 + np.linspace(0, 1, 4000) + gs.simulate("ar(1)", dict(ar1=0.5, omega=0.75), 4000))
    analysis = gs.analyze(flow)
    assert analysis.transform == "log"
    assert "Analysed in logs" in repr(analysis)
    assert_allclose(analysis.level, np.exp(5 + np.linspace(0, 1, 4000)), rtol=0.2)
    assert analysis.distribution(2000).ppf(0.99) == pytest.approx(np.exp(5.5 + 2.326), rel=0.15)
    assert analysis.distribution().ppf(0.99) == pytest.approx(np.quantile(flow, 0.99), rel=0.1)


def test_noise_that_grows_with_the_level_gives_no_negative_quantile():
    rng = np.random.default_rng(0)
    counts = rng.poisson(20 * (1.01 + np.sin(np.linspace(0, 12, 3000)))) * rng.uniform(0.5, 1.5, 3000)
    analysis = gs.analyze(counts)
    assert analysis.distribution().ppf(0.001) >= 0
    assert analysis.distribution(1180).ppf(0.01) >= 0


def test_a_short_record_with_a_trend_is_not_differenced():
    noises = np.random.default_rng(1).standard_normal((20, 60))
    assert {gs.analyze(np.linspace(0, 10, 60) + noise).transform for noise in noises} == {"none"}


@given(st.integers(0, 1000), st.sampled_from([1e-9, 1.0, 1e9]), st.sampled_from(["none", "diff"]))
def test_units_and_row_order_do_not_matter(seed, unit, transform):
    series = warming(seed)
    plain = gs.analyze(series, transform=transform)
    other = gs.analyze(unit * series.sample(frac=1, random_state=seed), transform=transform)
    assert other.fit.model == plain.fit.model
    assert_allclose(other.trend.values.sort_index() / unit, plain.trend.values, atol=1e-5)
    assert_allclose(
        other.distribution().ppf([0.01, 0.6]) / unit, plain.distribution().ppf([0.01, 0.6]), atol=1e-3
    )


def test_results_are_the_same_from_threads_and_after_pickling():
    def described(series):
        return strict_json(gs.analyze(series).to_dict())

    series = [prices(0), warming(0), returns(1), warming(1)]
    expected = list(map(described, series))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(described, series * 2)) == expected * 2
    for one, text in zip(series, expected, strict=True):
        analysis = gs.analyze(one)
        repr(analysis)
        assert strict_json(pickle.loads(pickle.dumps(analysis)).to_dict()) == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(transform="logreturns"), "Did you mean 'log-returns'"),
        (dict(transform="log"), "needs positive values"),
        (dict(trend_method="local_linear"), "trend_method=.*Did you mean 'local-linear'"),
        (dict(trend_bandwidth="gvc"), "Did you mean 'gcv'"),
        (dict(density_method="kernel"), "density_method="),
        (dict(model="garch"), r"garch\(1,1\)"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.analyze(returns(), **options)


def test_options_reach_their_estimators():
    analysis = gs.analyze(
        warming(), trend_bandwidth=0.2, model="ma(1)", density_method="convolution", density_bandwidth=0.5
    )
    assert (analysis.trend.bandwidth, analysis.fit.model, analysis.density.bandwidth) == (0.2, "ma(1)", 0.5)


def test_an_analysis_shows_what_the_manual_lists_and_cannot_be_changed():
    analysis = gs.analyze(warming())
    manual = "".join(
        (Path(__file__).parents[1] / "docs" / page).read_text("utf-8") for page in ("analysis.md", "api.md")
    )
    assert [name for name in dir(analysis) if name[0] != "_" and f"`{name}" not in manual] == []
    analysis.next_step["median"] = 0.0
    assert analysis.next_step["median"] > 10
