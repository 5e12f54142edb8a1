"""Every volatility process and law of shocks, through the public calls."""

import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import cumulative_trapezoid

import groundswell as gs
from groundswell.models.mean.arma import Arma
from groundswell.models.names import laws
from groundswell.models.search.estimation import fit_model
from groundswell.models.specification import model_of
from groundswell.models.volatility.ewma import Ewma
from groundswell.support.compiled import stepwise

SHAPE = dict(nu=6.0, skew=-0.2)
TRUTHS = {
    "ar(1)-gjr(1,1)": dict(mean=0.1, ar1=0.3, omega=0.05, alpha1=0.05, gamma1=0.1, beta1=0.85),
    "egarch(1,1)": dict(mean=0.1, omega=0.01, alpha1=0.2, gamma1=-0.1, beta1=0.93),
    "aparch(1,1)": dict(mean=0.1, omega=0.05, alpha1=0.12, gamma1=0.3, beta1=0.83, delta=1.4),
    "ewma": dict(mean=0.0, decay=0.98),
}
families = pytest.mark.parametrize("model", TRUTHS)


def series(model="egarch(1,1)", n=2000, seed=0):
    return gs.simulate(model, TRUTHS[model] | SHAPE, n, rng=seed)


@pytest.mark.parametrize("name", laws())
def test_a_law_is_standardised_and_its_quantiles_and_draws_follow_its_density(name):
    law, grid = laws()[name], np.linspace(-150, 150, 300_001)
    shape = np.array([SHAPE[parameter] for parameter in law.parameter_names])
    density, levels = np.exp(law.log_densities(shape, grid)[0]), np.array([0.01, 0.3, 0.5, 0.7, 0.99])
    assert_allclose([np.trapezoid(density * grid**power, grid) for power in range(3)], [1, 0, 1], atol=1e-5)
    quantiles = law.quantile(shape, levels)
    assert_allclose(
        np.interp(quantiles, grid, cumulative_trapezoid(density, grid, initial=0)), levels, atol=1e-6
    )
    draws = law.draw(shape, (100_000, 1), np.random.default_rng(0))
    assert_allclose((draws < quantiles).mean(axis=0), levels, atol=0.005)


@families
def test_estimates_scatter_around_the_truth_as_their_standard_errors_say(model):
    fits = [gs.fit(series(model, 3000, seed), model, shocks="skew-t") for seed in range(40)]
    truth = TRUTHS[model] | SHAPE
    errors = [[(fit.params[name] - truth[name]) / fit.std_errors()[name] for name in truth] for fit in fits]
    assert all(fit.converged for fit in fits)
    assert_allclose(np.sqrt(np.mean(np.square(errors), axis=0)), 1, atol=0.45)


@families
@given(st.integers(0, 1000), st.sampled_from([1e-9, 0.01, 1e9]), st.sampled_from([0, -50]))
def test_units_and_shifts_carry_through(model, seed, unit, shift):
    x = series(model, seed=seed)
    plain, moved = gs.fit(x, model, shocks="t"), gs.fit(unit * (x + shift), model, shocks="t")
    assert_allclose(moved.volatility / unit, plain.volatility, rtol=1e-3)
    assert moved.loglik == pytest.approx(plain.loglik - len(x) * np.log(unit), abs=1e-4)
    for name in plain.params.keys() - {"mean", "omega"}:
        assert moved.std_errors()[name] == pytest.approx(plain.std_errors()[name], rel=0.005)


@families
@pytest.mark.parametrize(("law", "mean"), [("normal", False), ("t", True), ("skew-t", True)])
def test_stored_json_reproduces_a_fit(model, law, mean):
    x = series(model)
    fit = gs.fit(x, model, shocks=law, mean=mean)
    stored = json.loads(json.dumps(fit.to_dict()))
    for again in (gs.fit(x, stored["model"], params=stored["params"]), pickle.loads(pickle.dumps(fit))):
        assert (again.params, again.shocks, again.converged, again.at_bound) == (
            fit.params,
            law,
            True,
            fit.at_bound,
        )
        assert (again.loglik, again.bic) == pytest.approx((stored["loglik"], stored["bic"]))
        assert_allclose(again.forecast(3).value_at_risk(), fit.forecast(3).value_at_risk())
    assert not gs.fit(x[:1000], model, params=fit.params).converged


