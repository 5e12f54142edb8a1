"""The default trend: its invariances, its accuracy, and input that is hard to smooth."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import groundswell as gs

N = 500
X = np.linspace(0, 1, N)
TRUTH = np.sin(5 * X)
NOISE = np.random.default_rng(0).standard_normal(N)
Y = TRUTH + 0.3 * NOISE


def rmse(estimate, truth=TRUTH):
    return np.sqrt(np.mean(np.square(np.asarray(estimate) - truth)))


def replaced(values, rows, new):
    values = values.copy()
    values[rows] = new
    return values


def arch(rng, n, alpha=0.8):
    shocks = rng.standard_normal(n)
    for t in range(1, n):
        shocks[t] *= np.sqrt(1 - alpha + alpha * shocks[t - 1] ** 2)
    return shocks


def autoregression(rng, n, ar=0.6):
    return lfilter([np.sqrt(1 - ar**2)], [1, -ar], rng.standard_normal(n))


def skewed(rng, n):
    return rng.exponential(size=n) - 1


@given(st.sampled_from([1e-9, -1.0, 1e9]), st.floats(-100, 100), st.integers(0, 50))
def test_units_and_added_lines_carry_through(unit, slope, seed):
    y = TRUTH + 0.3 * autoregression(np.random.default_rng(seed), N)
    assert_allclose(gs.trend(unit * (y + slope * X)).values / unit - slope * X, gs.trend(y).values, atol=5e-3)


@given(st.integers(0, 1000))
def test_the_order_of_rows_does_not_matter(seed):
    order = np.random.default_rng(seed).permutation(N)
    shuffled = gs.trend(Y[order], time=X[order])
    assert_allclose(shuffled.values, gs.trend(Y).values[order], atol=1e-9)
    assert_array_equal(shuffled.band().at, X[order])


def test_values_near_1e12_that_vary_by_one():
    assert_allclose(gs.trend(Y + 1e12).values - 1e12, gs.trend(Y).values, atol=1e-3)


@pytest.mark.parametrize(("line", "flat_pvalue"), [(np.full(N, 3.3), 1), (1000 + 3 * X, 0)])
def test_an_exact_line_comes_back_exactly(line, flat_pvalue):
    result = gs.trend(line)
    assert_allclose(result.values, line, rtol=1e-14)
    assert_allclose(result.band().high, line, rtol=1e-14)
    assert (result.test_linear().pvalue, result.test_flat().pvalue) == (1, flat_pvalue)
    assert result.to_dict()["noise"] is None
    with pytest.raises(gs.InputError, match="no noise"):
        _ = result.noise


@pytest.mark.parametrize(("draw", "least_gain"), [(arch, 2.0), (skewed, 2.5), (autoregression, 3.0)])
def test_the_default_beats_gcv(draw, least_gain):
    rng = np.random.default_rng(1)
    series = [TRUTH + 0.3 * draw(rng, N) for _ in range(20)]
    ours = [gs.trend(y).values for y in series]
    published = [gs.trend(y, bandwidth="gcv", noise="white").values for y in series]
    assert (rmse(published) / rmse(ours)) ** 2 > least_gain


@pytest.mark.parametrize("draw", [arch, skewed, autoregression])
def test_bands_cover(draw):
    rng = np.random.default_rng(2)
    fits = [gs.trend(TRUTH + 0.3 * draw(rng, N)) for _ in range(40)]
    slopes = [fit.slope(per=N - 1) for fit in fits]
    for truth, results, widest in ((TRUTH, fits, 1.7), (5 * np.cos(5 * X), slopes, 2.5)):
        points, wholes = ([result.band(simultaneous=whole) for result in results] for whole in (False, True))
        assert np.mean([(band.low <= truth) & (truth <= band.high) for band in points]) > 0.92
        needed = 3.92 * rmse([band.estimate for band in points], truth)
        assert rmse([band.high - band.low for band in points], 0) < widest * needed
        assert np.mean([np.all((band.low <= truth) & (truth <= band.high)) for band in wholes]) >= 0.9


@pytest.mark.parametrize("draw", [arch, skewed, autoregression])
def test_tests_have_their_size_and_some_power(draw):
    rng = np.random.default_rng(3)
    lines = [gs.trend(X + 0.3 * draw(rng, N)) for _ in range(150)]
    assert np.mean([line.test_linear().pvalue < 0.05 for line in lines]) < 0.06
    assert np.mean([line.test_flat().pvalue < 0.05 for line in lines]) > 0.95
    assert gs.trend(TRUTH + 0.3 * draw(rng, N)).test_linear().pvalue < 1e-3
    intervals = [line.slope(per=N - 1).overall_interval() for line in lines]
    assert np.mean([low <= 1 <= high for low, high in intervals]) > 0.9


def test_the_trend_is_the_mean_where_skewed_noise_grows():
    rng, x = np.random.default_rng(4), np.linspace(0, 1, 4000)
    fits = [gs.trend((0.3 + x) * skewed(rng, 4000)).values for _ in range(8)]
    assert np.abs(np.mean(fits, axis=0)).max() < 0.05


def test_the_trend_is_the_mean_where_high_values_are_volatile():
    y = np.exp(1.2 * autoregression(np.random.default_rng(5), 8000, 0.8))
    assert gs.trend(y).values.mean() == pytest.approx(y.mean(), rel=0.03)


def test_the_noise_model_is_found():
    rng = np.random.default_rng(6)
    noise = gs.trend(np.sin(np.linspace(0, 5, 3000)) + lfilter([0.3], [1, -0.6], arch(rng, 3000, 0.5))).noise
    assert noise.model == "ar(1)-arch(1)"
    assert noise.params["ar1"] == pytest.approx(0.6, abs=0.04)


LONG = np.linspace(0, 1, 50_000)


@pytest.mark.parametrize(
    ("truth", "sd", "most"),
    [
        (np.exp(-(((LONG - 0.3) / 0.005) ** 2)), 0.3, 0.012),
        (1.0 * (X > 0.4), 0.1, 0.04),
        (1.0 * (X > 0.4), 0.0, 0.02),
        (TRUTH, 0.0, 1e-4),
        (X**2, 0.0, 1e-4),
        (np.abs(X - 0.3), 0.0, 0.003),
    ],
    ids=["narrow peak", "step", "exact step", "exact wave", "exact parabola", "exact corner"],
)
def test_resolution_follows_the_data(truth, sd, most):
    noise = sd * np.random.default_rng(7).standard_normal(len(truth))
    assert rmse(gs.trend(truth + noise).values, truth) < most


def test_slow_stationary_noise_is_not_trend():
    rng = np.random.default_rng(8)
    noise = autoregression(rng, 20_000, 0.7) + 0.5 * autoregression(rng, 20_000, 0.985)
    assert gs.trend(noise).values.std() < 0.1


def test_many_wiggles_are_noise_unless_the_timescale_lets_them_in():
    truth = np.sin(1000 * LONG)
    y = truth + 0.1 * np.random.default_rng(7).standard_normal(len(truth))
    assert rmse(gs.trend(y).values, 0) < 0.05
    assert rmse(gs.trend(y, timescale=100).values, truth) < 0.02


@pytest.mark.parametrize("rows", [[0], [1], [200], [N - 1], [50, 51], [50, 150, 300]])
def test_wild_values_are_set_aside(rows):
    result = gs.trend(replaced(Y, rows, -1e9))
    assert result.outliers == tuple(rows)
    assert rmse(result.values) < 0.04
    assert "wild" in repr(result)


@pytest.mark.parametrize(
    ("y", "truth", "most"),
    [
        (np.round(Y), TRUTH, 0.07),
        (np.random.default_rng(1).random(N) < 0.4 * TRUTH + 0.5, 0.4 * TRUTH + 0.5, 0.07),
        (replaced(Y, np.random.default_rng(2).random(N) < 0.5, np.nan), TRUTH, 0.1),
        (replaced(Y, slice(150, 350), np.nan), TRUTH, 0.1),
        (replaced(Y, slice(250), 0.0), replaced(TRUTH, slice(250), 0.0), 0.08),
        (replaced(np.ones(N), 100, 2.0), 1.0, 0.01),
        (np.diff(NOISE), 0.0, 0.01),
    ],
    ids=["rounded", "yes or no", "half missing", "long gap", "half silent", "nearly constant", "differenced"],
)
def test_hard_values(y, truth, most):
    result = gs.trend(y)
    assert rmse(result.values, truth) < most
    assert_array_equal(np.isnan(result.residuals), np.isnan(y))
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("n", [3, 4, 5, 9, 13, 31, 41])
def test_short_series(n):
    result = gs.trend(Y[:n])
    band = result.band(simultaneous=True)
    assert np.all((band.low < TRUTH[:n]) & (TRUTH[:n] < band.high))
    assert result.test_linear().pvalue > 0.05, "so few values cannot show the bend"


def test_too_short_or_all_at_one_time():
    with pytest.raises(gs.InputError, match="at least 3"):
        gs.trend([1.0, np.nan, 2.0])
    with pytest.raises(gs.InputError, match="same time"):
        gs.trend(Y, time=np.zeros(N))


def test_most_values_at_one_time():
    time = np.r_[np.linspace(0, 0.45, 10), np.full(80, 0.5), np.linspace(0.55, 1, 10)]
    result = gs.trend(np.sin(5 * time) + 0.3 * NOISE[:100], time=time)
    assert np.ptp(result.values[10:90]) == 0
    assert rmse(result.values, np.sin(5 * time)) < 0.1


def test_one_time_far_from_the_rest():
    assert rmse(gs.trend(Y, time=replaced(X, -1, 50.0)).values) < 0.05


def test_slopes_and_stretches():
    slope = gs.trend(Y, time=10 * X).slope()
    assert rmse(slope.values, 0.5 * np.cos(5 * X)) < 0.08
    (fall,) = slope.falling
    assert np.pi < fall.start < 4.2
    assert 8 < fall.end < 3 * np.pi
    assert 2 < slope.rising[0].end < np.pi
    assert slope.overall == pytest.approx(np.polyfit(10 * X, Y, 1)[0], rel=1e-3)


def test_flattened_is_the_mean_with_its_usual_error():
    flat = gs.trend(5 + NOISE).flattened()
    assert_allclose(flat.values, 5 + NOISE.mean())
    named = gs.trend(5 + NOISE, noise="white").flattened()
    assert named.std_error(0) == pytest.approx(NOISE.std() / np.sqrt(N), rel=0.15)
    assert named.std_error(0) < flat.std_error(0) < 1.5 * named.std_error(0)
    assert flat.method == "constant"
    assert flat.slope().rising == flat.slope().falling == ()


def test_the_bootstrap_agrees_with_the_formula():
    result = gs.trend(Y[::3])
    formula, bootstrap = (result.band(80, method=method) for method in ("asymptotic", "bootstrap"))
    assert 0.7 < (bootstrap.high - bootstrap.low) / (formula.high - formula.low) < 1.2


def test_the_selection_surrounds_the_bandwidth():
    result = gs.trend(Y)
    selection, (low, high) = result.selection, result.selection.interval()
    assert low < result.bandwidth < high
    assert low <= selection.bandwidths[selection.scores.argmin()] <= high
    assert not selection.at_edge


def test_results_are_repeatable_read_only_and_portable():
    result = gs.trend(Y)
    with ThreadPoolExecutor(2) as pool:
        for other in pool.map(gs.trend, [Y] * 4):
            assert_array_equal(other.values, result.values)
    assert_array_equal(pickle.loads(pickle.dumps(result)).band().low, result.band().low)
    assert not result.values.flags.writeable


def test_plots_draw_the_estimates():
    result = gs.trend(Y)
    assert_array_equal(result.plot().lines[-1].get_ydata(), result.values)
    assert result.slope().plot().get_ylabel() == "change per row"
    assert_array_equal(result.selection.plot().lines[0].get_ydata(), result.selection.scores)
