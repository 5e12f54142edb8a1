"""One distribution behind every method, and honest uncertainty about it."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from density.samples import PARAMS, normal, simulated, two_regimes
from matplotlib.figure import Figure
from scipy import stats

import groundswell as gs

POINTS = np.array([-2.0, -0.7, 0.5, 1.5])
AR_LAW = stats.norm(0, 0.75**-0.5)


@pytest.fixture(scope="module", params=["auto", "convolution", "kde", "shifted", "pooled", "exponentiated"])
def law(request):
    x = simulated("ar(1)-garch(1,1)", 1000, df=8)
    if request.param in ("auto", "convolution", "kde"):
        return gs.density(x, method=request.param)
    offset = 0.5 if request.param == "shifted" else np.linspace(-1, 1, 1000)
    if request.param == "exponentiated":
        return gs.density(x / 4).shifted(offset, exponentiate=True, std_error=0.02)
    return gs.density(x).shifted(offset)


def test_density_integrates_to_the_distribution_function(law):
    points = np.linspace(*law.ppf([1e-6, 1 - 1e-6]), 8001)
    heights = law.pdf(points)
    areas = np.cumsum(np.diff(points) * (heights[1:] + heights[:-1]) / 2)
    assert areas == pytest.approx(law.cdf(points[1:]), abs=2e-4)
    assert law.cdf(points) + law.sf(points) == pytest.approx(1)
    assert law.pdf(points[4000]) == pytest.approx(heights[4000], rel=1e-12)


def test_risk_follows_from_the_quantiles(law):
    shares = np.array([1e-6, 0.01, 0.5, 0.99])
    assert law.cdf(law.ppf(shares)) == pytest.approx(shares, rel=1e-9)
    assert law.value_at_risk(0.99) == pytest.approx(-law.ppf(0.01))
    assert law.value_at_risk(0.99, tail="upper") == pytest.approx(law.ppf(0.99))
    tail = 0.05 * (np.arange(50_000) + 0.5) / 50_000
    assert law.expected_shortfall(0.95) == pytest.approx(-law.ppf(tail).mean(), rel=1e-3)
    assert law.expected_shortfall(0.95, tail="upper") == pytest.approx(law.ppf(1 - tail).mean(), rel=1e-3)


@pytest.mark.parametrize("tail", ["lower", "upper"])
@pytest.mark.parametrize("quantity", ["value_at_risk", "expected_shortfall"])
def test_intervals_nest_around_the_estimate(law, quantity, tail):
    narrow, wide = (law.interval(quantity, 0.99, tail=tail, level=level) for level in (0.8, 0.99))
    assert wide.low < narrow.low < getattr(law, quantity)(0.99, tail=tail) < narrow.high < wide.high < np.inf


def test_bands_nest_and_are_never_negative(law):
    points = np.linspace(-30, 30, 700)
    pointwise, whole = law.band(points), law.band(points, simultaneous=True)
    edges = np.array([0 * points, whole.low, pointwise.low, pointwise.estimate, pointwise.high, whole.high])
    assert np.all(np.diff(edges, axis=0) >= 0)
    assert law.band(points[360]).high == pytest.approx(pointwise.high[360], rel=0.02)


def test_result_protocol(law):
    assert ("long-run 99% value at risk" in repr(law)) == (law.ppf(0.05) < 0)
    shortfall = json.loads(json.dumps(law.to_dict()))["expected_shortfall"]
    assert shortfall["estimate"] == law.expected_shortfall()
    assert (shortfall["low"], shortfall["high"]) == pytest.approx(
        law.interval("expected_shortfall"), rel=0.02
    )
    frame = law.to_frame()
    assert frame["pdf"].tolist() == law.pdf(frame.index).tolist()
    assert law.plot(Figure().subplots()).lines[0].get_ydata().tolist() == frame["pdf"].tolist()
    assert pickle.loads(pickle.dumps(law)).band(POINTS).high.tolist() == law.band(POINTS).high.tolist()
    assert not law.band().low.flags.writeable


def test_points_keep_their_shape_and_index(law):
    assert isinstance(law.pdf(1), float)
    assert law.cdf(np.ones((2, 3))).shape == law.band(np.ones((2, 3))).low.shape == (2, 3)
    assert law.band([]).low.shape == (0,)
    assert law.ppf(pd.Series([0.5], index=["median"])).index.tolist() == ["median"]
    for method in (law.pdf, law.cdf, law.sf, law.ppf, law.std_errors, lambda at: law.band(at).high):
        assert np.isnan(method([np.nan, 0.5])).tolist() == [True, False]
    assert law.pdf([-np.inf, np.inf]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.pdf("one"), "real number"),
        (lambda d: d.ppf(99), "write 95% as 0.95"),
        (lambda d: d.value_at_risk(99), "write 95% as 0.95"),
        (lambda d: d.value_at_risk(tail="uper"), "Did you mean 'upper'"),
        (lambda d: d.interval("var"), "value_at_risk"),
        (lambda d: d.band(method="boot"), "Did you mean 'bootstrap'"),
        (lambda d: d.log_squares(), "volatility alone"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(gs.InputError, match=message):
        call(gs.density(simulated("ar(1)", 300), "ar(1)"))


def test_a_level_beyond_the_data_is_flagged():
    d = gs.density(normal(500))
    with pytest.warns(UserWarning, match="beyond what 500 values support"):
        risk = d.value_at_risk(0.9999)
    assert d.interval("value_at_risk", 0.9999).low < risk
    assert d.interval("value_at_risk", 0.9999).high == d.interval("ppf", 0.9999).high == np.inf
    assert d.interval("ppf", 0.0001).low == -np.inf


def test_threads_agree():
    x = simulated("ar(1)-garch(1,1)", 1000)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: gs.density(x).band(POINTS).high.tolist(), range(8)))
    assert answers == [gs.density(x).band(POINTS).high.tolist()] * 8


def test_shifted_laws_are_their_definitions():
    d = gs.density(0.3 * simulated("ar(1)", 2000))
    offsets = np.sin(np.arange(2000) / 50) + np.linspace(0, 2, 2000)
    pooled = np.mean(d.cdf(POINTS[:, None] - offsets), axis=1)
    assert d.shifted(offsets).cdf(POINTS) == pytest.approx(pooled, abs=1e-4)
    assert d.shifted(offsets, exponentiate=True).cdf(np.exp(POINTS)) == pytest.approx(pooled, abs=1e-4)
    assert d.shifted(7).interval("ppf", 0.9) == pytest.approx(np.add(7, d.interval("ppf", 0.9)))


def test_an_uncertain_offset_widens_intervals_by_its_error():
    low, high = gs.density(normal(20000)).shifted(3, std_error=0.2).interval("ppf", 0.5)
    assert (high - low) / 2 == pytest.approx(1.96 * 0.2, rel=0.1)


@pytest.mark.parametrize("model", PARAMS)
def test_standard_errors_match_the_spread(model):
    fits = [gs.density(simulated(model, 1000, seed), model, method="convolution") for seed in range(100)]
    spread = np.std([d.pdf(POINTS) for d in fits], axis=0)
    assert np.mean([d.std_errors(POINTS) for d in fits], axis=0) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("method", ["auto", "kde"])
def test_coverage(method):
    hits = []
    for seed in range(500):
        d = gs.density(simulated("ar(1)", 800, seed), method=method)
        band, (low, high) = d.band(POINTS, level=0.9), d.interval("value_at_risk", 0.99, level=0.9)
        inside = (band.low < AR_LAW.pdf(POINTS)) & (AR_LAW.pdf(POINTS) < band.high)
        hits.append([inside.mean(), low < AR_LAW.ppf(0.99) < high])
    of_density, of_risk = np.mean(hits, axis=0)
    assert of_density == pytest.approx(0.9, abs=0.03)
    # The risk's interval also allows for an error in the model.
    assert 0.89 < of_risk < 0.96


@pytest.mark.parametrize(
    ("x", "method"),
    [
        (simulated("ar(1)", 600), "convolution"),
        (simulated("garch(1,1)", 600), "auto"),
    ],
)
def test_bootstrap_agrees_with_the_asymptotic_band(x, method):
    d = gs.density(x, method=method)
    resampled, asymptotic = d.band(POINTS, method="bootstrap"), d.band(POINTS)
    assert resampled.high - resampled.low == pytest.approx(asymptotic.high - asymptotic.low, rel=0.4)
    assert resampled.high.tolist() != asymptotic.high.tolist()


def test_the_block_bootstrap_sees_the_memory_of_regimes():
    band = gs.density(two_regimes(1500), "ar(1)").band([-1.2, 1.2], method="bootstrap")
    # The error is mostly that in the share of time spent in each regime, whose correlation is 0.9 a step.
    share_error = np.sqrt(0.25 * (1 + 0.9) / (1 - 0.9) / 1500)
    assert band.high - band.low == pytest.approx(
        2 * 1.96 * share_error * stats.norm.pdf(0, scale=0.5), rel=0.3
    )


def test_the_model_test_tells_right_from_wrong():
    assert gs.density(two_regimes(1000)).test_model().pvalue < 0.01
    pvalues = [gs.density(simulated("ar(1)", 400, seed), "ar(1)").test_model().pvalue for seed in range(10)]
    assert 0.25 < np.mean(pvalues) < 0.75


def threshold(params, past):
    return np.where(past[:, 0] > 0, params["above"], params["below"]) * past[:, 0], params["scale"]


def test_a_users_own_model_is_relied_on_where_a_linear_one_is_not():
    model = gs.LocationScale(threshold, {"above": 0.1, "below": 0.1, "scale": 1.0})
    x = gs.simulate(model, {"above": 0.8, "below": -0.6, "scale": 1.0}, 5000)
    own, linear = gs.density(x, model), gs.density(x, "ar(1)")
    assert own.reliance > 0.5 > linear.reliance
    band = own.band(POINTS, simultaneous=True)
    assert np.all((band.low < linear.pdf(POINTS)) & (linear.pdf(POINTS) < band.high))
