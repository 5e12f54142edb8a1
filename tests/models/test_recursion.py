from dataclasses import astuple

import literal_model
import numpy as np
import pytest
from numpy.testing import assert_allclose

import groundswell as gs
from groundswell.models.blocks import memory_for, workspace
from groundswell.models.likelihood import sweep, to_parameters
from groundswell.models.names import laws, parse_model
from groundswell.models.volatility.base import Volatility
from groundswell.models.volatility.ewma import Ewma
from groundswell.models.volatility.garch import Gjr

TRUTH = dict(mean=0.3, ar1=0.5, ma1=0.2, omega=0.1, alpha1=0.05, gamma1=0.15, beta1=0.75)
MODELS = [
    "white",
    "ar(2)",
    "ma(1)",
    "arma(2,2)",
    "arch(3)",
    "garch(1,1)",
    "ar(1)-gjr(1,1)",
    "arma(1,2)-gjr(2,2)",
]
FAMILIES = [
    "white",
    "ar(1)-gjr(1,1)",
    "egarch(1,1)",
    "ma(1)-egarch(2,2)",
    "aparch(1,1)",
    "arma(1,1)-aparch(2,2)",
    "ar(1)-ewma",
    "ar(1)-two-speed",
]
# No coefficient is zero, so that no term can be wrong unseen.
VALUES = TRUTH | dict(
    alpha2=0.04, gamma2=-0.02, beta1=0.5, beta2=0.2, delta=1.3, decay=0.9, nu=5.0, skew=-0.3
)
VALUES |= dict(sigma=0.8, phi1=0.98, kappa1=0.03, phi2=0.7, kappa2=0.06)


def at_values(x, model, law="normal"):
    names = parse_model(model).changed(law=laws()[law]).parameter_names
    return gs.fit(x, model, params={name: VALUES[name] for name in names})


def series(gaps, n=601):
    x = gs.simulate("arma(1,1)-gjr(1,1)", TRUTH, n, df=7, rng=3)
    if gaps:
        x[[0, 5, 6, 100, 254, 255, 256, n - 1]] = np.nan
    return x


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_paths_likelihood_and_scores_match_the_literal_recursion(model, gaps):
    x = series(gaps)
    fit = gs.fit(x, model)
    mean, variance = literal_model.paths(x, fit.params)
    assert_allclose(fit.conditional_mean, mean, atol=1e-11)
    assert_allclose(fit.volatility**2, variance, rtol=1e-11)
    assert_allclose(fit.loglik, literal_model.loglik_terms(x, fit.params).sum(), rtol=1e-12)
    scores = literal_model.scores(x, fit.params)
    assert_allclose(next(fit._core.scores())[1][:, ~np.isnan(x)], scores, atol=1e-8)
    assert fit.converged
    if not fit.at_bound:
        assert np.abs(scores.sum(axis=1) / np.linalg.norm(scores, axis=1)).max() < 1e-4


def test_a_fixed_mean_is_zero_and_not_a_parameter():
    x = series(gaps=False)
    fit = gs.fit(x, "ar(1)-garch(1,1)", mean=False)
    assert list(fit.params) == list(fit.std_errors()) == ["ar1", "omega", "alpha1", "beta1"]
    assert np.abs(literal_model.scores(x, fit.params).sum(axis=1)).max() < 1e-3


@pytest.mark.parametrize("law", laws())
@pytest.mark.parametrize("model", FAMILIES)
def test_every_family_and_law_matches_its_literal_likelihood(model, law):
    x = series(gaps=True, n=300)
    fit = at_values(x, model, law)
    core, params = fit._core, fit.params
    assert_allclose((core.mean, core.scale**2), literal_model.paths(x, params, model), rtol=1e-10)
    assert fit.loglik == pytest.approx(literal_model.loglik_terms(x, params, model).sum(), rel=1e-12)
    scores = literal_model.scores(x, params, model)
    assert_allclose(next(core.scores())[1][:, ~np.isnan(x)], scores, atol=1e-8)

    def loglik(name, shift):
        return literal_model.loglik_terms(x, params | {name: params[name] + shift}, model).sum()

    _, score, information = core._likelihood(np.zeros(len(params)))
    assert_allclose(
        score, [(loglik(name, 1e-6) - loglik(name, -1e-6)) / 2e-6 for name in params], rtol=1e-5, atol=1e-5
    )
    if law != "normal":
        assert_allclose(information, scores @ scores.T, rtol=1e-7, atol=1e-7)


class SteppedGjr(Gjr):
    variance_block = Volatility.variance_block


