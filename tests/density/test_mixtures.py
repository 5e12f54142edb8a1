import numpy as np
import pytest
from numpy.testing import assert_allclose

from groundswell.marginal.convolution.mixtures import Mixture, compress
from groundswell.marginal.tables import TabulatedLaw

KNOTS = {
    "even": np.linspace(-8, 8, 4001),
    "far tails": np.sinh(np.linspace(-40, 25, 1500)),
    "a crowd off the middle": np.sort(np.r_[np.linspace(-9, 9, 50), 3 + 1e-9 * np.arange(1, 500)]),
    "one cell": np.array([-1.0, 2.0]),
}


@pytest.mark.parametrize("name", KNOTS)
def test_the_sum_over_states_is_the_literal_one(name):
    rng, knots = np.random.default_rng(0), KNOTS[name]
    shocks = TabulatedLaw.of(knots, 1 / (1 + knots**2))
    states, _ = compress(rng.normal(0, 30, 300), rng.lognormal(0, 1, 300), 1e-3)
    at = np.r_[np.sinh(np.linspace(-45, 45, 400)), rng.normal(0, 30, 200), -np.inf, np.inf]
    mixture, reached = Mixture(states, shocks), (at[:, None] - states.means) / states.scales
    assert_allclose(mixture.pdf(at), shocks.pdf(reached) @ (states.weights / states.scales), rtol=1e-9)
    assert_allclose(mixture.cdf(at), shocks.cdf(reached) @ states.weights, atol=1e-12)
    assert np.isnan([mixture.pdf(np.nan), mixture.cdf(np.nan)]).all()
