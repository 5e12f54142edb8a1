import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import groundswell as gs

PARAMS = dict(mean=0.2, ar1=0.5, omega=0.1, alpha1=0.15, beta1=0.75)
X = gs.simulate("ar(1)-garch(1,1)", PARAMS, 4000, df=6)


def threshold(params, past):
    return np.where(past[:, 0] > 0, params["above"], params["below"]) * past[:, 0], params["scale"]


THRESHOLD = gs.LocationScale(threshold, dict(above=0, below=0, scale=3), bounds={"scale": (1e-12, None)})


def test_mean_and_volatility_follow_their_closed_forms():
    fit = gs.fit(X, "ar(1)-garch(1,1)")
    mean, ar, omega, alpha, beta = fit.params.values()
    forecast, steps = fit.forecast(8), np.arange(8)
    assert_allclose(forecast.mean, mean + ar ** (steps + 1) * (X[-1] - mean))
    first = omega + alpha * fit.residuals[-1] ** 2 + beta * fit.volatility[-1] ** 2
    long_run = omega / (1 - alpha - beta)
    assert_allclose(forecast.volatility**2, long_run + (alpha + beta) ** steps * (first - long_run))


def test_tomorrows_risk_comes_from_the_residuals():
    fit = gs.fit(X, "ar(1)-garch(1,1)")
    forecast = fit.forecast(3)
    shocks = fit.standardized_residuals - fit.standardized_residuals.mean()
    outcomes = np.sort(forecast.mean[0] + forecast.volatility[0] * shocks)
    low, high = np.quantile(outcomes, [0.01, 0.99], method="weibull")
    # The law is a table, and its last ten values give way to a fitted tail.
    assert forecast.value_at_risk(0.99)[0] == pytest.approx(-low, rel=5e-3)
    assert forecast.value_at_risk(0.99, tail="upper")[0] == pytest.approx(high, rel=5e-3)
    assert forecast.expected_shortfall(0.99)[0] == pytest.approx(-outcomes[:40].mean(), rel=0.03)
    assert fit.forecast().value_at_risk(0.99999)[0] > -outcomes[0]
    with pytest.raises(gs.InputError, match=r"the most is 0\.9999"):
        forecast.value_at_risk(0.99999)


def test_cumulative_risk_of_white_noise_grows_as_the_root_of_time():
    forecast = gs.fit(np.random.default_rng(0).standard_normal(50_000), "white").forecast(9)
    assert_allclose(forecast.value_at_risk(0.99), norm.ppf(0.99), rtol=0.03)
    assert_allclose(
        forecast.value_at_risk(0.99, cumulative=True), norm.ppf(0.99) * np.arange(1, 10) ** 0.5, rtol=0.03
    )


@pytest.mark.parametrize(
    "model", ["arma(1,1)-gjr(1,1)", "egarch(1,1)", "ar(1)-aparch(1,1)", "ewma", THRESHOLD]
)
def test_extending_leaves_the_past_unchanged(model):
    series = pd.Series(X, pd.bdate_range("2000-01-03", periods=len(X)))
    fit = gs.fit(series[:3000], model)
    longer = fit.extend(series[3000:])
    assert (longer.params, longer.std_errors()) == (fit.params, fit.std_errors())
    assert longer.volatility.index.equals(series.index)
    assert_array_equal(longer.volatility[:3000], fit.volatility)
    assert longer.volatility.iloc[3000] == pytest.approx(fit.forecast().volatility[0])
    assert longer.conditional_mean.iloc[3000] == pytest.approx(fit.forecast().mean[0])
    with pytest.raises(gs.InputError, match="must come after"):
        fit.extend(series[2990:])


def test_a_threshold_autoregression_is_least_squares_in_each_regime():
    x = gs.simulate(THRESHOLD, dict(above=0.8, below=-0.6, scale=1.0), 2000)
    fit, previous = gs.fit(x, THRESHOLD), np.r_[x.mean(), x[:-1]]
    for name, rows in (("above", previous > 0), ("below", previous <= 0)):
        assert fit.params[name] == pytest.approx(previous[rows] @ x[rows] / (previous[rows] @ previous[rows]))
    assert fit.converged
    assert "above" in repr(fit)


@pytest.mark.parametrize("law", ["normal", "skew-t"])
def test_a_users_model_agrees_with_the_built_in_one_across_gaps(law):
    x = X.copy()
    x[[7, 8, 9, 500, 502]] = np.nan
    own = gs.LocationScale(
        lambda p, past: (p["mean"] + p["ar1"] * (past[:, 0] - p["mean"]), np.sqrt(p["omega"])),
        dict(mean=0, ar1=0, omega=5),
    )
    ours, theirs = gs.fit(x, "ar(1)", shocks=law), gs.fit(x, own, shocks=law)
    assert theirs.params == pytest.approx(ours.params, abs=2e-3)
    assert theirs.std_errors() == pytest.approx(ours.std_errors(), rel=5e-3)
    assert_allclose(theirs.forecast(4).mean, ours.forecast(4).mean, atol=0.02)
    assert_allclose(theirs._core.level_sensitivities(), ours._core.level_sensitivities(), atol=2e-3)
    assert (theirs._core.has_moving_mean, theirs._core.has_moving_volatility) == (True, False)
    again = gs.fit(x, own, params=theirs.params)
    assert (again.shocks, again.loglik, again.converged) == (law, pytest.approx(theirs.loglik), True)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_users_model_is_fitted_from_a_distant_start(unit):
    plain, scaled = gs.fit(X, THRESHOLD), gs.fit(unit * X, THRESHOLD)
    assert scaled.converged
    assert_allclose(scaled._core.params / [1, 1, unit], plain._core.params, rtol=1e-4)


def test_the_second_step_of_egarch_averages_the_variance_over_the_residuals():
    fit = gs.fit(X, "ar(1)-egarch(1,1)")
    mean, ar, omega, alpha, gamma, beta = fit.params.values()
    forecast, shocks = fit.forecast(2), fit.standardized_residuals
    news = alpha * (np.abs(shocks) - np.sqrt(2 / np.pi)) + gamma * shocks
    first = fit.forecast().volatility[0] ** 2
    assert_allclose(forecast.volatility**2, [first, np.exp(omega + news).mean() * first**beta], rtol=3e-3)
    assert_allclose(forecast.mean, mean + ar ** np.arange(1, 3) * (X[-1] - mean))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p, past: past[:5, 0], r"must return \(mean, scale\)"),
        (lambda p, past: (0, -p["a"]), "not positive"),
    ],
)
def test_a_faulty_model_function_is_explained(function, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(X, gs.LocationScale(function, {"a": 1.0}))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (dict(omega=1.0), "lacks ar1"),
        (dict(omega=1.0, ar=0.5), "Did you mean 'ar1'"),
        (dict(omega=-1.0, ar1=0.5), "omega > 0"),
        (dict(omega=1.0, ar1=1.5), "stationary"),
    ],
)
def test_bad_parameters_are_not_simulated(params, message):
    with pytest.raises(gs.InputError, match=message):
        gs.simulate("ar(1)", params, 10)