class SteppedEwma(Ewma):
    variance_block = Volatility.variance_block


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", ["gjr(1,1)", "ar(1)-gjr(2,1)", "arma(1,1)-gjr(1,2)", "ewma", "ma(1)-ewma"])
def test_a_fused_sweep_is_the_step(name, gaps):
    fused, x = parse_model(name), series(gaps)
    kind = SteppedEwma if "ewma" in name else SteppedGjr
    stepped = fused.changed(volatility=kind(*astuple(fused.volatility)))
    theta, results = np.array([VALUES[name] for name in fused.parameter_names]), []
    for model in (fused, stepped):
        out, work = np.empty((1 + model.size, model.size)), workspace(model.layout, model.size)
        loglik = sweep(
            model.parts,
            x,
            theta,
            model.layout,
            len(x),
            work,
            memory_for(model.layout, model.size),
            0,
            out[0],
            out[1:],
            np.empty((0, 0)),
        )
        results.append([loglik, *out.ravel()])
    assert stepped.parts.variance != fused.parts.variance
    assert_allclose(*results, rtol=1e-10)


@pytest.mark.parametrize(
    "name", ["arma(4,3)-gjr(2,3)", "garch(2,2)", "egarch(3,2)", "ar(2)-aparch(2,2)", "ewma"]
)
def test_box_coordinates_give_admissible_parameters_and_their_derivatives(name):
    model = parse_model(name).changed(law=laws()["skew-t"])
    low, high = np.clip(model.box, -3, 3)
    point = low + (high - low) * np.random.default_rng(0).uniform(0.1, 0.9, model.size)

    def parameters(at):
        theta, jacobian = np.empty_like(at), np.empty((len(at), len(at)))
        to_parameters(model.parts, at, model.layout, theta, jacobian)
        return theta, jacobian

    theta, jacobian = parameters(point)
    steps = 1e-6 * np.eye(len(point))
    numerical = [(parameters(point + step)[0] - parameters(point - step)[0]) / 2e-6 for step in steps]
    assert_allclose(jacobian, np.transpose(numerical), atol=1e-8)
    assert_allclose(model.coordinates(theta), point)
    assert all(model.requirements(theta).values())
    assert np.abs(np.roots([1, *model.mean.coefficients(theta).ma])).max(initial=0) < 1
    assert model.volatility.persistence(model.split(theta)[1]) <= 1


@pytest.mark.parametrize("model", FAMILIES)
def test_level_sensitivities_are_those_of_the_mean(model):
    x = series(gaps=True)
    fit = at_values(x, model)
    moved = literal_model.paths(x, fit.params | {"mean": VALUES["mean"] + 1e-30j}, model)
    literal = [moved[0].imag * 1e30, np.sqrt(moved[1]).imag * 1e30]
    assert_allclose(fit._core.level_sensitivities(), literal, atol=1e-10)
    without_mean = {name: value for name, value in fit.params.items() if name != "mean"}
    centred = gs.fit(x - VALUES["mean"], model, params=without_mean)._core
    assert_allclose(centred.level_sensitivities(), literal, atol=1e-10)
    assert (centred.has_moving_mean, centred.has_moving_volatility) == ("-" in model, model != "white")


@pytest.mark.parametrize("model", FAMILIES)
def test_simulating_onward_from_the_residuals_reproduces_the_data(model):
    x = series(gaps=True, n=700)
    x[-1] = 0.5
    fit = at_values(x[:270], model)
    shocks = fit.extend(x[270:]).standardized_residuals[270:]
    assert_allclose(fit._core.simulate(shocks[None], onward=True)[0], x[270:], atol=1e-10)


@pytest.mark.parametrize("model", ["white", "ar(3)", "ma(2)", "arma(1,3)", "arma(3,1)"])
def test_model_autocorrelation_is_that_of_the_impulse_response(model):
    core = gs.fit(series(gaps=False), model)._core
    response = core.arma.impulse_response(5000)
    literal = [response[lag:] @ response[: 5000 - lag] / (response @ response) for lag in range(12)]
    assert_allclose(core.autocorrelation(11), literal, atol=1e-10)
    assert_allclose(core.autocorrelation(1), literal[:2], atol=1e-10)


@pytest.mark.parametrize("name", ["arma(1,1)-gjr(1,1)", "egarch(2,1)", "two-speed"])
def test_derivatives_run_on_from_one_stretch_to_the_next(name, monkeypatch):
    x = gs.simulate("garch(1,1)", {"omega": 0.1, "alpha1": 0.1, "beta1": 0.8}, 1300)
    x[510:515] = np.nan
    core = gs.fit(x, name)._core
    ((_, whole),) = core.scores()
    monkeypatch.setattr("groundswell.models.named._STRETCH", 512)
    rows, stretches = zip(*core.scores(), strict=True)
    assert [stretch.stop for stretch in rows] == [512, 1024, 1300]
    assert_allclose(np.hstack(stretches), whole, rtol=1e-12)
