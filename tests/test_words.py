"""Summaries lead with the answer, in plain words and with the digits that the data support."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import prices, warming

import groundswell as gs
from groundswell.support.text import Figure

NOISE = np.random.default_rng(1).standard_normal(400)
JARGON = ("root-n", "relies", "omega", "Ljung", "flat: p", "for certain", "step in 100")


def facts(result):
    return dict(result.summary().facts)


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        ((1.61234, 1.61101, 1.61358), "1.6123 (1.6110 to 1.6136)"),
        ((-286.3, -417.2, -159.4), "-290 (-420 to -160)"),
        ((1_234_567, 1_100_000, 1_400_000), "1,230,000 (1,100,000 to 1,400,000)"),
        ((0.52, 0.004, 1.03), "0.52 (0.00 to 1.03)"),
        ((548.2, -math.inf, 729.1), "550 (? to 730)"),
        ((0.0, 0.0, 0.0), "0"),
        ((2.13e-12, 1.57e-12, 2.71e-12), "2.1e-12 (1.6e-12 to 2.7e-12)"),
    ],
)
def test_digits_follow_the_interval(figure, text):
    assert str(Figure(*figure)) == text


@settings(max_examples=200)
@given(st.floats(-1e6, 1e6), st.floats(1e-4, 1e3), st.integers(-20, 20))
def test_the_ends_differ_and_rounding_is_slight_beside_them(value, reach, power):
    figure = Figure(*(10.0**power * np.array([value, value - reach, value + reach])).tolist())
    shown = [float(part.replace(",", "")) for part in figure.parts()]
    assert shown[1] < shown[0] < shown[2]
    assert shown == pytest.approx(figure, abs=(figure.high - figure.low) / 10, rel=0)


def test_a_price_gets_its_risk_in_percent_for_a_named_day():
    analysis = gs.analyze(prices())
    label, first = analysis.summary().facts[0]
    assert label == "risk"
    assert "% in the day after 2020-09-30" in first
    shown = float(first.split("more than ")[1].split("%")[0])
    assert shown == pytest.approx(gs.risk(prices()).to_frame().loc[1, "value_at_risk_percent"], abs=0.05)


@pytest.mark.parametrize(
    "series",
    [warming(), 100 + 10 * NOISE, NOISE, 50 * np.exp(np.cumsum(0.008 + 0.01 * NOISE))],
    ids=["warming", "river", "anomalies", "economy"],
)
def test_a_level_has_no_risk_and_no_jargon(series):
    analysis = gs.analyze(series)
    text = " ".join(f"{analysis} {analysis.distribution()} {analysis.smooth}".split())
    assert analysis.summary().facts[0][0] == "now"
    assert [word for word in (*JARGON, "at risk", "losing") if word in text] == []


def test_the_headline_rate_is_that_of_now_unless_a_line_fits():
    years = np.arange(1620, 2020)
    bent = facts(gs.trend(((years - 1620) / 100) ** 2 + 0.1 * NOISE, time=years))["now"]
    assert float(bent.split("rising by ")[1].split()[0]) == pytest.approx(0.08, abs=0.01)
    straight = facts(gs.trend(-0.01 * years + NOISE, time=years))["now"]
    assert "A straight line fits, falling by 0.0" in straight


def test_a_rate_is_given_for_a_time_over_which_it_holds():
    days = pd.date_range("2020", periods=1200)
    wave = np.exp(np.sin(np.arange(1200) / 15) + 0.02 * np.random.default_rng(0).standard_normal(1200))
    now = facts(gs.analyze(pd.Series(wave, days), transform="log", period=None, timescale="40 days"))["now"]
    assert "per year" not in now


def test_a_warning_stands_alone_at_the_top(tmp_path):
    series = prices()
    series.iloc[-30:] = series.iloc[-31]
    for result in (gs.analyze(series), gs.risk(series)):
        assert repr(result).splitlines()[1].startswith("  ! close is unchanged since")
        page = result.report(tmp_path / "report.html").read_text(encoding="utf-8")
        assert page.index('class="warning"') < page.index("<h2>Findings")


def test_a_grid_of_months_is_named_after_its_file(tmp_path):
    table = pd.DataFrame(NOISE[:120].reshape(10, 12), pd.Index(range(2000, 2010), name="Year"))
    table.set_axis(pd.date_range("2000", periods=12, freq="MS").strftime("%b"), axis=1).to_csv(
        tmp_path / "rain.csv"
    )
    assert gs.read_series(tmp_path / "rain.csv").name == "rain"
