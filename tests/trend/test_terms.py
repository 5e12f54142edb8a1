"""Steps, regressors and cycles that drift."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import groundswell as gs

N = 360
X, MONTHS = np.linspace(0, 1, N), pd.date_range("1990-01-01", periods=N, freq="MS")
WAVE = np.sin(2 * np.pi * np.arange(N) / 12)


def noise(seed, memory=0.0, n=N):
    """Of variance 1."""
    shocks = np.random.default_rng(seed).standard_normal(n + 200)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[200:]


def covers(band, truth):
    return np.all((band.low <= truth) & (truth <= band.high))


def test_the_nile_drops_after_1898(request):
    fit = gs.trend(gs.read_series(request.config.rootpath / "examples/nile.csv"))
    (step,) = fit.breaks
    assert step.earliest <= 1898 < step.time == 1899 <= step.latest < 1904
    assert step.size.low < -250 < step.size.high < -100
    assert fit.predict(1895) - fit.predict(1902) > step.probability * -step.size.value
    assert "from 1899" in repr(fit)
    assert fit.test_linear().pvalue < gs.trend(fit.values + fit.residuals, breaks=None).test_linear().pvalue
    assert fit.to_dict()["breaks"][0]["time"] == 1899


@pytest.mark.parametrize("memory", [0.0, 0.95])
def test_a_step_of_three_deviations_is_found_dated_and_covered(memory):
    truth = X + 3 * (np.arange(N) >= 142)
    fits = [gs.trend(truth + noise(seed, memory)) for seed in range(20)]
    steps = [fit.breaks[0] for fit in fits if len(fit.breaks) == 1]
    assert sum(step.earliest <= 142 <= step.latest < step.earliest + 8 for step in steps) >= 16
    assert sum(step.size.low < 3 < step.size.high for step in steps) >= 0.85 * len(steps)
    assert sum(covers(fit.band(simultaneous=True), truth) for fit in fits) >= 16


def test_a_simultaneous_band_takes_in_a_step_that_is_only_possible():
    truth = 3.0 * (np.arange(60) >= 35)
    series = [truth + noise(seed, 0.6, 60) for seed in range(30)]
    unfound = [y for y in series if not gs.trend(y).breaks]
    searched, smooth = (
        np.mean([covers(gs.trend(y, breaks=breaks).band(simultaneous=True), truth) for y in unfound])
        for breaks in ("auto", None)
    )
    assert smooth < 0.6 < 0.85 < searched


def test_the_doubt_about_a_step_is_in_the_error(request):
    flow = gs.read_series(request.config.rootpath / "examples/nile.csv")
    found, sure = gs.trend(flow), gs.trend(flow, breaks=1899)
    assert found.breaks[0].probability < 0.9 < sure.breaks[0].probability
    assert found.std_error(1905) > 1.1 * sure.std_error(1905)
    assert found.change(1893, 1905).high > sure.change(1893, 1905).high + 30


def test_two_steps_beside_a_cycle_and_a_gap():
    y = pd.Series(4.0 * (X > 0.3) - 6 * (X > 0.7) + 2 * WAVE + noise(1), MONTHS)
    fit = gs.trend(y.mask((X > 0.45) & (X < 0.55)))
    assert [step.time for step in fit.breaks] == [MONTHS[X > 0.3][0], MONTHS[X > 0.7][0]]
    assert_allclose([step.size.value for step in fit.breaks], [4, -6], atol=0.6)
    assert fit.periods == ("year",)


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: 5 * X**2 + noise(seed, 0.8),
        lambda seed: 6 / (1 + np.exp(10 - 20 * X)) + noise(seed),
        lambda seed: np.exp(1.2 * noise(seed, 0.8)),
        lambda seed: noise(seed, 0.97) + 2 * (np.arange(N) == 100 + seed),
        lambda seed: 100 + np.random.default_rng(seed).standard_t(3, N).cumsum(),
    ],
    ids=["curve", "steep", "floods", "spike", "walk"],
)
def test_no_step_is_invented(make):
    assert sum(bool(gs.trend(make(seed)).breaks) for seed in range(20)) <= 1


def test_steps_may_be_given_or_ruled_out():
    y = pd.Series(0.5 * (MONTHS.year >= 2000) + noise(2), MONTHS)
    (step,) = gs.trend(y, breaks="2000").breaks
    assert step.time == step.earliest == step.latest == pd.Timestamp("2000-01-01")
    assert step.size.low < 0.5 < step.size.high
    assert gs.trend(y + 5 * (X > 0.5)).breaks
    assert not gs.trend(y + 5 * (X > 0.5), breaks=None).breaks


STEPPED = pd.Series(X + 4 * (X > 0.6) + noise(3, 0.6), MONTHS)
DRIVER = pd.Series(noise(4, 0.8), MONTHS, name="driver")
DRIVEN = pd.Series(X**2 + 0.5 * DRIVER + 0.3 * noise(5, 0.3), MONTHS, name="y")


@given(st.floats(-6, 6), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_steps_and_coefficients_follow_the_units_and_ignore_the_level_and_the_row_order(power, shift, seed):
    def changed(series):
        return (10.0**power * (series + shift)).sample(frac=1, random_state=seed)

    (step,), (expected,) = gs.trend(changed(STEPPED)).breaks, gs.trend(STEPPED).breaks
    assert step[:3] == expected[:3]
    assert step.size.value == pytest.approx(10.0**power * expected.size.value, rel=1e-5)
    found, usual = (gs.trend(DRIVEN, regressors=one).coefficients for one in (changed(DRIVER), DRIVER))
    assert_allclose(found.iloc[0, :3] * 10.0**power, usual.iloc[0, :3], rtol=1e-5)


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_a_coefficient_s_interval_covers_and_is_no_wider_than_it_need_be(memory):
    drivers = [noise(100 + seed, memory) for seed in range(30)]
    fits = [gs.trend(2 * X**2 + one + noise(seed, 0.6), regressors=one) for seed, one in enumerate(drivers)]
    table = pd.concat(fit.coefficients for fit in fits)
    assert ((table["low"] < 1) & (table["high"] > 1)).sum() >= 26
    assert (table["high"] - table["low"]).mean() < 6 * np.sqrt(((table["value"] - 1) ** 2).mean())


def test_a_coefficient_is_near_generalised_least_squares_under_the_true_noise():
    y, columns = X + DRIVER.to_numpy() + noise(6, 0.7), np.column_stack((DRIVER, X, np.ones(N)))
    white = lfilter([1, -0.7], [np.sqrt(0.51)], np.column_stack((columns, y)), axis=0)[1:]
    best = np.linalg.lstsq(white[:, :-1], white[:, -1])[0][0]
    error = np.sqrt(np.linalg.inv(white[:, :-1].T @ white[:, :-1])[0, 0])
    value, low, high, _ = gs.trend(y, regressors=DRIVER.to_numpy()).coefficients.iloc[0]
    assert value == pytest.approx(best, abs=0.6 * error)
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.25)


def test_the_parts_add_up_and_the_regressor_narrows_the_rate():
    fit, plain = gs.trend(DRIVEN + WAVE, regressors=DRIVER), gs.trend(DRIVEN + WAVE)
    assert_allclose(fit.values + fit.seasonal + fit.effects + fit.residuals, DRIVEN + WAVE)
    assert fit.residuals.std() == pytest.approx(0.3, rel=0.1)
    assert fit.rate().high - fit.rate().low < 0.6 * (plain.rate().high - plain.rate().low)
    assert "effects" in fit.to_frame()
    assert "effects" not in plain.to_frame()


def test_a_regressor_that_is_much_like_the_trend_widens_its_band():
    slow = X + 0.03 * noise(7)
    with_it, without = (gs.trend(noise(8), regressors=one).std_error(N - 1) for one in (slow, None))
    assert with_it > 3 * without


def test_every_form_of_regressor_gives_the_same_coefficient():
    longer = DRIVER.reindex(pd.date_range("1980", periods=600, freq="MS"), fill_value=9.0)
    values, expected = DRIVER.to_numpy(), gs.trend(DRIVEN, regressors=DRIVER).coefficients
    forms = [longer, longer.shift(14, "D"), DRIVER.to_period(), DRIVER.to_frame(), {"a": values}, [DRIVER]]
    for form in [*forms, values, values.tolist(), values[:, None], pl.DataFrame({"a": values})]:
        assert_allclose(gs.trend(DRIVEN, regressors=form).coefficients, expected)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"regressors": DRIVER[12:]}, "'driver' is missing at 12 of the series' times, first at 1990-01-01"),
        ({"regressors": np.ones(N)}, "'x1' is constant"),
        ({"regressors": {"a": DRIVER, "b": 2 * DRIVER + 1}}, "'b' is collinear with 'a'"),
        ({"regressors": np.exp(X)}, "cannot be told from a smooth trend"),
        ({"regressors": 1.0 * (MONTHS.year >= 2000), "breaks": 2000}, "with any steps"),
        ({"regressors": WAVE, "period": 12}, "repeats with the series' cycles"),
        ({"regressors": np.arange(5)}, "5 values for 360 rows"),
        ({"regressors": [DRIVER, DRIVER]}, "Two regressors are called 'driver'"),
        ({"regressors": "driver"}, "cannot be used"),
        ({"regressors": np.random.default_rng(0).random((N, 100))}, "can bear 59 regressors"),
        ({"breaks": "1950"}, "lies outside the series"),
        ({"breaks": "often"}, "must be 'auto', None or times"),
        ({"breaks": ["2000", "2000-01"]}, "too few values"),
        ({"breaks": "1990"}, "too few values"),
        ({"breaks": "2000", "window": "5 years"}, "Only the default method takes breaks"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(gs.InputError, match=words):
        gs.trend(DRIVEN, **options)


def test_a_cycle_that_grows_is_followed_within_its_band():
    truth = (3 + 2 * X) * WAVE
    fit = gs.trend(pd.Series(X + truth + 0.5 * noise(9, 0.5), MONTHS))
    band = fit.seasonal_band()
    assert fit.drifting == ("year",)
    assert np.ptp(fit.seasonal["2018"]) / np.ptp(fit.seasonal["1991"]) == pytest.approx(4.9 / 3.1, abs=0.2)
    assert np.mean((band.low <= truth) & (truth <= band.high)) > 0.93
    assert np.mean(band.high - band.low) < 0.7
    first, last = (line.get_ydata() for line in fit.plot_cycles().lines)
    assert_allclose([first, last], [fit.seasonal["1990"], fit.seasonal["2019"]])


def test_a_cycle_that_holds_still_is_not_said_to_drift():
    fits = [gs.trend(pd.Series(X + 3 * WAVE + noise(seed, 0.5), MONTHS)) for seed in range(20)]
    assert sum(bool(fit.drifting) for fit in fits) <= 1


def test_a_short_record_s_cycle_as_large_as_its_noise_is_found():
    def share_found(size):
        series = (pd.Series(size * WAVE[:60] + noise(seed, 0.5, 60), MONTHS[:60]) for seed in range(80))
        return np.mean([bool(gs.trend(y).periods) for y in series])

    assert share_found(np.sqrt(2)) >= 0.9
    assert share_found(0.0) <= 0.1


def test_a_cycle_does_not_hide_that_values_are_tied():
    ice = np.clip(
        0.5 + 0.8 * WAVE - 0.3 * X + 0.2 * np.array([noise(seed, 0.6) for seed in range(300)]), 0, 1
    )
    truth = np.polyfit(np.arange(30), ice.mean(axis=0).reshape(30, 12).mean(axis=1), 1)[0]
    rates = [gs.trend(pd.Series(y, MONTHS)).rate(per="year") for y in ice[:25]]
    assert sum(rate.low < truth < rate.high for rate in rates) >= 23


def test_the_plot_shows_steps_and_regressors():
    labels = gs.trend(STEPPED + DRIVER, regressors=DRIVER).plot().get_legend_handles_labels()[1]
    assert {"trend and regressors", "date of a step (95%)"} < set(labels)


def test_the_command_line_takes_regressors_and_breaks(cli, tmp_path):
    file, table = tmp_path / "in.csv", tmp_path / "out.csv"
    pd.concat([DRIVER, DRIVEN], axis=1).rename_axis("date").to_csv(file)
    options = "--regressor", "driver", "--breaks", "2000,2010-06"
    code, output, _ = cli("trend", file, *options, "--json", "--output", table)
    found, expected = json.loads(output), gs.trend(DRIVEN, regressors=DRIVER, breaks=[2000, "2010-06"])
    assert code == 0
    assert [step["time"][:7] for step in found["breaks"]] == ["2000-01", "2010-06"]
    assert found["coefficients"][0]["low"] == pytest.approx(expected.coefficients.loc["driver", "low"])
    assert_allclose(pd.read_csv(table)["effects"], expected.effects, atol=1e-9)
    table.unlink()
    for wrong, words in {("--regressor", "drivr"): "driver", ("--per", "year"): "only for a NetCDF"}.items():
        code, _, errors = cli("trend", file, *wrong, "--output", table)
        assert code != 0
        assert words in errors
        assert not table.exists()
