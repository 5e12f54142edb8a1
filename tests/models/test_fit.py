import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import groundswell as gs
from groundswell.models.names import parse_model
from groundswell.models.search import peaks
from groundswell.models.shocks.student import profile_loglik

GARCH = dict(omega=0.1, alpha1=0.15, beta1=0.75)
seeds = st.integers(0, 10_000)


def returns(n=1500, seed=0):
    return gs.simulate("ar(1)-garch(1,1)", GARCH | dict(ar1=0.4, mean=1.0), n, rng=seed)


@given(seeds, st.sampled_from([1e-9, 0.01, 1e9]), st.sampled_from(["auto", "arma(1,1)-gjr(1,1)"]))
def test_units_carry_through(seed, unit, model):
    x = returns(800, seed)
    plain, scaled = gs.fit(x, model), gs.fit(unit * x, model)
    factors = [{"mean": unit, "omega": unit**2}.get(name, 1) for name in plain.params]
    assert scaled.model == plain.model
    assert_allclose(scaled._core.params / factors, plain._core.params, atol=1e-5)
    assert_allclose(
        np.array([*scaled.std_errors().values()]) / factors, [*plain.std_errors().values()], rtol=1e-3
    )
    assert scaled.loglik == pytest.approx(plain.loglik - len(x) * np.log(unit))


def test_values_near_a_trillion_that_vary_by_one():
    x = returns()
    plain, shifted = gs.fit(x), gs.fit(x + 1e12)
    assert_allclose(shifted.volatility, plain.volatility, rtol=2e-3)
    assert shifted.std_errors() == pytest.approx(plain.std_errors(), rel=5e-3)


@given(seeds)
def test_dated_rows_may_come_in_any_order(seed):
    series = pd.Series(returns(300), pd.date_range("2001-01-01", periods=300))
    shuffled = series.sample(frac=1, random_state=seed)
    volatility = gs.fit(shuffled, "garch(1,1)").volatility
    assert volatility.index.equals(shuffled.index)
    assert_array_equal(volatility.sort_index(), gs.fit(series, "garch(1,1)").volatility)


@given(seeds, st.sampled_from(["arma(2,1)", "gjr(1,1)", "garch(2,2)", "arma(1,1)-garch(1,1)"]))
def test_a_fit_never_ends_below_a_nested_model(seed, model):
    x = np.random.default_rng(seed).standard_t(3, 200)
    fit = gs.fit(x, model)
    for nested in parse_model(model).nested():
        assert fit.loglik >= gs.fit(x, nested.name).loglik - 1e-6


def test_a_parameter_on_its_bound_is_flagged_and_has_a_standard_error():
    # Large and small values alternate, which asks for a negative alpha.
    x = np.random.default_rng(1).standard_normal(1000) * np.tile([1.0, 3.0], 500)
    fit = gs.fit(x, "arch(1)")
    assert (fit.at_bound, fit.params["alpha1"], fit.converged) == (("alpha1",), 0.0, True)
    for kind in ("robust", "hessian", "opg"):
        assert all(0 < error < 1 for error in fit.std_errors(kind).values())
    assert "on its bound" in repr(fit)


def test_garch_on_white_noise_finds_a_steady_volatility():
    fit = gs.fit(np.random.default_rng(2).standard_normal(3000), "garch(1,1)")
    assert fit.converged
    assert_allclose(fit.volatility, 1, atol=0.15)


@pytest.mark.parametrize(
    ("model", "params", "df"),
    [
        ("garch(1,1)", dict(omega=0.02, alpha1=0.1, beta1=0.9), None),
        ("ar(1)", dict(ar1=0.999, omega=1.0), None),
        ("ma(1)", dict(ma1=-0.98, omega=1.0), None),
        ("arma(1,1)", dict(ar1=0.6, ma1=0.3, omega=1.0), 2.5),
    ],
)
def test_hard_models_are_recovered(model, params, df):
    fit = gs.fit(gs.simulate(model, params, 5000, df=df, rng=4), model)
    assert fit.converged
    for name in params.keys() - {"omega"}:
        assert fit.params[name] == pytest.approx(params[name], abs=0.04)


def test_a_variance_without_a_long_run_level_stays_finite_across_a_long_gap():
    x = gs.simulate("arch(1)", dict(omega=1.0, alpha1=2.5), 500)
    fit = gs.fit(np.append(x, np.full(3000, np.nan)), "arch(1)")
    assert fit.converged
    assert fit.params == pytest.approx(gs.fit(x, "arch(1)").params)
    assert fit.std_errors() == pytest.approx(gs.fit(x, "arch(1)").std_errors())


@pytest.mark.parametrize("model", ["arch(1)", "garch(1,1)", "gjr(2,1)", "egarch(1,1)", "aparch(1,1)"])
def test_one_crash_leaves_the_persistence_at_most_one(model):
    x = np.random.default_rng(0).standard_normal(500)
    x[250:253] = -8, -60, 40
    fit = gs.fit(x, model)
    assert fit.diagnostics.persistence <= 1
    assert fit.forecast(10).value_at_risk(0.95, cumulative=True)[-1] < 60


