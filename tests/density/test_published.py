"""The fast estimators against their formulas, summed term by term."""

import json

import numpy as np
import pytest
from density.samples import PARAMS, normal, simulated
from scipy import stats

import groundswell as gs
from groundswell.marginal.convolution import bandwidths
from groundswell.marginal.convolution.influence import Linearisation
from groundswell.marginal.convolution.longrun import block_bounds, longrun_factor, state_predictors
from groundswell.support.kernels import KERNELS


def pair_terms(x, mean, scale, point, half_width, kernel):
    """K_b(L_i(v) - ε_j) / σ_i, with a row for each state i and a column for each shock j."""
    gaps = ((point - mean) / scale)[:, None] - (x - mean) / scale
    return KERNELS[kernel](gaps / half_width) / half_width / scale[:, None]


def double_sum(x, mean, scale, points, half_width, kernel="biweight"):
    return np.array([pair_terms(x, mean, scale, point, half_width, kernel).mean() for point in points])


@pytest.mark.parametrize("model", PARAMS)
@pytest.mark.parametrize(
    ("n", "df", "kernel", "bandwidth"),
    [
        (100, None, "epanechnikov", "rate"),
        (600, 2.5, "biweight", "rate"),
        (400, 5, "triweight", "rate-cv"),
        (400, 5, "biweight", 0.03),
        (400, None, "biweight", 3.0),
    ],
)
def test_convolution_is_the_double_sum(model, n, df, kernel, bandwidth):
    x = simulated(model, n, seed=3, df=df)
    d = gs.density(x, model, method="convolution", bandwidth=bandwidth, kernel=kernel)
    points = np.concatenate([np.linspace(-3, 3, 31), [x.min(), x.max(), 1e6]])
    literal = double_sum(x, d.fit.conditional_mean, d.fit.volatility, points, d.bandwidth, kernel)
    assert np.abs(d.pdf(points) - literal).max() < 1e-4 * literal.max()


