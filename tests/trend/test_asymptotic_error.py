import numpy as np
import pytest

import groundswell as gs


def test_the_estimated_asymptotic_error_is_that_of_the_true_curve_and_noise():
    n = 50_000
    noise = gs.simulate("ar(1)", dict(ar1=0.5, omega=0.01), n)
    found = gs.trend(np.sin(2 * np.pi * np.arange(n) / n) + noise, bandwidth="gcv").asymptotics()
    bias, variance = (2 * np.pi) ** 4 / 2 / 49, 5 / 7 * 0.01 / 0.5**2
    best = (variance / bias / n) ** 0.2
    assert found.best_bandwidth == pytest.approx(best, rel=0.15)
    assert found.mase(best) == pytest.approx(1.25 * variance / (n * best), rel=0.25)


def test_the_default_has_no_asymptotic_formula():
    with pytest.raises(gs.InputError, match="local-linear"):
        gs.trend(np.random.default_rng(0).random(50)).asymptotics()