def test_output_that_is_zero_at_night_takes_a_bounded_search(monkeypatch):
    daylight = np.maximum(np.sin(np.arange(4800) * np.pi / 12), 0).round(9)
    solar = daylight * np.random.default_rng(0).uniform(0.6, 1, 4800)
    searches = set()
    climb = peaks.Search.climb
    monkeypatch.setattr(
        peaks.Search, "climb", lambda search, *rest: searches.add(search) or climb(search, *rest)
    )
    gs.fit(solar), gs.analyze(solar)
    assert 0 < sum(search.passes for search in searches) < 5000


def test_a_search_stops_restarting_when_its_passes_are_spent(monkeypatch):
    x, model = np.random.default_rng(0).standard_normal(300), parse_model("arma(3,3)-gjr(2,2)")
    free, limited = peaks.Search(x, True), peaks.Search(x, True)
    free.best(model)
    monkeypatch.setattr(peaks, "MOST_PASSES", 200)
    assert limited.best(model).loglik > limited.white.loglik
    assert limited.passes < free.passes / 5


def test_half_the_values_missing():
    x = returns(8000)
    x[np.random.default_rng(0).random(8000) < 0.5] = np.nan
    fit = gs.fit(x, "ar(1)-garch(1,1)")
    assert fit.params["ar1"] == pytest.approx(0.4, abs=0.05)
    assert_array_equal(np.isnan(fit.residuals), np.isnan(x))
    assert np.isfinite(fit.volatility).all()


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("white", dict(omega=1.0)),
        ("ar(2)", dict(ar1=0.0, ar2=0.4, omega=1.0)),
        ("ma(1)", dict(ma1=0.7, omega=1.0)),
        ("arma(1,1)", dict(ar1=0.8, ma1=0.5, omega=1.0)),
        ("arch(1)", dict(omega=1.0, alpha1=0.5)),
        ("garch(1,1)", GARCH),
        ("ar(1)-gjr(1,1)", dict(ar1=-0.3, omega=0.1, alpha1=0.02, gamma1=0.2, beta1=0.8)),
    ],
)
def test_the_automatic_choice_finds_the_model_under_heavy_tails(model, params):
    fits = [gs.fit(gs.simulate(model, params, 4000, df=5, rng=seed)) for seed in range(10)]
    assert sum(fit.model == model for fit in fits) >= 8
    assert fits[0].candidates["model"][0] == fits[0].model
    assert fits[0].candidates["bic"].is_monotonic_increasing


@pytest.mark.parametrize("df", [3, 8, 40])
def test_student_likelihood_reaches_the_maximum(df):
    shocks = np.random.default_rng(df).standard_t(df, 3000)
    best = stats.t.logpdf(shocks, *stats.t.fit(shocks, floc=0)).sum()
    assert profile_loglik(shocks) == pytest.approx(best, abs=0.5)


def test_diagnostics_tell_a_right_model_from_a_wrong_one():
    truth = dict(ar1=0.5, omega=0.1, alpha1=0.1, beta1=0.7)
    series = [gs.simulate("ar(1)-garch(1,1)", truth, 4000, rng=seed) for seed in range(100)]
    assert sum(gs.fit(x, "ar(1)-garch(1,1)").diagnostics.root_n for x in series) >= 93
    x = series[0]
    right, wrong = gs.fit(x, "ar(1)-garch(1,1)"), gs.fit(x, "white").diagnostics
    assert right.diagnostics.persistence == pytest.approx(right.params["alpha1"] + right.params["beta1"])
    assert not wrong.root_n
    assert "still correlated" in wrong.verdict
    centred, n = x - x.mean(), len(x)
    literal = sum((centred[k:] @ centred[:-k] / (centred @ centred)) ** 2 / (n - k) for k in range(1, 11))
    assert wrong.ljung_box.statistic == pytest.approx(n * (n + 2) * literal)


def test_a_simulation_from_a_fit_has_its_dynamics():
    fit = gs.fit(returns(3000), "ar(1)-garch(1,1)")
    assert_array_equal(fit.simulate(50), fit.simulate(50))
    assert gs.fit(fit.simulate(100_000), fit).params == pytest.approx(fit.params, abs=0.03)


def test_a_fit_is_immutable_and_pickles():
    x = returns()
    fit = gs.fit(x)
    before = fit.residuals.copy()
    x[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(fit)).residuals, before)
    with pytest.raises(ValueError, match="read-only"):
        fit.volatility[0] = 1
    for core in (fit._core, pickle.loads(pickle.dumps(fit))._core):
        for array in (
            core.params,
            core.at_bound,
            core.data,
            core.mean,
            core.scale,
            core.standardized,
            core.shocks,
        ):
            with pytest.raises(ValueError, match="read-only"):
                array[-1] = 0.1
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit._core = None


@pytest.mark.parametrize(
    ("model", "n", "message"),
    [
        ("garch(1,1)", 13, "at least 30 observed values"),
        ("grach(1,1)", 100, r"Did you mean 'garch\(1,1\)'"),
        ("garch(1)", 100, "is not a model"),
        ("ar(1)-arma(1,1)", 100, "is not a model"),
        ("egarch(1,1)-ewma", 100, "is not a model"),
        ("egarch(0,1)", 100, "no shock lag"),
        ("garch(0,1)", 100, "no shock lag"),
        ("ar(500)", 100, "too large"),
        (np.mean, 100, "LocationScale"),
    ],
)
def test_a_bad_model_is_named(model, n, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(returns(n), model)
