"""Regressors and steps in an analysis."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import groundswell as gs

MONTHS = pd.date_range("1980", periods=480, freq="MS", name="month")
INDEX = pd.Series(gs.simulate("ar(1)", dict(ar1=0.8, omega=0.36), 480, rng=1), MONTHS, name="index")
MEAN = 20 + np.linspace(0, 4, 480) + 3 * INDEX
SERIES = (MEAN + np.random.default_rng(0).normal(0, 0.5, 480)).rename("heat")


def test_quantiles_include_the_effects_of_regressors():
    analysis = gs.analyze(SERIES.sample(frac=1, random_state=0), regressors=INDEX)
    table = analysis.quantiles([0.05, 0.5, 0.95]).sort_index()
    assert_allclose(table, MEAN.to_numpy()[:, None] + [-0.82, 0, 0.82], atol=0.3)
    assert analysis.distribution(MONTHS[100]).ppf(0.5) == pytest.approx(table[0.5].iloc[100], abs=1e-3)
    assert analysis.distribution().ppf(0.95) == pytest.approx(SERIES.quantile(0.95), abs=0.4)
    assert "regressor" in repr(analysis)


def test_a_forecast_uses_coming_regressors_and_allows_for_unknown_ones():
    known = gs.analyze(SERIES.mask(MONTHS.year == 2019), regressors=INDEX).forecast(12).to_frame()
    assert_allclose(known["median"], MEAN[-12:], atol=0.3)
    assert_allclose(known["high"] - known["low"], 2 * 1.96 * 0.5, rtol=0.15)
    unknown = gs.analyze(SERIES, regressors=INDEX).forecast(24).to_frame()
    spreads = np.sqrt(0.25 + 9 * (1 - 0.64 ** np.arange(1, 25)))
    assert_allclose(unknown["high"] - unknown["low"], 2 * 1.96 * spreads, rtol=0.15)
    assert unknown["median"].iloc[0] == pytest.approx(24 + 2.4 * INDEX.iloc[-1], abs=0.5)


def test_ranges_allow_for_the_error_of_a_coefficient():
    """Far beyond the prices on record, that error is nearly all there is. Least squares gives its size."""
    rng = np.random.default_rng(2)
    price = np.append(rng.normal(10, 1, 200), 110)
    sales = np.append(2000 - 8 * price[:200] + rng.normal(0, 3, 200), np.nan)
    analysis, error = gs.analyze(sales, regressors={"price": price}), 100 * 3 / np.sqrt(200)
    ahead = analysis.forecast().to_frame().iloc[0]
    assert ahead["high"] - ahead["low"] == pytest.approx(3.92 * np.hypot(error, 3), rel=0.2)
    assert np.ptp(analysis.distribution(200).interval("ppf", 0.5)) == pytest.approx(3.92 * error, rel=0.2)


def test_a_given_step_is_kept_even_if_it_is_slight():
    y = 10 + 0.05 * (np.arange(200) >= 120) + np.random.default_rng(0).standard_normal(200)
    assert [step.time for step in gs.analyze(y, breaks=[120]).trend.breaks] == [120]
    assert gs.analyze(y).is_flat


def test_the_distribution_steps_with_the_level():
    y = 50 + 12 * (np.arange(300) >= 200) + np.random.default_rng(1).standard_normal(300)
    analysis = gs.analyze(y)
    assert_allclose(analysis.quantiles(0.5, [199, 200, 320])[0.5], [50, 62, 62], atol=0.5)
    assert np.ptp(analysis.distribution(299).interval("ppf", 0.5)) < 1.2
    assert not gs.analyze(y, breaks=None, transform="none").trend.breaks


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: gs.analyze(SERIES, regressors=INDEX, transform="diff"), "act on the level"),
        (lambda: gs.analyze(SERIES, breaks="2000", transform="log-returns"), "act on the level"),
        (lambda: gs.analyze(SERIES > 22, regressors=INDEX), "takes only 2 values"),
        (lambda: gs.analyze(SERIES, regressors=INDEX).distribution("2021-01"), "unknown at 2021-01"),
        (lambda: gs.analyze(SERIES, regressors=INDEX).return_level(10), "analyse without them"),
    ],
)
def test_what_makes_no_sense_is_refused(ask, message):
    with pytest.raises(gs.InputError, match=message):
        ask()


def test_the_command_takes_regressors_and_breaks(cli, tmp_path):
    file, report = tmp_path / "heat.csv", tmp_path / "report.html"
    pd.concat([SERIES + 5 * (MONTHS.year >= 2000), INDEX], axis=1).to_csv(file)
    options = "--column", "heat", "--regressor", "index", "--breaks", "2000-01"
    trend = json.loads(cli("analyze", file, *options, "--json", "--report", report)[1])["trend"]
    assert trend["coefficients"][0]["value"] == pytest.approx(3, abs=0.1)
    assert trend["breaks"][0]["size"]["value"] == pytest.approx(5, abs=0.5)
    assert "--regressor is for one series" in cli("analyze", file, file, *options)[2]


def test_a_report_names_its_regressors_in_the_call(tmp_path):
    analysis = gs.analyze(SERIES, regressors=INDEX, breaks=None)
    page = analysis.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "gs.analyze(y, regressors=regressors, breaks=None)" in page
