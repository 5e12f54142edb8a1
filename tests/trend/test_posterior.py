"""The filter, the smoother and the mixture against the same model in dense matrices."""

from dataclasses import replace

import literal_trend as literal
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter

import groundswell as gs
from groundswell.smoothing.mixtures import StudentMixture
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import POWERS, Blocks
from groundswell.smoothing.spline.gaussians import Gaussians
from groundswell.smoothing.spline.noises import default_noises, nearest_noises
from groundswell.smoothing.spline.posterior import Posterior
from groundswell.smoothing.spline.priors import default_prior, pair_up
from groundswell.smoothing.spline.scores import GAUSSIAN, fit_score, is_skewed
from groundswell.smoothing.spline.stiffness import _score_walks, shock_scores

RNG = np.random.default_rng(0)
X = np.sort(np.r_[0, RNG.uniform(0, 0.4, 50), RNG.uniform(0.55, 1, 60), 1])
Y = np.sin(6 * X) + 0.4 * RNG.standard_normal(len(X))
WAVE = np.cos(25 * X)
BLOCKS = Blocks.of(X, 30)
VARIANCES, FLEXIBILITY = np.exp(RNG.standard_normal((2, BLOCKS.count)))
NOISES = default_noises(8.0, 8.0, 4)
CUTOFFS, POLES = np.array([0.0, 0.2, 0.7]), np.array([0, 0, tuning.WAVE_POLE])
PRIOR = pair_up(NOISES, CUTOFFS, POLES, np.ones(3))
POINTS = np.linspace(0, 1, 41)


def gaussians(pairs):
    data = np.column_stack((*BLOCKS.means_of(BLOCKS.line), BLOCKS.means(WAVE), BLOCKS.means(Y)))
    flexibility = np.repeat(FLEXIBILITY[:, None], len(pairs), axis=1)
    return Gaussians(BLOCKS.design(VARIANCES), data, PRIOR.models[:, pairs], flexibility)


def dense(pair, y=Y, flexibility=FLEXIBILITY):
    trend, noise = divmod(pair, len(NOISES.shares))
    member = np.transpose(NOISES[:4])[noise]
    covariances = literal.model(BLOCKS, member, CUTOFFS[trend], POLES[trend], VARIANCES, flexibility)
    return literal.posterior(BLOCKS, y, *covariances, [WAVE])


def alone(pair):
    return Posterior(BLOCKS, PRIOR, np.zeros(1), 0.0, np.ones(1), gaussians([pair]), np.ones(1))


def test_the_evidence_for_every_pair():
    assert BLOCKS.filled < BLOCKS.count
    pairs = np.arange(len(PRIOR.noise))
    assert_allclose(gaussians(pairs).regression.evidence, [dense(pair)[0] for pair in pairs], atol=1e-7)


