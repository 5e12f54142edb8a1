import literal_model
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import prices, returns
from scipy import stats
from scipy.special import logit

import groundswell as gs
from groundswell.models.quantiles import Quantiles
from groundswell.models.search.peaks import Search

X = returns(n=500)


def log_prior(params, x):
    """As the manual's table gives it."""
    size = np.sqrt(np.pi / 2) * np.abs(x - x.mean()).mean()
    p = params
    rows = [
        (p["mean"] / size, 0.02, 0.012),
        (np.log(p["sigma"] / size), 0.1, 0.5),
        (logit(p["phi1"]), 6, 0.5),
        (np.log(p["kappa1"]), -4, 0.25),
        (p["gamma1"], 0.004, 0.008),
        (logit(p["phi2"]), 2, 0.6),
        (np.log(p["kappa2"]), -3.4, 0.4),
        (p["gamma2"], 0.022, 0.035),
        (1 / p["nu"], 0.155, 0.05),
        (p["skew"], -0.04, 0.08),
    ]
    return sum(stats.t.logpdf(value, 8, centre, spread) for value, centre, spread in rows)


def test_the_estimate_is_the_posterior_mode():
    x, fit = X.to_numpy(), gs.fit(X)
    assert (fit.model, fit.shocks, fit.converged) == ("two-speed", "skew-t", True)

    def height(**moved):
        params = fit.params | moved
        return literal_model.loglik_terms(x, params, "two-speed").sum() + log_prior(params, x)

    for name, error in fit.std_errors().items():
        up, down = (height(**{name: fit.params[name] + step}) for step in (error / 100, -error / 100))
        assert abs(up - down) < 1e-5
    assert fit.candidates.loc[0, ["loglik_shocks", "bic_shocks"]].tolist() == ["skew-t", "t"]


def test_the_evidence_is_the_integral_over_the_prior():
    search, model = Search(X.to_numpy()[:100].copy(), True), gs.fit(X)._core.model
    centres, precisions = search.prior(model)
    draws = centres + np.random.default_rng(0).standard_t(8, (4000, 10)) / precisions
    logliks = [search.climb(model, point, np.inf).loglik for point in draws.clip(*model.box)]
    integral = np.logaddexp.reduce(logliks) - np.log(len(draws))
    assert search.log_evidence(search.best(model)) == pytest.approx(integral, abs=0.7)


def test_a_calm_year_of_returns_does_not_get_constant_volatility():
    calm = np.random.default_rng(0).normal(0, 0.01, (10, 250))
    assert {gs.fit(pd.Series(x, X.index[:250])).model for x in calm} == {"two-speed"}
    assert {gs.risk(x, horizon=1).fits[None].model for x in calm} == {"two-speed"}
    assert {gs.fit(x).model for x in calm} == {"white"}


def test_other_noise_overrules_the_prior():
    days, rng = pd.date_range("2000", periods=4000), np.random.default_rng(1)
    assert gs.fit(pd.Series(rng.normal(size=4000), days)).model == "white"
    long = gs.fit(X).simulate(30_000, shocks="skew-t")
    assert gs.fit(long).model == "two-speed"
    assert gs.fit(50 + X, "two-speed").params["mean"] == pytest.approx(50, abs=0.002)


def test_a_past_drift_is_not_tomorrows_mean():
    x = X[:250] - X[:250].mean()
    plain, rallied = (gs.fit(y).forecast() for y in (x, x + 0.15 * x.std()))
    assert rallied.mean[0] - plain.mean[0] < 0.015 * x.std()
    assert rallied.quantile(0.5)[0] - plain.quantile(0.5)[0] < 0.02 * x.std()


@pytest.mark.parametrize("day", [200, 499])
def test_one_crash_raises_the_volatility_within_bounds(day):
    crashed = X.mask(X.index == X.index[day], -60 * X.std())
    fit, plain = gs.fit(crashed), gs.fit(X)
    after = np.append(fit.volatility, fit.forecast().volatility)[day + 1]
    assert 2 < after / fit.volatility.iloc[day] < 8
    assert fit.volatility[:190].mean() == pytest.approx(plain.volatility[:190].mean(), rel=0.2)
    assert fit.forecast(10).value_at_risk(cumulative=True)[-1] < 60 * X.std()


@pytest.mark.parametrize(
    "law", [stats.t(4), stats.norm(), stats.uniform(-1, 2)], ids=["t", "normal", "uniform"]
)
def test_the_tail_goes_on_past_the_last_residual(law):
    samples = law.rvs((60, 1000), random_state=0)
    found = [gs.fit(x, "white").forecast().value_at_risk(0.9997)[0] for x in samples]
    assert np.median(found) == pytest.approx(law.ppf(0.9997), rel=0.12)


def test_a_table_of_quantiles_has_the_laws_risk():
    shares = stats.logistic.cdf(np.linspace(-18, 18, 300))
    loss = Quantiles(shares, stats.t.ppf(shares, 5)).mapped(lambda value: 1 - 2 * value)
    quantile = stats.t.ppf(0.99, 5)
    shortfall = stats.t(5).expect(lb=quantile, conditional=True)
    assert_allclose(loss.risk(0.99), 1 + 2 * np.array([quantile, shortfall]), rtol=2e-3)


def test_a_level_has_quantiles_and_no_value_at_risk():
    forecast = gs.fit(prices()).forecast(2)
    with pytest.raises(gs.InputError, match="such as a price"):
        forecast.value_at_risk()
    assert forecast.to_frame()["value_at_risk"].isna().all()
    assert forecast.quantile(0.01)[0] < prices().iloc[-1] < forecast.quantile(0.99)[0]
    assert "value at risk" not in str(forecast)


def test_empty_rows_at_the_end_are_not_time_that_has_passed():
    padded = np.append(X, np.full(3000, np.nan))
    assert_allclose(*(gs.fit(x, "gjr(1,1)").forecast().value_at_risk() for x in (X, padded)), rtol=1e-6)


@pytest.mark.parametrize(
    ("scale", "later", "message"),
    [
        (1, prices(n=500)[495:496], "prices after returns"),
        (1, 100 * X[495:], "percent after fractions"),
        (100, X[495:], "percent after fractions"),
        (1, X[495:].shift(298, "D"), "start 299 days after"),
    ],
)
def test_unlike_values_are_not_appended(scale, later, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(scale * X[:495]).extend(later)


def test_a_crash_may_be_appended():
    fit = gs.fit(X)
    assert fit.extend(-20 * X.std()).forecast().volatility[0] > 2 * fit.forecast().volatility[0]
