"""Agreement with the published GARCH benchmark and with R."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import groundswell as gs


def load(shared, name):
    results = json.loads((shared / "reference" / "reference.json").read_text())["series"][name]
    return np.loadtxt(shared / "reference" / results["file"], skiprows=1), results


def values(mapping):
    return np.array(list(mapping.values()))


def test_benchmark_of_fiorentini_calzolari_and_panattoni(shared):
    fit = gs.fit(load(shared, "dem2gbp")[0], "garch(1,1)")
    assert_allclose(values(fit.params), [-0.00619041, 0.0107613, 0.153134, 0.805974], rtol=1e-5)
    assert_allclose(
        values(fit.std_errors("hessian")), [0.00846212, 0.00285271, 0.0265228, 0.0335527], rtol=1e-5
    )
    assert_allclose(values(fit.std_errors("opg")), [0.00843359, 0.00132298, 0.0139737, 0.0165604], rtol=1e-5)
    assert_allclose(values(fit.std_errors()), [0.00918935, 0.00649319, 0.0535317, 0.0724614], rtol=1e-5)
    assert fit.loglik == pytest.approx(-1106.607881, abs=1e-6)


def test_garch_agrees_with_fgarch(shared):
    x, results = load(shared, "garch11_t5")
    fit = gs.fit(x, "garch(1,1)")
    assert_allclose(values(fit.params), values(results["garchFit"]["coef"]), rtol=1e-5)
    assert fit.loglik == pytest.approx(results["garchFit"]["loglik"], abs=1e-7)
    accurate = results["numpy_check_not_from_R"]["se_robust_accurate_derivatives"]
    assert_allclose(values(fit.std_errors()), values(accurate), rtol=1e-4)


def test_arma_garch_agrees_with_fgarch_up_to_the_start_of_the_recursion(shared):
    x, results = load(shared, "arma11_garch11_normal")
    fit = gs.fit(x, "arma(1,1)-garch(1,1)")
    ours = values(fit.params)
    ours[0] *= 1 - fit.params["ar1"]
    assert_allclose(ours, values(results["garchFit"]["coef"]), atol=10 / len(x))
    assert_allclose(values(fit.std_errors())[1:], values(results["garchFit"]["se_robust"])[1:], rtol=0.03)


def test_autoregression_agrees_with_arima(shared):
    x, results = load(shared, "ar1_t5")
    fit, theirs = gs.fit(x, "ar(1)"), results["arima_css_tight_tol"]
    expected = [theirs["coef"]["intercept"], theirs["coef"]["ar1"], theirs["sigma2"]]
    assert_allclose(values(fit.params), expected, atol=5 / len(x))
    assert fit.std_errors()["ar1"] == pytest.approx(results["ols"]["se_robust_hc0"]["ar1"], rel=2e-3)