def test_convolution_distribution_function_is_the_double_sum():
    x = simulated("ar(1)-garch(1,1)", 300, df=3)
    d = gs.density(x, "ar(1)-garch(1,1)", method="convolution")
    mean, scale, shocks = d.fit.conditional_mean, d.fit.volatility, d.fit.standardized_residuals
    integral = KERNELS["biweight"].polynomial.integ(lbnd=-1)
    points = np.linspace(x.min(), x.max(), 15)
    gaps = ((points[:, None] - mean) / scale)[..., None] - shocks
    literal = integral(np.clip(gaps / d.bandwidth, -1, 1)).mean(axis=(1, 2))
    assert d.cdf(points) == pytest.approx(literal, abs=3e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_estimate_is_the_single_sum_whatever_the_range(kernel):
    x = np.append(np.random.default_rng(0).standard_cauchy(2000), 1e7)
    d = gs.density(x, "white", method="kde", kernel=kernel)
    points = np.concatenate([np.linspace(-5, 5, 101), x[-200:] + 0.1])
    literal = KERNELS[kernel]((points[:, None] - x) / d.bandwidth).mean(axis=1) / d.bandwidth
    assert np.abs(d.pdf(points) - literal).max() < 1e-4 * literal.max()


def test_log_squares_is_the_convolution_of_logs_without_the_zeros():
    x = simulated("garch(1,1)", 500, df=5)
    x[::100] = 0
    d = gs.density(x, "garch(1,1)").log_squares()
    kept, points = x != 0, np.linspace(-8, 3, 12)
    states = np.log(d.fit.volatility[kept] ** 2)
    literal = double_sum(np.log(x[kept] ** 2), states, np.ones(495), points, d.bandwidth)
    assert "mean" not in d.fit.params
    assert np.abs(d.pdf(points) - literal).max() < 1e-4 * literal.max()
    assert any("5 were left out" in note for note in d.notes)
    band = d.band(points)
    assert np.all((band.low < literal) & (literal < band.high))


@pytest.mark.parametrize("rule", ["rate", "rate-cv", "rate-plain"])
@pytest.mark.parametrize(("kernel", "factor"), [("biweight", 7**0.5), ("epanechnikov", 5**0.5)])
def test_rate_bandwidths(rule, kernel, factor):
    x = 3 * simulated("ar(1)", 400)
    d = gs.density(x, "ar(1)", method="convolution", bandwidth=rule, kernel=kernel)
    spread = np.std(d.fit.residuals, ddof=1)
    base = {
        "rate": 0.9 * min(x.std(ddof=1), stats.iqr(x) / 1.34) * 400**-0.2 / spread,
        "rate-cv": bandwidths.cross_validated(np.sort(x)) / spread,
        "rate-plain": 400**-0.2,
    }
    assert d.bandwidth == pytest.approx(factor * base[rule] * 400 ** (1 / 5 - 2 / 7))


def test_kernel_bandwidths_agree_with_r(shared):
    reference = json.loads((shared / "reference/reference.json").read_text())["series"].values()
    cases = [case for case in reference if "bandwidth" in case]
    assert cases
    for case in cases:
        x = np.sort(np.loadtxt(shared / "reference" / case["file"], skiprows=1))
        assert bandwidths.silverman(x) == pytest.approx(case["bandwidth"]["nrd0"], rel=1e-12)
        assert bandwidths.sheather_jones(x) == pytest.approx(case["bandwidth"]["SJ_tight_tol"], rel=1e-3)
        assert bandwidths.cross_validated(x) == pytest.approx(case["bandwidth"]["ucv_tight_tol"], rel=3e-3)


def test_cross_validation_minimises_the_literal_criterion():
    x = np.sort(np.concatenate([normal(150), 3 + 0.2 * normal(150, 1)]))
    squares = np.subtract.outer(x, x)[np.triu_indices(300, 1)] ** 2
    widths = np.geomspace(0.03, 0.5, 300)
    scores = [
        (0.5 + np.sum(np.exp(-squares / (4 * h**2)) - 8**0.5 * np.exp(-squares / (2 * h**2))) / 300) / h
        for h in widths
    ]
    assert bandwidths.cross_validated(x) == pytest.approx(widths[np.argmin(scores)], rel=0.01)


@pytest.mark.parametrize("model", PARAMS)
def test_influence_is_that_of_corollary_one(model):
    x, points = simulated(model, 1000, seed=1), np.array([-1.5, 0.8])
    d = gs.density(x, model, method="convolution", bandwidth=0.6)
    core = d.fit._core
    fast = Linearisation(d._core.noise.parts[0], np.arange(1001)).at(points, False).sums

    def estimate(of_mean, of_scale):
        return double_sum(x, core.mean + of_mean, core.scale + of_scale, points, 0.6)

    slopes = zip(*(1e-5 * rows for rows in next(core.sensitivities())[1:]), strict=True)
    gradient = np.array([(estimate(m, s) - estimate(-m, -s)) / 2e-5 for m, s in slopes])
    for column, point in enumerate(points):
        terms = pair_terms(x, core.mean, core.scale, point, 0.6, "biweight")
        literal = (
            terms.mean(axis=0)
            + terms.mean(axis=1)
            + gradient[:, column] @ (1000 * core.influence) @ next(core.scores())[1]
        )
        assert np.std(fast[:, column] - literal) < 0.15 * np.std(literal)


@pytest.mark.parametrize("n", [1000, 20000])
def test_long_run_variance_sees_a_slow_state_under_much_noise(n):
    variances = []
    for seed in range(30):
        state = gs.simulate("ar(1)", {"ar1": 0.95, "omega": 0.01}, n, rng=seed)
        series, bounds = state + normal(n, seed + 100), block_bounds(n)
        sums = np.add.reduceat(series - series.mean(), bounds[:-1])[:, None]
        predictors = state_predictors(state[bounds[:-1]], np.ones(len(sums)))
        variances.append(n * np.sum(longrun_factor(sums, predictors, n)[0] ** 2))
    assert np.mean(variances) == pytest.approx(1 + 0.01 / 0.05**2, rel=0.2)
