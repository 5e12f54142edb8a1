"""The distribution at a time: its spread, shape, point masses and limits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import rain, warming, weather, winter
from scipy import stats

import groundswell as gs

JANUARY, JULY = "2006-01-01", "2006-07-02"
LEVELS = [0.01, 0.2, 0.5, 0.8, 0.99]


def test_the_spread_follows_the_season():
    analysis = gs.analyze(weather())
    assert_allclose(analysis.distribution(JANUARY).ppf(LEVELS), stats.norm.ppf(LEVELS, 2, 4.5), atol=1.0)
    assert_allclose(analysis.distribution(JULY).ppf(LEVELS), stats.norm.ppf(LEVELS, 18, 1.5), atol=0.5)
    assert analysis.to_dict()["spread"] == pytest.approx({"year": 3}, rel=0.15)
    assert analysis.fit.params["ar1"] == pytest.approx(0.5, abs=0.03)
    assert analysis.density.reliance > 0.5


def test_anomalies_about_zero_keep_their_season():
    days = weather().index
    noise = gs.simulate("garch(1,1)", dict(omega=0.1, alpha1=0.1, beta1=0.8), len(days))
    quantiles = gs.analyze(pd.Series((2 + winter(days)) * noise, days)).quantiles(0.95, [JANUARY, JULY])
    assert quantiles[0.95].tolist() == pytest.approx([3 * 1.645, 1.645], rel=0.15)


def test_a_drifting_spread_is_followed_and_said():
    analysis = gs.analyze(20 + np.linspace(1, 3, 2000) * np.random.default_rng(0).standard_normal(2000))
    assert analysis.to_dict()["spread"] == pytest.approx({"drift": 3}, rel=0.2)
    assert analysis.distribution(1999).ppf(0.975) == pytest.approx(20 + 3 * 1.96, abs=0.7)
    assert analysis.to_frame()["volatility"].iloc[[100, 1900]].tolist() == pytest.approx([1.1, 2.9], rel=0.1)
    assert "times what it was at the start" in dict(analysis.summary().facts)["spread"]


def test_steady_noise_is_seldom_given_a_moving_spread():
    days = weather(years=5).index
    noises = (gs.simulate("ar(1)", dict(ar1=0.7, omega=1.0), len(days), rng=seed) for seed in range(30))
    assert sum(bool(gs.analyze(pd.Series(50 + noise, days))._model.law.spread()) for noise in noises) <= 2


def test_the_skew_follows_the_season():
    days = weather(years=20).index
    skewed = np.random.default_rng(1).gamma(3, size=len(days)) - 3
    analysis = gs.analyze(pd.Series(30 + 5 * winter(days) + np.sign(winter(days)) * skewed, days))
    low, median, high = analysis.quantiles([0.05, 0.5, 0.95], [JANUARY, JULY]).to_numpy().T
    # The gamma law has 1.95.
    assert np.log((high - median) / (median - low)) == pytest.approx(np.log([1.95, 1 / 1.95]), abs=0.25)


def test_the_chance_of_a_dry_day_follows_the_season():
    analysis = gs.analyze(rain())
    for day, wet in ((JANUARY, 0.6), (JULY, 0.1)):
        law = analysis.distribution(day)
        low, high = law.interval("cdf", 0)
        assert law.point_masses == pytest.approx({0: 1 - wet}, abs=0.04)
        assert 0.85 - wet < low < 1 - wet < high < 1.1 - wet
        assert law.ppf(0.98) == pytest.approx(5 * np.log(wet / 0.02), rel=0.2)
    assert analysis.to_frame()["volatility"].median() == pytest.approx(4, rel=0.3)


def test_a_closed_day_has_no_sales_in_any_quantile_or_forecast():
    days = pd.date_range("2020-01-06", periods=700)
    sales = np.random.default_rng(2).gamma(20, 5, 700) * (days.day_of_week != 2)
    analysis = gs.analyze(pd.Series(sales, days))
    for table in (analysis.quantiles([0.01, 0.99]), analysis.forecast("2 weeks").quantiles([0.01, 0.99])):
        is_closed = table.index.day_of_week == 2
        assert (table[is_closed] == 0).all(axis=None)
        assert (table[~is_closed] > 40).all(axis=None)


def test_a_floor_and_a_ceiling_hold_everywhere():
    cover = (50 + 9 * (weather(years=6) - 10)).clip(0, 100)
    analysis, levels = gs.analyze(cover), [1e-4, 0.5, 1 - 1e-4]
    for table in (analysis.quantiles(levels), analysis.forecast("1 year").quantiles(levels)):
        assert (table.min(axis=None), table.max(axis=None)) == (0, 100)
    assert analysis.distribution(JULY).point_masses[100] == pytest.approx(
        stats.norm.sf(100, 122, 13.5), abs=0.05
    )
    assert analysis.return_level(100).high == 100


def test_counts_have_whole_quantiles_that_follow_their_mean():
    means = np.linspace(1, 8, 3000)
    analysis = gs.analyze(np.random.default_rng(3).poisson(means))
    table = analysis.quantiles([0.1, 0.5, 0.9]).to_numpy()
    assert (table % 1 == 0).all()
    assert np.abs(table - stats.poisson.ppf([0.1, 0.5, 0.9], means[:, None])).mean() < 0.25
    assert analysis.distribution(1500).cdf([2, 2.9]) == pytest.approx(stats.poisson.cdf(2, 4.5), abs=0.04)
    assert (analysis.forecast(5).to_frame() % 1 == 0).all(axis=None)


@pytest.mark.parametrize("seed", range(4))
def test_rare_events_have_a_chance_that_may_drift(seed):
    days = weather(years=8).index
    events = pd.Series(np.random.default_rng(seed).random(len(days)) < np.linspace(0, 0.1, len(days)), days)
    analysis = gs.analyze(events)
    assert analysis.distribution(days[200]).sf(0) < 0.025
    assert analysis.distribution(days[-200]).sf(0) == pytest.approx(0.093, abs=0.03)
    assert analysis.to_dict()["distribution"]["point_masses"][1]["probability"] == pytest.approx(
        events.mean()
    )


def test_events_that_have_stopped_have_no_spread_to_shrink():
    events = np.isin(np.arange(2000), [10, 160, 296, 1024]).astype(float)
    analysis = gs.analyze(events)
    assert analysis.distribution(1999).interval("ppf", 0.95) == (0, 0)
    assert "9 values in 10 to be 0." in str(analysis)
    assert "The spread" not in str(analysis)


def test_a_river_stays_above_what_it_has_never_reached(shared):
    flow = gs.read_series(shared / "data/usgs_03335000_wildcat_creek.txt")
    assert flow.min() < gs.analyze(flow).distribution("1990-09-15").ppf(0.01) < 1.6 * flow.min()


def test_quantiles_have_the_callers_rows_and_agree_with_the_distribution():
    series = rain(years=6).mask(lambda y: y.index.year == 2003).sample(frac=1, random_state=0)
    analysis, day = gs.analyze(series), pd.Timestamp("2003-02-01")
    table = analysis.quantiles(LEVELS)
    assert table.index.equals(series.index)
    assert list(table) == LEVELS
    assert_allclose(table.loc[day], analysis.distribution(day).ppf(LEVELS), rtol=0.005)
    assert_allclose(table.loc[day], analysis.quantiles(LEVELS, day).iloc[0])


@pytest.mark.parametrize(
    "series", [warming(), rain(years=4), warming().to_numpy()], ids=["level", "rain", "array"]
)
def test_empty_rows_at_the_end_change_nothing(series):
    longer = np.append(series, np.full(300, np.nan))
    if isinstance(series, pd.Series):
        longer = pd.Series(
            longer, pd.date_range(series.index[0], periods=len(longer), freq=series.index.freq)
        )
    plain, padded = gs.analyze(series), gs.analyze(longer)
    assert padded.next_step == pytest.approx(plain.next_step, rel=1e-4)
    assert padded.forecast(2).to_frame().index.equals(plain.forecast(2).to_frame().index)
    assert_allclose(padded.quantiles(0.9)[: len(series)], plain.quantiles(0.9), rtol=1e-4)
    assert len(padded.to_frame()) == len(padded.quantiles(0.9).dropna()) == len(longer)


def test_intervals_at_a_time_cover_and_tell_now_from_then():
    years, rng, hits = np.arange(1920, 2020), np.random.default_rng(4), []
    for _ in range(40):
        analysis = gs.analyze(pd.Series(10 + 0.03 * (years - 1920) + rng.normal(0, 0.5, 100), years))
        then, now = (analysis.distribution(year).interval("sf", 12.7) for year in (1950, 2019))
        hits.append((now.low < stats.norm.sf(12.7, 12.97, 0.5) < now.high, then.high < 0.1 < now.low))
    assert np.mean(hits, axis=0).min() >= 0.9


def test_a_trend_less_sure_than_its_noise_is_wide_keeps_intervals_near():
    slow = gs.simulate("ar(1)", dict(ar1=0.9, omega=0.02), 600)
    analysis = gs.analyze(300 + 100 * np.linspace(0, 1, 600) ** 2 + slow, transform="none", timescale=60)
    low, high = analysis.distribution(599).interval("ppf", 0.99)
    assert 398 < low < high < 403


def test_pooled_quantiles_carry_the_error_of_the_trend():
    rng, mean = np.random.default_rng(5), np.linspace(0, 30, 400)
    truth = np.quantile(mean + rng.standard_normal((3000, 400)), 0.9)
    laws = (gs.analyze(y, transform="none").distribution() for y in mean + rng.standard_normal((40, 400)))
    low, high = np.transpose([law.interval("ppf", 0.9) for law in laws])
    assert np.mean((low < truth) & (truth < high)) >= 0.9
    assert np.median(high - low) < 0.7


def test_pooled_quantiles_carry_a_seasonal_spread():
    months, rng = warming().index, np.random.default_rng(6)
    mean, spread = 30 + np.linspace(0, 20, 600) - 4 * winter(months), 1 + 0.7 * winter(months)
    truth = np.quantile(mean + spread * rng.standard_normal((2000, 600)), 0.01)
    records = (pd.Series(mean + spread * noise, months) for noise in rng.standard_normal((25, 600)))
    intervals = [gs.analyze(y, transform="none").distribution().interval("ppf", 0.01) for y in records]
    assert sum(low < truth < high < low + 2 for low, high in intervals) >= 22


def test_the_summary_of_a_trend_leads_with_the_distribution_now():
    assert gs.analyze(warming()).summary().table[0] == ("quantile", "2019-12", "whole record")


@settings(max_examples=6)
@given(st.integers(0, 100), st.sampled_from([1e-6, 3.0, 1e7]), st.sampled_from([0.0, -500.0]))
def test_units_shifts_and_row_order_do_not_matter(seed, unit, shift):
    series = weather(seed, years=4)
    plain = gs.analyze(series, transform="none")
    other = gs.analyze(unit * (series + shift).sample(frac=1, random_state=seed), transform="none")
    assert_allclose(other.quantiles(LEVELS).sort_index() / unit - shift, plain.quantiles(LEVELS), atol=0.01)
    assert_allclose(other.forecast(5).to_frame() / unit - shift, plain.forecast(5).to_frame(), atol=0.01)
    assert other.return_level(20).value / unit - shift == pytest.approx(
        plain.return_level(20).value, abs=0.02
    )


@settings(max_examples=8)
@given(st.sampled_from([weather, rain]), st.integers(0, 100), st.integers(0, 2000))
def test_the_law_at_any_time_has_mass_one_and_rising_quantiles(sample, seed, day):
    analysis, levels = gs.analyze(sample(seed, years=4)), np.linspace(0.001, 0.999, 41)
    law = analysis.distribution(pd.Timestamp("2001-01-01") + pd.Timedelta(days=day))
    edges = np.unique(law.ppf(np.linspace(1e-6, 1 - 1e-6, 20_001)))
    mass = law.pdf((edges[1:] + edges[:-1]) / 2) @ np.diff(edges) + sum(law.point_masses.values())
    assert mass == pytest.approx(1, abs=0.005)
    assert np.all(law.cdf(law.ppf(levels)) >= levels - 1e-9)
    assert np.diff(analysis.quantiles(levels)).min() >= 0
    assert np.diff(analysis.forecast(9).quantiles(levels)).min() >= 0


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda a: a.quantiles(95), "between 0 and 1"),
        (lambda a: a.quantiles([]), "one probability or a list"),
        (lambda a: a.distribution([JANUARY, JULY]), "must be one time"),
        (lambda a: a.distribution("1950-01-01"), "outside the series"),
        (lambda a: a.distribution("2200-01-01"), "past the end by over 10 times"),
        (lambda a: a.distribution(JULY).interval("sf", [1, 2]), "one finite value"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(gs.InputError, match=message):
        ask(gs.analyze(weather(years=6)))


def test_a_floor_that_is_never_neared_is_no_point_mass():
    assert gs.analyze(warming()).distribution("2019-12").point_masses == {}
