"""Rates, changes and accelerations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter

import groundswell as gs
from groundswell.smoothing.mixtures import StudentMixture, StudentMixtures, qvalues

MONTHS = pd.date_range("1980-01-01", periods=480, freq="MS")
YEARS = np.arange(480) / 12


def noise(seed, n=480, memory=0.5):
    return lfilter([0.1], [1, -memory], np.random.default_rng(seed).standard_normal(n))


SERIES = pd.Series(0.002 * YEARS**2 + noise(0), MONTHS)
FIT = gs.trend(SERIES)


def figures(estimate):
    return np.array([estimate.value, estimate.low, estimate.high])


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_each_answer_is_its_formula_on_the_fitted_values():
    def fitted(start, end, degree):
        values = FIT.values[start:end]
        return np.polyfit(np.arange(len(values)) / 12, values, degree)[0]

    assert FIT.rate("1990", "1999-06", per="decade").value == pytest.approx(10 * fitted("1990", "1999-06", 1))
    assert FIT.acceleration(1985, 2010, per="year").value == pytest.approx(2 * fitted("1985", "2010", 2))
    change = FIT.change((1980, 1989), "2015")
    assert change.value == pytest.approx(fitted("2015", "2015", 0) - fitted("1980", "1989", 0))
    faster = FIT.rate_change((1980, 2005), (1995, None), per="year")
    assert faster.value == pytest.approx(fitted("1995", None, 1) - fitted("1980", "2005", 1))
    assert faster.pvalue < 0.001


def test_the_whole_rate_is_the_overall_slope():
    slope = FIT.slope(per="decade")
    assert_allclose(figures(FIT.rate(per="decade")), [slope.overall, *slope.overall_interval()])


def test_an_interval_ends_where_its_p_value_says():
    rate = FIT.rate(1980, 1983)
    assert 1e-6 < rate.pvalue < 0.9
    edge = FIT.rate(1980, 1983, level=1 - rate.pvalue)
    assert min(abs(edge.low), abs(edge.high)) < 1e-6 * (edge.high - edge.low)


def test_a_year_or_a_month_counts_whole():
    assert FIT.predict(2010) == FIT.predict("2010") == pytest.approx(FIT.values["2010"].mean())
    assert FIT.predict("2010-03") == pytest.approx(FIT.values["2010-03-01"])
    decimal = gs.trend(SERIES.to_numpy(), time=1980 + YEARS)
    assert_allclose(figures(decimal.change(1985, "2010-03")), figures(FIT.change(1985, "2010-03")), rtol=1e-4)


def test_a_period_inside_a_gap_is_answered_less_surely():
    gapped = gs.trend(SERIES.mask((MONTHS.year > 1990) & (MONTHS.year < 2006))).change(1980, (1996, 1999))
    whole = FIT.change(1980, (1996, 1999))
    assert holds(gapped, 0.002 * 18**2)
    assert gapped.high - gapped.low > whole.high - whole.low


def test_intervals_cover_and_are_no_wider_than_they_need_be():
    fits = [gs.trend(0.002 * YEARS**2 + noise(seed), time=YEARS) for seed in range(40)]
    questions = {
        0.004 * 25: lambda fit: fit.rate(20, 30, per=1),
        0.004: lambda fit: fit.acceleration(per=1),
        0.002 * (35**2 - 5**2): lambda fit: fit.change(5, 35),
    }
    for truth, question in questions.items():
        values, lows, highs = np.transpose([figures(question(fit)) for fit in fits])
        assert np.mean((lows <= truth) & (truth <= highs)) >= 0.875
        assert np.mean(highs - lows) < 8 * np.sqrt(np.mean((values - truth) ** 2))


def test_a_line_is_not_said_to_accelerate():
    answers = [gs.trend(0.02 * YEARS + noise(seed)).acceleration() for seed in range(30)]
    assert all(one.low < one.high for one in answers)
    assert sum(holds(one, 0) for one in answers) >= 28
    assert [one.pvalue < 0.05 for one in answers] == [not holds(one, 0) for one in answers]


def test_a_line_s_rate_is_as_sure_at_its_start_as_at_its_end():
    bands = [gs.trend(0.02 * YEARS[:42] + noise(seed, 42, 0)).slope().band() for seed in range(10)]
    first, last = np.mean([(band.high - band.low)[[0, -1]] for band in bands], axis=0)
    assert first < 1.5 * last


def test_a_walk_s_rates_are_in_doubt():
    walks = 100 + np.random.default_rng(0).standard_normal((20, 600)).cumsum(axis=1)
    assert sum(holds(gs.trend(walk).rate(100, 400), 0) for walk in walks) >= 15


def test_an_exact_line_has_exact_answers():
    fit = gs.trend(3.0 + 2 * np.arange(50))
    assert_allclose(figures(fit.change(10, 20)), 20)
    assert (fit.rate().pvalue, fit.acceleration().pvalue) == (0, 1)


def test_a_kernel_smoother_s_interval_holds_its_own_value():
    answer = gs.trend(SERIES, bandwidth=1.0).acceleration()
    assert answer.low <= answer.value <= answer.high


def test_the_noise_that_two_series_share_cancels_in_their_difference():
    common = 5 * noise(1, memory=0.8)
    land, sea = (
        pd.Series(rate * YEARS + common + noise(rate_seed), MONTHS)
        for rate, rate_seed in ((0.025, 2), (0.02, 3))
    )
    faster, alone = gs.trend(land).minus(sea[60:]).rate(per="year"), gs.trend(land).rate(per="year")
    assert holds(faster, 0.005)
    assert faster.pvalue < 0.05
    assert faster.high - faster.low < (alone.high - alone.low) / 3
    with pytest.raises(gs.InputError, match="no time in common"):
        gs.trend(land[:100]).minus(sea[200:])


@given(st.floats(-6, 6), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_answers_follow_the_units_and_ignore_the_level_and_the_row_order(power, shift, seed):
    factor = 10.0**power
    fit = gs.trend((factor * (SERIES + shift)).sample(frac=1, random_state=seed))
    for name, periods in {"rate": (1990, 2000), "change": (1985, 2015), "acceleration": ()}.items():
        found, expected = (getattr(one, name)(*periods) for one in (fit, FIT))
        assert_allclose(figures(found), factor * figures(expected), rtol=1e-5)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (lambda: FIT.rate(2000, 1990), "must end after it starts"),
        (lambda: FIT.rate("1990-01-01", "1990-01-01"), "must end after it starts"),
        (lambda: FIT.rate(1970, 1990), "1970 lies outside the series"),
        (lambda: FIT.change(1990, "2020"), "2020 lies outside the series"),
        (lambda: FIT.change((1990, 1991, 1992), 2000), r"\(start, end\) pair"),
        (lambda: FIT.rate("soon"), "times like the series' first"),
        (lambda: FIT.rate(level=95), "level"),
    ],
)
def test_refusals(question, words):
    with pytest.raises(gs.InputError, match=words):
        question()


def test_a_certain_component_is_an_atom():
    mixture = StudentMixture(np.array([0.2, 0.8]), np.array([0.0, 10.0]), np.array([0.0, 1.0]), 30)
    assert mixture.interval(0.9) == (0.0, pytest.approx(10 + stats.t.isf(0.05 / 0.8, 30)))
    assert mixture.pvalue == pytest.approx(0.4)


def test_many_mixtures_at_once_are_each_alone():
    rng = np.random.default_rng(0)
    parts = rng.dirichlet(np.full(6, 0.3), 50), rng.normal(1, 0.3, (50, 6)), rng.lognormal(0, 0.7, (50, 6))
    many, each = StudentMixtures(*parts, 40), [StudentMixture(*row, 40) for row in zip(*parts, strict=True)]
    assert_allclose(np.transpose(many.interval(0.95)), [one.interval(0.95) for one in each], atol=0.02)
    assert_allclose(many.pvalue, [one.pvalue for one in each], atol=1e-5)


def test_q_values_count_only_what_was_tested():
    assert_allclose(
        qvalues(np.array([0.01, np.nan, 0.04, 0.03, 0.8])), [0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.8]
    )
