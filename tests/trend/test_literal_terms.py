"""Weighted sums, the scan for steps and the shared posterior against the model in dense matrices."""

import literal_trend as literal
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.signal import lfilter
from scipy.special import softmax

import groundswell as gs
from groundswell.data.timeline import Timeline
from groundswell.smoothing.shared.posterior import SharedPosterior
from groundswell.smoothing.significance import Claims, polynomial_weights
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.fitting import Branch, SplineFit
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.kalman import LEVEL
from groundswell.smoothing.spline.noises import default_noises
from groundswell.smoothing.spline.posterior import Posterior, log_cauchy
from groundswell.smoothing.spline.priors import pair_up
from groundswell.smoothing.terms.breaks import date_likelihoods, step_evidence
from groundswell.smoothing.terms.whitening import autoregression

RNG = np.random.default_rng(0)
X = np.sort(np.r_[0, RNG.uniform(0, 0.4, 50), RNG.uniform(0.5, 1, 60), 1])
PLACE, DRIVER = 0.7, RNG.standard_normal(len(X))
Y = np.sin(6 * X) + (X >= PLACE) + 0.5 * DRIVER + 0.4 * RNG.standard_normal(len(X))
BLOCKS, NOISES, CUTOFF = Blocks.of(X, 30), default_noises(8.0, 8.0, 4), 0.4
PRIOR = pair_up(NOISES, np.array([CUTOFF]), np.zeros(1), np.ones(1))
MEANS = literal.averaging(BLOCKS)[0]


def gaussians(noise, columns, **known):
    data = np.column_stack((*BLOCKS.means_of(BLOCKS.line), *map(BLOCKS.means, (*columns, Y))))
    return Gaussians(BLOCKS.design(), data, PRIOR.models[:, [noise]], **known)


def dense(noise, columns):
    """The spline's covariance and loadings, the block means' precision, and every column's block means."""
    trend, errors = literal.model(BLOCKS, np.transpose(NOISES[:4])[noise], CUTOFF, 0)
    loadings = MEANS @ literal.basis(BLOCKS, X)
    table = MEANS @ np.column_stack((np.ones(len(X)), X - X.mean(), *columns))
    return trend, loadings, np.linalg.inv(loadings @ trend @ loadings.T + errors), table


@pytest.mark.parametrize("noise", [0, 3, 12])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_weighted_sum_across_a_step_and_beside_a_regressor(noise, degree):
    columns = [1.0 * (X >= PLACE), DRIVER]
    own = Posterior(
        BLOCKS, PRIOR, np.zeros(1), 0.0, np.ones(1), gaussians(noise, columns), np.ones(1), (PLACE,)
    )
    fit = SplineFit(BLOCKS, 0.0, 0.0, 1.0, (PLACE, "driver"), own, (Branch(1.0, own),))
    x = np.linspace(0.3, 0.9, 17)
    weights = polynomial_weights(x, degree)
    assert weights @ np.exp(x) == pytest.approx(max(degree, 1) * np.polyfit(x, np.exp(x), degree)[0])

    trend, loadings, precision, table = dense(noise, columns)
    doubt, z = np.linalg.inv(table.T @ precision @ table), MEANS @ Y
    coefficients = doubt @ table.T @ precision @ z
    left = z - table @ coefficients
    of_spline = weights @ literal.basis(BLOCKS, x)
    of_columns = weights @ np.column_stack((np.ones(17), x - X.mean(), x >= PLACE, np.zeros(17)))
    gain = of_spline @ trend @ loadings.T @ precision
    moves = of_columns - gain @ table
    variance = of_spline @ trend @ of_spline - gain @ loadings @ trend @ of_spline + moves @ doubt @ moves
    scale = left @ precision @ left / (len(z) - 4)

    law = Claims(fit, 0.0).weighted_sum(x, weights)
    assert law.mean == pytest.approx(of_columns @ coefficients + gain @ left)
    assert law.std**2 == pytest.approx(scale * variance)
    assert law.mean == pytest.approx(weights @ fit.at(x))


def test_what_is_known_of_a_coefficient_is_one_more_observation():
    _, _, precision, table = dense(3, [DRIVER])
    z, known = MEANS @ Y, np.array([[0.0, 0.0, 20.0, 11.0]])
    information, score = table.T @ precision @ table, table.T @ precision @ z
    scale = (z @ precision @ z - score @ np.linalg.solve(information, score)) / (len(z) - 3)
    row, value = known[0, :-1], known[0, -1]
    doubt = np.linalg.inv(information / scale + np.outer(row, row))
    fit = gaussians(3, [DRIVER], known=known).regression
    assert_allclose(fit.coefficients[:, 0], doubt @ (score / scale + row * value), rtol=1e-6)
    assert_allclose(fit.covariance[..., 0] * scale, doubt, rtol=1e-6)


