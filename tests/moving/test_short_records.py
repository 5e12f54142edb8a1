import numpy as np
import pandas as pd
import pytest

import groundswell as gs


@pytest.mark.parametrize("length", [12, 15, 20, 30])
def test_two_largest_values_that_are_nearly_alike_make_no_huge_tail(length):
    values = np.random.default_rng(length).uniform(-1, 1, length)
    values[[2, 7]] = 1.5, 1.5001
    forecast = gs.fit(values, "white").forecast()
    assert 1 < forecast.quantile(0.975)[0] < 4


def test_a_forecast_from_fifteen_values_stays_near_them():
    for seed in range(40):
        values = np.random.default_rng(seed).normal(size=15)
        assert gs.analyze(values, transform="none").forecast().to_frame().abs().max(axis=None) < 10


@pytest.mark.parametrize("seed", range(6))
def test_an_interval_for_a_rare_count_stays_among_the_counts(seed):
    counts = np.zeros(60)
    counts[np.random.default_rng(seed).choice(60, 2, replace=False)] = 1, 7
    law = gs.analyze(pd.Series(counts, pd.bdate_range("2020", periods=60))).distribution("2020-03-24")
    assert 0 <= law.interval("ppf", 0.99).low <= 7


def test_changes_that_take_few_values_keep_them():
    table = gs.analyze([0] * 25 + [1, 2, 2, 3, 3], transform="diff").quantiles([0.01, 0.5, 0.99])
    assert set(table.dropna().to_numpy().ravel()) == {0, 1}


def test_a_short_monthly_record_is_spoken_of_in_months_and_few_digits():
    series = pd.Series([3, 9, 40, 35, 20, 8, 2, 1.5], pd.date_range("1950", periods=8, freq="MS"))
    words = " ".join(repr(gs.analyze(series, transform="log")).split())
    assert "per day" not in words
    assert "1950-02 to 1950-02" not in words
    assert "should be near 1.0." in words


def test_five_values_that_their_mean_fits_exactly_have_a_summary():
    events = pd.Series([np.nan, 1, np.nan, 1, np.nan, 0, 0, 0], pd.date_range("1950", periods=8, freq="QS"))
    assert "too short to say how near" in " ".join(str(gs.analyze(events)).split())