@families
def test_a_fit_serves_the_density_and_the_analysis(model):
    x = series(model)
    x[[3, 700, 701]] = np.nan
    fit = gs.fit(x, model, shocks="t")
    assert "with t shocks" in repr(fit)
    assert not fit.diagnostics.root_n
    density, quartiles = gs.density(x, fit), np.nanquantile(x, [0.25, 0.5, 0.75])
    band = density.band(quartiles)
    assert_allclose(density.cdf(quartiles), [0.25, 0.5, 0.75], atol=0.03)
    assert np.all((band.low < band.estimate) & (band.high < 3 * band.estimate))
    analysis = gs.analyze(x + np.linspace(0, 5, len(x)), model=fit, transform="none")
    assert (analysis.fit.model, analysis.fit.shocks) == (model, "t")
    assert_allclose(analysis.trend.values[[500, 1500]], [1.35, 3.85], atol=0.3)


def test_a_law_applies_to_the_automatic_choice_and_to_a_fit():
    x = series("ar(1)-gjr(1,1)")
    plain, heavy = gs.fit(x), gs.fit(x, shocks="t")
    assert (plain.shocks, heavy.shocks, heavy.model) == ("normal", "t", plain.model)
    assert heavy.aic < plain.aic - 20
    assert gs.fit(x, plain, shocks="t").params == heavy.params
    assert gs.fit(heavy.simulate(50_000, shocks="t"), heavy).params == pytest.approx(heavy.params, rel=0.3)


def test_the_command_line_takes_a_law(cli, tmp_path):
    np.savetxt(tmp_path / "x.csv", series())
    code, output, _ = cli("fit", tmp_path / "x.csv", "--model", "egarch(1,1)", "--shocks", "t", "--json")
    assert (code, json.loads(output)["shocks"]) == (0, "t")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("ewma", dict(shocks="skewt"), "Did you mean 'skew-t'"),
        ("auto", dict(params=dict(omega=1)), "give model= too"),
        ("ewma", dict(params=[0.94]), "must be a dict"),
        ("ewma", dict(params=dict(decay="high")), "finite numbers"),
        ("ewma", dict(params=dict(decay=1.2)), "between 0 and 1"),
        ("ewma", dict(params=dict(decay=0.9, nu=2)), "nu > 2"),
        ("ewma", dict(params=dict(decay=0.9), shocks="t"), "lacks nu"),
        ("ewma", dict(params=dict(decay=0.9, mean=0.1), mean=False), "no parameter 'mean'"),
        ("aparch(1,1)", dict(params=TRUTHS["aparch(1,1)"] | dict(gamma1=1)), "gamma between"),
        ("ma(1)", dict(params=dict(ma1=3, omega=1)), "no finite likelihood"),
    ],
)
def test_bad_options_are_named(model, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(series(), model, **options)


@stepwise
def damped_step(theta, layout, state, shock, partials):
    """EWMA of squares that are damped as the t law's score damps them."""
    decay, nu, variance = theta[0], theta[1], state[0]
    share = 0.0 if math.isnan(shock) else shock**2 / (nu * variance + shock**2)
    news, pull = (nu + 1) * variance * share, (1 - decay) * (nu + 1) * share * (1 - share)
    partials[0, 0] = decay + (1 - decay) * news / variance - pull
    partials[0, 1] = 2 * pull * variance / shock if share else 0.0
    partials[0, 2], partials[0, 3] = variance - news, variance * ((1 - decay) * share - pull / nu)
    state[0] = decay * variance + (1 - decay) * news


class Damped(Ewma):
    step = staticmethod(damped_step)

    def prior(self, x, zero):
        return {"decay": (0.9, 0.01)}


def test_a_new_process_may_read_the_law_and_bring_a_prior():
    x = series()
    fitted = fit_model(x, model_of(Arma(), Damped(), laws()["t"]))

    def log_posterior(shift):
        return fitted._likelihood(shift)[0] + stats.t.logpdf(fitted.params[1] + shift[1], 8, 0.9, 0.01)

    assert fitted.loglik == pytest.approx(fitted._likelihood(np.zeros(3))[0], abs=1e-8)
    assert_allclose([(log_posterior(h) - log_posterior(-h)) / 2e-6 for h in 1e-6 * np.eye(3)], 0, atol=0.01)
    assert abs(next(fitted.scores())[1].sum(axis=1)[1]) > 10


@pytest.mark.parametrize("seed", [3, 23, 42, 47, 49])
def test_a_model_too_rich_for_its_series_does_not_end_where_its_recursion_is_chaotic(seed):
    x = 100 * np.random.default_rng(seed).standard_t(3, 70)
    fit = gs.fit(x, "ma(1)-egarch(2,1)", shocks="skew-t")
    # Where the search ends hangs on rounding, but the path in the caller's units must be the same.
    assert fit._core._likelihood(np.zeros(len(fit.params)))[0] == pytest.approx(fit.loglik, abs=0.01)
    assert fit.volatility.max() < 1e8
    assert np.isfinite([*fit.std_errors("opg").values()]).all()