@pytest.mark.parametrize("noise", [0, 3, 12])
def test_one_pass_scores_a_step_at_every_edge_as_a_refit_would(noise):
    own, covariances = gaussians(noise, []), literal.model(BLOCKS, np.transpose(NOISES[:4])[noise], CUTOFF, 0)
    score, information, fit = own.scores(LEVEL)
    found = step_evidence(score, information, fit.variance, own.freedom)[:, 0]
    without = literal.posterior(BLOCKS, Y, *covariances)[0]
    for edge in range(3, BLOCKS.count - 3, 4):
        step = 1.0 * (BLOCKS.origin + BLOCKS.width * (edge + 1) <= X)
        evidence, _, _, size = literal.posterior(BLOCKS, Y, *covariances, [step])
        prior = log_cauchy(size, fit.variance / information[edge], tuning.STEP_SIZE, own.freedom)
        assert found[edge] == pytest.approx(evidence - without + prior[0], abs=1e-6)


def test_cauchy_s_prior_on_a_size_that_is_well_measured():
    size, error, freedom = 1.5, 0.05, 100
    exact = integrate.quad(
        lambda value: stats.cauchy.pdf(value, 0, 2) * stats.norm.pdf(value, size, error), 1, 2
    )[0]
    # Integrating out the scale gives the flat prior's evidence this factor.
    flat = 1 / (stats.t.pdf(0, freedom - 1) * np.sqrt(freedom - 1))
    assert np.exp(log_cauchy(size, error**2, 2.0, freedom)) == pytest.approx(flat * exact, rel=0.002)


def test_the_likelihood_of_each_date_is_its_whitened_sum_of_squares():
    y = 2.0 * (np.arange(200) >= 90) + lfilter([1], [1, -0.6], np.random.default_rng(1).standard_normal(200))
    fit = gs.trend(y, breaks=90)._curve.problem.first
    x, (place,) = fit.blocks.x, fit.steps
    residuals, size = y - fit.at(x), fit.coefficients[place]
    taps, rows = autoregression(residuals[None])[::-1], np.arange(70, 110)

    def squares(row):
        moved = residuals + size * (x >= place) - size * (np.arange(200) >= row)
        return np.square(np.convolve(moved, taps, "valid"))

    expected = np.array([-squares(row).sum() / (2 * squares(90).mean()) for row in rows])
    found = date_likelihoods(fit, y, place)[rows]
    assert_allclose(found - found.max(), expected - expected.max(), atol=1e-6)


def test_the_shared_posterior_is_the_mixture_over_every_pair(monkeypatch):
    monkeypatch.setattr(literal, "LONG", 1500)
    x = np.linspace(0, 1, 36)
    y = np.sin(5 * x) + 0.3 * np.random.default_rng(2).standard_normal(36)
    shared = SharedPosterior(Timeline.of(None, 36), slice(None), None)
    blocks, prior = shared.blocks, shared.prior
    noises, row = np.transpose(prior.noises[:4]), polynomial_weights(x, 1) @ literal.basis(blocks, x)
    parts = [
        literal.posterior(
            blocks, y, *literal.model(blocks, noises[noise], cutoff, tuning.WAVE_POLE * is_wave)
        )
        for noise, cutoff, is_wave in zip(prior.noise, prior.cutoff, ~prior.is_cubic, strict=True)
    ]
    evidence, means, spreads, _ = map(np.array, zip(*parts, strict=True))
    shares, slopes, scales = softmax(evidence + prior.log_shares), means @ row, np.sqrt(spreads @ row @ row)
    found, _ = shared.figures(y[None])
    assert found.slope[0] == pytest.approx(shares @ slopes)
    assert_allclose(np.r_[found.first, found.last], literal.basis(blocks, x[[0, -1]]) @ (shares @ means))
    # The pairs that share a noise are taken together, so the ends are near and not exact.
    for end, share in ((found.low, 0.025), (found.high, 0.975)):
        assert shares @ stats.t.cdf(end, 34, slopes, scales) == pytest.approx(share, abs=0.002)
