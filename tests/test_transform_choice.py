"""When `analyze` takes changes, and of what."""

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell.data.observations import observe
from groundswell.workflows.transform_choice import choose_transform
from groundswell.workflows.wandering import wanders


def chosen(y):
    return choose_transform(observe(y), "auto").name


def test_walks_are_told_from_noise_around_a_trend():
    rng, time = np.random.default_rng(5), np.linspace(0, 1, 1000)
    walks = rng.standard_t(4, (100, 1000)).cumsum(axis=1)
    assert sum(map(wanders, walks)) >= 95
    assert sum(chosen(100 * np.exp(walk / 100)) == "log-returns" for walk in walks) >= 95
    assert sum(chosen(walk) == "diff" for walk in walks) >= 80
    for seed in range(30):
        noise = gs.simulate("ar(1)", dict(ar1=0.8, omega=1.0), 1000, rng=seed)
        assert not wanders(noise)
        assert chosen(100 * time**2 + noise) == "none"


def test_a_walk_seen_through_noise_is_mostly_flat():
    steps, errors = np.random.default_rng(3).standard_normal((2, 40, 600))
    assert np.mean([gs.analyze(y).is_flat for y in 500 + steps.cumsum(axis=1) + errors]) >= 0.75


def test_a_few_weeks_of_closes_are_a_price():
    days, rng = pd.bdate_range("2024", periods=40), np.random.default_rng(6)
    closes = [pd.Series(80 * np.exp(rng.normal(0, 0.01, 40).cumsum()), days) for _ in range(30)]
    assert np.mean([chosen(prices) == "log-returns" for prices in closes]) >= 0.9
    assert {chosen(prices.pct_change().dropna()) for prices in closes} == {"none"}


def test_a_share_that_calms_as_it_grows_gets_log_returns():
    steps = np.linspace(0.04, 0.008, 6000) * np.random.default_rng(7).standard_normal(6000) + 0.0006
    assert (
        chosen(pd.Series(5 * np.exp(steps.cumsum()), pd.bdate_range("2000", periods=6000))) == "log-returns"
    )


def test_a_rate_is_differenced_whether_or_not_it_crosses_zero():
    steps = np.random.default_rng(8).normal(0, 0.05, 3000)
    level = np.linspace(5, -1, 3000) + (steps - steps.mean()).cumsum()
    rate = pd.Series(level.round(2), pd.bdate_range("2010", periods=3000))
    windows = [rate[start : start + 500] for start in range(0, 3000, 500)]
    assert windows[0].min() > 0 > rate.min()
    assert {chosen(window) for window in windows} == {"diff"}


@pytest.mark.parametrize("start", ["1990", "2000"])
def test_recent_warming_is_a_trend(shared, start):
    months = gs.read_series(shared / "real" / "levels" / "temp_global_gistemp_monthly.csv")
    analysis = gs.analyze(months[start:"2021"].resample("YS").mean())
    assert (analysis.transform, analysis.is_flat) == ("none", False)


@pytest.mark.parametrize("start", [120, 225])
def test_a_large_step_is_no_random_walk(start):
    noises = np.random.default_rng(0).standard_normal((8, 240))
    assert {chosen(50 + 20 * (np.arange(240) >= start) + noise) for noise in noises} == {"none"}


def test_noise_or_a_cycle_that_grows_with_the_level_is_a_factor():
    rng, time = np.random.default_rng(1), np.arange(180)
    months, season = pd.date_range("2000", periods=180, freq="MS"), np.sin(time * np.pi / 6)
    growth, noise = 100 * np.exp(time / 80), rng.standard_normal(180)
    assert chosen(growth * np.exp(0.01 * noise)) == "log"
    assert chosen(pd.Series(growth * np.exp(0.2 * season + 0.03 * noise), months)) == "log"
    assert chosen(pd.Series(100 + 3 * time + 20 * season + 5 * noise, months)) == "none"


def test_a_level_that_its_season_rules_is_not_differenced():
    days, rng = pd.date_range("2010", periods=2200), np.random.default_rng(2)
    season = 10 + 4 * np.sin(np.arange(2200) * 2 * np.pi / 365.25)
    slow = (gs.simulate("ar(1)", dict(ar1=0.995, omega=0.002), 2200, rng=rng) for _ in range(5))
    assert {chosen(pd.Series(season + noise, days)) for noise in slow} == {"none"}
