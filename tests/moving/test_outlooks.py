"""Forecasts and return levels."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import prices, rain, warming, weather, winter
from scipy import stats

import groundswell as gs

TIME, MONTHS = np.arange(192), pd.date_range("2000", periods=192, freq="MS")
SEASON = np.sin(TIME * np.pi / 6)
# From standard normal noise, each gives a series. The last figure bounds the width of its twelfth range.
COURSES = {
    "line": (lambda noise: 50 + 2 * TIME + noise, 6),
    "growth": (lambda noise: 100 * np.exp(TIME / 80 + 0.003 * noise), 25),
    "growing season": (lambda noise: 100 * np.exp(TIME / 100 + 0.3 * SEASON + 0.03 * noise), 100),
    "late step": (lambda noise: 50 + 15 * (TIME >= 165) + noise, 5.5),
    "drifting season": (
        lambda noise: 50 + (2 + TIME / 40) * np.sin(TIME * np.pi / 6 + TIME / 250) + noise,
        6,
    ),
    "walk": (lambda noise: 100 * np.exp(0.03 * noise.cumsum()), 70),
}


@pytest.mark.parametrize("name", COURSES)
def test_ranges_cover_without_being_wide(name):
    (course, widest), inside, widths = COURSES[name], [], []
    for noise in np.random.default_rng(0).standard_normal((80, len(TIME))):
        series = pd.Series(course(noise), MONTHS)
        ahead = gs.analyze(series[:-12]).forecast("1 year").to_frame()
        inside.append(series[-12:].between(ahead["low"], ahead["high"]))
        widths.append(ahead["high"].iloc[-1] - ahead["low"].iloc[-1])
    assert np.mean(inside) == pytest.approx(0.95, abs=0.03)
    assert np.median(widths) < widest


def test_autoregressive_noise_has_the_textbook_forecast():
    y = 20 + gs.simulate("ar(1)", dict(ar1=0.8, omega=1.0), 20_000)
    kept = 0.8 ** np.arange(1, 11)[:, None]
    expected = 20 + kept * (y[-1] - 20) + np.sqrt((1 - kept**2) / 0.36) * stats.norm.ppf([0.5, 0.025, 0.975])
    assert_allclose(gs.analyze(y).forecast(10).to_frame(), expected, atol=0.15)


@pytest.mark.parametrize(
    "series", [warming(), rain(years=4), np.exp(warming())], ids=["level", "rain", "logs"]
)
def test_the_next_step_is_the_first_row(series):
    analysis = gs.analyze(series)
    first = analysis.forecast(24, level=0.98).to_frame().iloc[0].to_dict()
    assert first == pytest.approx({end: analysis.next_step[end] for end in first})


def test_a_price_is_forecast_as_a_price_with_the_risk_of_its_returns():
    low = gs.analyze(prices()).forecast(10).quantiles(0.01)[0.01].to_numpy()
    risk = gs.risk(prices(), horizon=(1, 10)).to_frame()["value_at_risk"]
    assert_allclose(np.log(prices().iloc[-1] / low[[0, 9]]), risk, rtol=0.06)


def test_a_price_that_rests_at_its_peak_may_still_rise():
    series = prices(n=600) * np.exp(np.arange(600) / 100)
    resting = series[: series.idxmax()].reindex(pd.bdate_range(series.index[0], periods=650)).ffill()
    ahead = gs.analyze(resting, transform="log-returns").forecast().to_frame()
    assert ahead.index[0] > resting.index[-1]
    assert ahead["high"].iloc[0] > 1.01 * resting.max()


def test_a_wet_day_makes_the_next_likelier_to_be_wet():
    is_wet = gs.simulate("ar(1)", dict(ar1=0.8, omega=0.36), 4000) > 0.5
    amounts = is_wet * np.random.default_rng(0).exponential(5, 4000)
    after_dry, after_wet = (gs.analyze(np.append(amounts, last)).forecast(30).to_frame() for last in (0, 4))
    assert after_wet["median"].iloc[0] > 0
    assert after_dry["median"].iloc[0] == after_wet["median"].iloc[-1] == 0


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2000-01-31", periods=300, freq="ME"),
        pd.date_range("1950-01-01", periods=300, freq="QS"),
        pd.bdate_range("2020-01-01", periods=300),
        pd.date_range(end="2021-03-29", periods=300, tz="Europe/Berlin"),
        pd.date_range(end="2021-03-28 06:00", periods=300, freq="h", tz="Europe/Berlin"),
        pd.date_range("2020-01-06 09:00", periods=300, freq="bh"),
        pd.period_range("2000-01", periods=300, freq="M"),
        pd.Index(np.arange(1700, 2000)),
    ],
    ids=[
        "month ends",
        "quarters",
        "working days",
        "local days",
        "local hours",
        "office hours",
        "periods",
        "years",
    ],
)
def test_the_coming_times_continue_the_calendar(index):
    series = pd.Series(np.random.default_rng(0).normal(10, 1, 300), index)
    assert gs.analyze(series[:-12]).forecast(12).to_frame().index.tolist() == index[-12:].tolist()


def true_level(years):
    """Of independent days with the law of `rain`."""
    levels, wet = np.linspace(10, 80, 2000), 0.35 + 0.25 * winter(pd.date_range("2001", periods=365))
    return np.interp(1 - 1 / years, np.prod(1 - np.outer(wet, np.exp(-levels / 5)), axis=0), levels)


def test_return_levels_cover_and_beat_a_gev_of_the_maxima():
    truth, ours, theirs = true_level(100), [], []
    for seed in range(12):
        series = rain(seed, years=20)
        maxima = series.groupby(series.index.year).max()
        ours.append(gs.analyze(series).return_level(100))
        theirs.append(stats.genextreme.isf(0.01, *stats.genextreme.fit(maxima, 0, loc=28, scale=5)))
    assert sum(one.low < truth < one.high < 2.5 * truth for one in ours) >= 11
    assert np.linalg.norm([one.value - truth for one in ours]) < 0.8 * np.linalg.norm(theirs - truth)


def test_extremes_that_cluster_come_less_often_than_days_would_say():
    days = weather(years=40).index
    series = pd.Series(20 + gs.simulate("ar(1)", dict(ar1=0.97, omega=0.0591), len(days)), days)
    usual = gs.analyze(series).return_level(2).value
    assert usual == pytest.approx(series.groupby(days.year).max().median(), abs=0.15)
    assert usual < 20 + stats.norm.isf(1 / 730) - 0.5


def test_a_return_level_follows_the_climate_in_either_tail():
    series = weather(years=30)
    analysis = gs.analyze(series + np.linspace(0, 6, len(series)))
    for tail in ("upper", "lower"):
        then, whole, now = (analysis.return_level(20, at, tail).value for at in (2001, None, "2030"))
        assert now - then == pytest.approx(5.8, abs=0.8)
        assert then < whole < now
    assert analysis.return_level(20, tail="lower").value < -5


def test_a_drought_on_a_point_mass_is_that_point():
    low = gs.analyze(rain()).return_level(50, tail="lower")
    assert (low.value, low.low, low.high) == (0, 0, 0)


def test_the_plot_of_return_levels_shows_each_years_extreme():
    series = weather()
    ax = gs.analyze(series).return_level(50).plot()
    assert sorted(ax.lines[0].get_ydata()) == sorted(series.groupby(series.index.year).max())
    assert ax.get_xscale() == "log"
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("series", "ask", "message"),
    [
        (warming(), lambda a: a.forecast(0), "horizon=0"),
        (warming(), lambda a: a.forecast("2 days"), "from 1 to 10,000 steps"),
        (warming()[:24], lambda a: a.forecast(400), "past the end by over 10 times"),
        (warming(), lambda a: a.forecast(level=95), "between 0 and 1"),
        (warming(), lambda a: a.return_level(0.5), "must be over 1"),
        (warming(), lambda a: a.return_level(10, tail="high"), "tail='high'"),
        (warming().to_numpy(), lambda a: a.return_level(10), "need dates or years"),
        (warming()[:20], lambda a: a.return_level(10), "span two years"),
    ],
)
def test_bad_questions_are_refused(series, ask, message):
    with pytest.raises(gs.InputError, match=message):
        ask(gs.analyze(series))
