"""The fast paths of the moving law, against their formulas written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import rain, warming, weather
from scipy import optimize, stats
from scipy.special import logit, softmax

import groundswell as gs
from groundswell.data.cycles import Cycle
from groundswell.data.timeline import Timeline
from groundswell.smoothing.terms import profiles
from groundswell.workflows.moving import gev, shapes


def test_a_profiles_step_is_ridge_regression_of_the_likeliest_size():
    dial, rng = profiles.Dial(Timeline(None, 240), Cycle("12", 12.0, 4)), np.random.default_rng(0)
    y = 0.4 + 0.5 * np.cos(np.arange(240) * np.pi / 6) + rng.standard_normal(240)
    sums, totals = (profiles._by_cell(dial.cells, values, 12) for values in (y, np.ones(240)))
    step = profiles._step(dial, sums, totals, least_dispersion=3.0)
    # Twenty turns leave 19 degrees of freedom.
    noise, design = 3.0 * (1 + 2 / 19), dial.waves[np.arange(240) % 12]

    def evidence(size):
        laws = (
            stats.multivariate_normal(cov=noise * np.eye(240) + s**2 * design @ design.T) for s in (size, 0)
        )
        return np.subtract(*(law.logpdf(y - y.mean()) for law in laws))

    size = max(profiles._SIZES.ravel(), key=evidence)
    covariance = np.linalg.inv(design.T @ design / noise + np.eye(8) / size**2)
    assert (step.shift, step.evidence) == pytest.approx((y.mean(), evidence(size)))
    assert_allclose(step.part.values, dial.waves @ covariance @ design.T @ y / noise, atol=1e-10)
    assert_allclose(step.part.variances, np.diag(dial.waves @ covariance @ dial.waves.T))


@given(st.lists(st.floats(-1.5, 1.5), min_size=7, max_size=7))
def test_a_shape_rises_is_undone_and_gives_each_cut_its_chance(shifts):
    quantiles = stats.norm.ppf(shapes._SHARES.clip(1e-6, 1 - 1e-6))
    shape = shapes.Shape((profiles.Profile(0.0, 0.0, {}),) * 7, quantiles)
    odds = logit([0.2, 0.2, 0.5, 0.5, 0.5, 0.2, 0.2]) + np.array([shifts])
    steady = np.linspace(-5, 5, 2001)[None]
    seasonal = shape.seasonal(steady, odds)
    assert np.diff(seasonal).min() > 0
    assert_allclose(shape.steadied(seasonal, odds), steady, atol=1e-8)
    a, b, c, d, e, f, g = 1 / (1 + np.exp(-odds[0]))
    under = [
        d * c * b * a,
        d * c * b,
        d * c,
        d,
        1 - (1 - d) * e,
        1 - (1 - d) * e * f,
        1 - (1 - d) * e * f * g,
    ]
    cuts = stats.norm.ppf([[0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]])
    assert_allclose(stats.norm.cdf(shape.steadied(cuts, odds))[0], under, atol=1e-3)


def test_the_course_past_the_end_is_that_of_a_simulated_slope():
    course = gs.analyze(warming())._model.law.course
    slope, rng, step = course._slope, np.random.default_rng(0), 0.001
    kept, first_error = np.exp(-step / slope.memory), rng.standard_normal(20_000)
    slopes = slope.last + slope.last_error * first_error
    levels = course.error(np.ones(1)) * first_error
    for _ in range(300):
        levels = levels + step * slopes
        news = np.sqrt(slope.variance * (1 - kept**2)) * rng.standard_normal(20_000)
        slopes = slope.mean + kept * (slopes - slope.mean) + news
    assert course._rise(np.array([0.3]))[0] == pytest.approx(levels.mean(), rel=0.01)
    assert course.error(np.array([1.3]))[0] == pytest.approx(levels.std(), rel=0.02)


def test_quantiles_with_point_masses_invert_the_literal_mixture():
    analysis, day = gs.analyze(rain().clip(upper=12)), "2005-02-01"
    law, noise = analysis._model.law, analysis.density
    state = law.states(law.course.timeline.parse(day))
    dry, between, _ = state.shares[0]

    def excess(value, p):
        return dry + between * noise.cdf(law.steadied(np.array([[value]]), state).item()) - p

    inner = [optimize.brentq(excess, 1e-3, 12, (p,)) for p in (0.6, 0.85)]
    assert analysis.quantiles([0.3, 0.6, 0.85, 0.99], day).iloc[0].tolist() == pytest.approx([0, *inner, 12])


def test_a_years_score_counts_the_days_that_should_pass_its_extreme():
    series = weather(years=4)
    analysis, days = gs.analyze(series), series.loc["2002"]
    chances = [analysis.distribution(day).cdf(days.max()) for day in days.index]
    score = analysis.return_level(10)._extremes._years.scores[1]
    assert score == pytest.approx(-np.log(-np.log(np.prod(chances))), abs=0.01)


def test_the_gev_is_scipys():
    law, theirs = gev.Gev(np.array(3.0), np.array(2.0), np.array(0.2)), stats.genextreme(-0.2, 3, 2)
    x, p = np.array([-1.0, 3.0, 40.0]), np.array([0.5, 0.001])
    assert_allclose([law.sf(x), law.log_density(x)], [theirs.sf(x), theirs.logpdf(x)])
    assert_allclose(law.isf(p), theirs.isf(p))


@pytest.mark.parametrize("count", [15, 200])
def test_sampled_gev_posteriors_are_those_on_a_grid(count):
    rng = np.random.default_rng(0)
    maxima, reach = stats.genextreme.rvs(-0.15, 50, 8, count, random_state=rng), 6 / np.sqrt(count)
    axes = np.linspace(-reach, reach, 30)
    grid = np.meshgrid(50 + 8 * axes, 8 * np.exp(axes), np.linspace(-0.49, 0.69, 40))
    location, scale, shape = (axis.reshape(-1, 1) for axis in grid)
    logs = stats.genextreme.logpdf(maxima, -shape, location, scale).sum(axis=1)
    weights = softmax(logs + stats.t.logpdf(shape[:, 0] / 0.2, 4))
    for draws, values in zip(
        gev.posterior(maxima, gev.Prior(0.2), rng), (location, scale, shape), strict=True
    ):
        mean = weights @ values[:, 0]
        spread = np.sqrt(weights @ (values[:, 0] - mean) ** 2)
        assert (draws.mean(), draws.std()) == pytest.approx((mean, spread), abs=0.2 * spread)