@pytest.mark.parametrize("pair", range(0, len(PRIOR.noise), 7))
def test_curves_slopes_sums_and_terms(pair):
    found, (_, mean, spread, others) = alone(pair), dense(pair)
    places = np.minimum((POINTS - BLOCKS.origin) // BLOCKS.width, BLOCKS.count - 1).astype(int)
    powers = ((POINTS - BLOCKS.origin) / BLOCKS.width - places)[:, None] ** np.arange(4)
    for derivative in (0, 1):
        rows, own = literal.basis(BLOCKS, POINTS, derivative), powers @ BLOCKS.differentiation(derivative)
        assert_allclose((own * found.mean[places]).sum(axis=1), rows @ mean, atol=1e-7)
        variances = np.einsum("ti,tij,tj->t", own, found.covariance[places], own)
        assert_allclose(variances, np.diag(rows @ spread @ rows.T), rtol=1e-6)
    assert_allclose(found.coefficients, others, atol=1e-8)
    weights = BLOCKS.sizes * np.sin(np.arange(BLOCKS.count))
    tilt, of_line = weights[:, None] * (BLOCKS.mean_powers @ POWERS), BLOCKS.means_of(BLOCKS.line) @ weights
    row = BLOCKS.spread(weights / np.maximum(BLOCKS.sizes, 1)) @ literal.basis(BLOCKS, X)
    moments = found.components.linear_function(tilt, np.append(of_line, 0.0))
    assert_allclose(np.ravel(moments), [row @ mean, row @ spread @ row], rtol=1e-6)


def test_the_score_for_the_stiffness_is_the_slope_of_the_evidence():
    pair, nudges = len(PRIOR.noise) - 5, np.exp(1e-4 * np.eye(BLOCKS.count)[::4])
    squares, freedoms, _ = shock_scores(gaussians([pair]))
    slopes = [
        (dense(pair, Y, FLEXIBILITY * by)[0] - dense(pair, Y, FLEXIBILITY / by)[0]) / 2e-4 for by in nudges
    ]
    assert_allclose((squares - freedoms)[::4, 0] / 2, slopes, atol=1e-5)


def test_draws_have_the_posterior_mean_and_covariance():
    pair = len(NOISES.shares) + 6
    (_, mean, spread, _), rows = dense(pair), literal.basis(BLOCKS, POINTS)
    draws = np.array([BLOCKS.evaluate(one, POINTS) for one in alone(pair).draws(4000, RNG)])
    freedom = BLOCKS.filled - 3
    expected = rows @ spread @ rows.T * freedom / (freedom - 2)
    assert_allclose(draws.mean(axis=0), rows @ mean, atol=0.06 * expected.max() ** 0.5)
    assert_allclose(np.cov(draws.T), expected, atol=0.08 * expected.max())


def test_the_trend_and_its_error_are_those_of_the_whole_mixture():
    x = np.linspace(0, 1, 48)
    y = np.sin(5 * x) + lfilter([0.2], [1, -0.5], np.random.default_rng(1).standard_normal(48))
    result = gs.trend(y, time=x, timescale=0.5)
    (branch,) = result._curve.problem.spline.branches
    blocks, prior = branch.posterior.blocks, branch.posterior.prior
    mean, covariance = literal.mixture(blocks, y, prior, np.where(prior.is_cubic, 0, tuning.WAVE_POLE))
    rows = literal.basis(blocks, x)
    errors = np.sqrt(np.diag(rows @ covariance @ rows.T))
    # The mixture is stood for by a sample of its components.
    assert np.abs((result.values - rows @ mean) / errors).max() < 0.1
    assert_allclose(result.std_error(), errors, rtol=0.06)


@pytest.mark.parametrize("blocks", [3, 20, 128, 4096])
@pytest.mark.parametrize("options", [{}, {"coarse": True}, {"timescale": 8.0}])
def test_a_prior_has_a_mass_of_one(blocks, options):
    prior = default_prior(blocks, 5, **options)
    assert np.exp(prior.log_shares).sum() == pytest.approx(1)
    assert np.isfinite(prior.models).all()


@pytest.mark.parametrize(("ar", "ma", "rows"), [([0.7], 0.0, 1), ([0.9], -0.5, 8), ([1.4, -0.6], 0.0, 2)])
def test_a_named_noise_gives_its_block_means_their_spectrum(ar, ma, rows):
    response, frequencies = literal.weights(ar, ma), np.array([0.05, 0.2, 0.5, 1.0])
    correlation = np.correlate(response[:3000], response[:3000], "full")[2999:][: 128 * rows]
    found = nearest_noises(correlation / correlation[0], 128).spectra(frequencies)[:, 2]
    averaged = np.convolve(response, np.ones(rows))[: literal.LONG]
    aliases = (frequencies[:, None] + 2 * np.pi * np.arange(rows)) / rows
    expected = [sum(literal.power(averaged, alias) for alias in row) for row in aliases]
    assert np.ptp(np.log(found / expected)) < 0.1


def test_an_interval_of_one_component_is_students():
    mixture = StudentMixture(np.ones(1), np.array([2.0]), np.array([3.0]), 4)
    assert_allclose(mixture.interval(0.9), stats.t.interval(0.9, 4, 2, 3))


def test_the_fitted_score_nears_the_fisher_information():
    rng = np.random.default_rng(3)
    assert fit_score(rng.standard_normal(5000), symmetric=False) is GAUSSIAN
    shocks = rng.standard_t(5, 8000) * np.sqrt(0.6)
    score = fit_score(shocks, symmetric=True)
    assert score.information == pytest.approx(1.25, rel=0.08)
    assert_allclose(score(-shocks), -score(shocks), atol=1e-9)
    assert np.mean(score(shocks + 1e-6) - score(shocks)) / 1e-6 == pytest.approx(score.information, rel=1e-3)


def test_skew_is_told_from_heavy_tails():
    rng = np.random.default_rng(4)
    assert np.mean([is_skewed(rng.standard_t(3, 500)) for _ in range(200)]) < 0.03
    assert np.mean([is_skewed(rng.gamma(2, size=500)) for _ in range(200)]) > 0.95


def test_models_beyond_one_pass_of_lanes_keep_their_order():
    many = replace(gaussians(np.arange(70)), flexibility=np.empty((0, 0)))
    assert_allclose(many.take(np.array([69, 3])).regression.evidence, many.regression.evidence[[69, 3]])


def test_the_fitted_score_is_the_one_that_score_matching_gives(monkeypatch):
    monkeypatch.setattr(tuning, "SHRINKAGE", 0.0)
    shocks = np.random.default_rng(3).standard_gamma(4, 700) / 2 - 2
    score = fit_score(shocks, symmetric=False)
    centres, sharpness, _ = score.bends.T[..., None]
    u = (shocks - centres) * sharpness
    functions = np.vstack((shocks, u / np.sqrt(1 + u**2)))
    slopes = np.append(1.0, np.mean(sharpness / (1 + u**2) ** 1.5, axis=1))
    heights = np.linalg.solve(np.cov(functions, bias=True) + 1e-6 * np.eye(len(slopes)), slopes)
    assert_allclose(score(shocks), heights @ (functions - functions.mean(axis=1)[:, None]), atol=1e-7)
    assert score.information == pytest.approx(heights @ slopes)


def test_a_step_of_the_stiffness_solves_its_dense_system():
    rng, count, paces = np.random.default_rng(4), 12, np.array([0.01, 0.3, 2.0])
    logs, squares, freedoms = rng.normal(size=(count, 3)), *rng.uniform(0, 1, (2, count, 3))
    roots, steps, evidence = np.exp(logs / 8), np.empty_like(logs), np.zeros(3)
    _score_walks(logs, roots, paces, squares, freedoms, steps, evidence)
    differences = np.diff(np.eye(count), axis=0)
    for k, pace in enumerate(paces):
        ties = 1 / (tuning.STIFFNESS_VARIANCE * np.clip(pace * roots[1:, k] * roots[:-1, k], 1 / count, 1))
        prior = differences.T * ties @ differences
        system = prior + np.diag(3 / 8 * freedoms[:, k] + 1e-3 / count)
        slope = (squares[:, k] - freedoms[:, k]) / 2 - prior @ logs[:, k]
        assert_allclose(steps[:, k], np.linalg.solve(system, slope), atol=1e-9)
        volume = np.log(ties).sum() - np.linalg.slogdet(system)[1]
        assert evidence[k] == pytest.approx((volume - logs[:, k] @ prior @ logs[:, k]) / 2)
